"""What `sonoflow compare` refuses, and what it leaves alone. tests/flow/compare/ looks at its page."""

import shutil

import numpy as np
import pytest
from support.media import SCAN, save_image, save_video

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.cli.compare import compare
from sonoflow.flow.compare import models
from sonoflow.flow.engines.engine import Enhancer
from sonoflow.flow.engines.models import ModelFile
from sonoflow.model.simulation.probe import TYPICAL_PROBE


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


@pytest.fixture
def scan(tmp_path):
    return save_image(tmp_path / "scans/a.png")


def test_it_replaces_only_its_own_pages(scan, page):
    disguised = shutil.copy(scan, scan.with_suffix(".html"))
    page.symlink_to(scan)
    for source, out in ((scan, scan), (disguised, disguised), (scan, page)):
        with pytest.raises(UsageError, match=r"must end in \.html|did not write it"):
            compare([source], out)
    assert scan.read_bytes() == disguised.read_bytes() == page.read_bytes()
    page.unlink()
    compare([scan], page)
    compare([save_image(scan.with_name("other.png"))], page)
    assert "other.png" in page.read_text()


@pytest.mark.parametrize(("shape", "room"), [((900, 480, 640), "813"), ((3001, 8, 8), "3,000")])
def test_a_clip_past_the_limit_is_refused_before_a_model_runs(tmp_path, page, monkeypatch, shape, room):
    monkeypatch.setattr(Enhancer, "__call__", None)
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.uint8, shape)
    with pytest.raises(UsageError, match=f"room for {room} frames .* --frames"):
        compare([tmp_path / "long.npy"], page)
    assert not page.exists()


def test_the_page_says_why_a_filtered_scan_looks_the_same(tmp_path, page):
    for pixels, is_said in (
        (np.full_like(SCAN, 100), True),
        (TYPICAL_PROBE.scan(SCAN, np.random.default_rng(0)), False),
    ):
        compare([save_image(tmp_path / "a.png", pixels)], page)
        assert ("Next to nothing is changed here by ssc-unet" in page.read_text()) == is_said


def test_frames_takes_a_part_of_each_clip(scan, page, capsys):
    clip = save_video(scan.with_name("clip.mp4"), [SCAN] * 5, times=[0, 50, 100, 300, 350])
    compare([scan.parent], page, frames="3-4")
    assert "(3 frames" in capsys.readouterr().out
    assert '"first_frame": 3' in page.read_text() and '"times": [0.0, 0.2, ' in page.read_text()
    with pytest.raises(SonoflowError, match="None of the files"):
        compare([clip], page, frames="6-9")
    with pytest.raises(UsageError, match="such as 1-300"):
        compare([clip], page, frames="0-2")


def test_axes_names_those_of_an_array(tmp_path, page, capsys):
    np.save(tmp_path / "a.npy", np.dstack([SCAN] * 6))
    compare([tmp_path / "a.npy"], page, axes="rows,columns,frames")
    assert "(6 frames" in capsys.readouterr().out


def test_a_bad_file_is_named_and_the_others_are_shown(scan, page, capsys):
    scan.with_name("cut.png").write_bytes(scan.read_bytes()[:200])
    with pytest.raises(SonoflowError, match="Skipped 1"):
        compare([scan.parent], page)
    assert "cut.png" in capsys.readouterr().err
    assert "a.png" in page.read_text() and "cut.png" not in page.read_text()


def test_namesakes_are_told_apart_and_a_failed_verdict_reaches_the_page(scan, page, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "failure_of", lambda file: "It failed." * (file.path.parent.name == "new"))
    paths = [tmp_path / folder / "model.safetensors" for folder in ("old", "new")]
    for path in paths:
        path.parent.mkdir()
        shutil.copy(ModelFile.find(None).path, path)
    compare([scan], page, model=list(map(str, paths)))
    text = page.read_text()
    assert "new/model.safetensors failed" in text and "old/model.safetensors failed" not in text
    assert "old/model.safetensors" in text and str(tmp_path) not in text
