import resource
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pydicom
import pytest
from support.media import SCAN, Negative, dicom, read, save_dicom, save_image

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.media.enhancement import enhance_file, enhance_folder
from sonoflow.model.media.problems import Skipped


def enhance(folder, out):
    with Skipped() as skipped:
        return enhance_folder(folder, out, Negative(), skipped)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_a_folder_keeps_its_names_and_leaves_strays(tmp_path):
    names = {"a.png", "a.BMP", "deep/er/it's [é] $(x).JPG"}
    for name in names:
        save_image(tmp_path / "in" / name)
    save_dicom(tmp_path / "in/DICOM/IM1", dicom())
    for stray in ("notes.txt", "._a.png", ".DS_Store", "Thumbs.db", "README"):
        (tmp_path / "in" / stray).write_text("no scan")
    (tmp_path / "in/deep/loop").symlink_to(tmp_path / "in")
    enhance(tmp_path / "in", tmp_path / "out")
    assert set(contents(tmp_path / "out")) == names | {"DICOM/IM1"}


def test_bad_files_are_named_and_the_rest_are_done(tmp_path, capsys):
    save_image(tmp_path / "in/z.png")
    (tmp_path / "in/\x1b[2Jempty.png").touch()
    (tmp_path / "in/gone.png").symlink_to("nowhere")
    with pytest.raises(SonoflowError, match="Skipped 2 "):
        enhance(tmp_path / "in", tmp_path / "out")
    said = capsys.readouterr().err
    assert r"\x1b[2Jempty.png is empty" in said and "gone.png cannot be read" in said
    assert list(contents(tmp_path / "out")) == ["z.png"]


def test_an_output_folder_inside_the_input_can_be_written_twice(tmp_path, capsys):
    save_image(tmp_path / "a.png")
    for _ in range(2):
        assert enhance(tmp_path, tmp_path / "out") == [tmp_path / "out/a.png"]
    assert f"left out: {tmp_path / 'out'}" in capsys.readouterr().err


def test_inputs_are_never_overwritten(tmp_path):
    folder = tmp_path / "in"
    scan = save_image(folder / "a.png")
    save_image(folder / "in/a.png", SCAN // 2)
    (tmp_path / "alias").symlink_to(folder)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.png").symlink_to(scan)
    before = contents(folder)

    for out in (folder, tmp_path / "alias", folder / "in"):
        with pytest.raises(UsageError, match="never overwritten"):
            enhance(folder, out)
    with pytest.raises(UsageError, match="never overwritten"):
        enhance_file(tmp_path / "links/a.png", scan, Negative())
    for source, out in [(tmp_path / "links", folder), (folder, tmp_path)]:
        with pytest.raises(SonoflowError, match="Skipped 1 "):
            enhance(source, out)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "suffix", ["png", "jpg", "bmp", "tif", "gif", "webp", "avif", "jp2", "tga", "pgm", "dcm"]
)
def test_only_sonoflow_s_own_files_are_replaced_unasked(suffix, tmp_path):
    first, second = (
        save_dicom(path, dicom()) if suffix == "dcm" else save_image(path)
        for path in (tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}")
    )
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=f"did not write .*b.{suffix}.*--overwrite"):
        enhance_file(first, second, Negative())
    assert contents(tmp_path) == before
    enhance_file(first, second, Negative(), overwrite=True)
    enhance_file(first, second, Negative(2))
    assert read(second).shape[1:3] == (96, 128)


def test_a_slip_between_folders_is_refused_before_anything_is_written(tmp_path):
    for name in ("exams/z.png", "exams/new/a.png", "exams/new/z.png"):
        save_image(tmp_path / name)
    enhance(tmp_path / "exams", tmp_path / "out")
    before = contents(tmp_path)
    for source, out in [("out", "exams"), ("exams/new", "exams")]:
        with pytest.raises(UsageError, match="did not write"):
            enhance(tmp_path / source, tmp_path / out)
    assert contents(tmp_path) == before


def test_overwrite_spares_inputs(tmp_path):
    scan = save_image(tmp_path / "a.png")
    with pytest.raises(UsageError, match="never overwritten"):
        enhance_file(scan, scan, Negative(), overwrite=True)


@dataclass(frozen=True)
class Idle:
    strength: float = 1
    scale: int = 1

    def __call__(self, image):
        return image


@pytest.mark.parametrize(("enhancer", "remarks"), [(Idle(), 1), (Idle(0), 0), (Negative(), 0)])
def test_it_says_when_it_found_next_to_nothing_to_change(enhancer, remarks, tmp_path, capsys):
    enhance_file(save_image(tmp_path / "a.png"), tmp_path / "b.png", enhancer)
    assert capsys.readouterr().err.count("next to nothing") == remarks


def test_a_bypass_gives_back_every_stored_value(tmp_path):
    stored = np.random.default_rng(0).integers(4096, size=SCAN.shape, dtype=np.uint16)
    path = save_dicom(tmp_path / "a.dcm", dicom(stored, bits=12, WindowCenter=2000, WindowWidth=1000))
    out = pydicom.dcmread(enhance_file(path, tmp_path / "b.dcm", Idle(0)))
    np.testing.assert_array_equal(out.pixel_array, stored)


def test_two_inputs_never_share_an_output(tmp_path):
    save_image(tmp_path / "in/a/x.png")
    save_image(tmp_path / "in/b/x.png", SCAN // 2)
    (tmp_path / "out/a").mkdir(parents=True)
    (tmp_path / "out/b").symlink_to("a")
    with pytest.raises(SonoflowError, match="Skipped 1 "):
        enhance(tmp_path / "in", tmp_path / "out")
    assert (read(tmp_path / "out/a/x.png") == 255 - SCAN).all()


def test_a_failing_enhancer_stops_the_work_and_spares_the_old_output(tmp_path):
    class Stalled(Negative):
        def __call__(self, image):
            raise SonoflowError("The core stalled.")

    save_image(tmp_path / "in/a.png")
    enhance(tmp_path / "in", tmp_path / "out")
    before = contents(tmp_path)
    with pytest.raises(SonoflowError, match="stalled"):
        enhance_folder(tmp_path / "in", tmp_path / "out", Stalled(), Skipped())
    assert contents(tmp_path) == before


def test_an_output_that_cannot_be_written_is_one_message(tmp_path):
    scan = save_image(tmp_path / "a.png")
    with pytest.raises(SonoflowError, match=r"Cannot write .*b\.png"):
        enhance_file(scan, scan / "b.png", Negative())


@pytest.mark.parametrize("name", ["IM0001", "a.png"])
def test_only_the_same_source_s_output_is_replaced(name, tmp_path):
    for folder, pixels in {"A": SCAN, "B": SCAN // 2}.items():
        path = tmp_path / folder / name
        save_image(path, pixels) if path.suffix else save_dicom(path, dicom(pixels))
    enhance(tmp_path / "A", tmp_path / "out")
    before = contents(tmp_path / "out")
    with pytest.raises(UsageError, match=f"{name} was made from another scan than .*B.*--overwrite"):
        enhance(tmp_path / "B", tmp_path / "out")
    assert contents(tmp_path / "out") == before
    assert enhance((tmp_path / "A").rename(tmp_path / "moved"), tmp_path / "out")


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "mpg", "gif", "tif", "dcm"])
def test_a_full_disk_is_one_message_and_spares_the_old_output(suffix, tmp_path, capfd):
    noise = np.random.default_rng(0).integers(256, size=(20, 96, 128), dtype=np.uint8)
    clip = save_dicom(tmp_path / "a.dcm", dicom(noise, FrameTime=40))
    out = enhance_file(clip, tmp_path / f"b.{suffix}", Negative())
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (10_000, out.stat().st_size - 100):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(SonoflowError, match=rf"^Cannot write .*b\.{suffix}: File too large\.$"):
                enhance_file(clip, out, Negative())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before and "Traceback" not in capfd.readouterr().err


STALLING_RUN = """
import sys, time
from pathlib import Path
from sonoflow.model.media.enhancement import enhance_file

def stall(image):
    print("at work", flush=True)
    time.sleep(600)

stall.scale = 1
enhance_file(Path(sys.argv[1]), Path(sys.argv[2]), stall)
"""


def test_the_next_run_removes_what_a_killed_one_left_but_not_a_living_one_s(tmp_path):
    scan, out = save_image(tmp_path / "a.png"), tmp_path / "out"
    with subprocess.Popen([sys.executable, "-c", STALLING_RUN, scan, out / "x.tif"], stdout=-1) as other:
        try:
            other.stdout.readline()
            enhance_file(scan, out / "b.png", Negative())
            assert len(list(out.glob(".*.partial/.lock"))) == 1
        finally:
            other.kill()
    (out / ".mine.partial").write_text("the user's own")
    enhance_file(scan, out / "b.png", Negative())
    assert set(contents(out)) == {"b.png", ".mine.partial"}
