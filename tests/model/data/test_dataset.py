import tracemalloc

import numpy as np
import pytest
from support.media import SCAN, dicom, enlarged, region, save_dicom, save_image
from support.training import declare_patients

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.data.dataset import load_data, load_folds, load_split
from sonoflow.model.data.demo import demo_cine, demo_frames, demo_scans
from sonoflow.model.media.problems import Skipped


def test_pairs_match_at_any_depth_and_mix_with_single_scans(tmp_path):
    for level, organ in enumerate(["breast", "liver"]):
        save_image(tmp_path / f"train_datasets/{organ}/high_quality/0001.png", SCAN // 2 + level)
        save_image(tmp_path / f"train_datasets/{organ}/Low_Quality/0001.BMP", SCAN // 4 + level)
    save_image(tmp_path / "z/alone.png")
    breast, liver, alone = load_data([tmp_path], align=False).scans
    for level, scan in enumerate([breast, liver]):
        np.testing.assert_array_equal([scan.high, scan.low], [SCAN // 2 + level, SCAN // 4 + level])
    assert (alone.name, alone.low) == ("z/alone.png", None)


def test_a_clip_is_thinned_and_cropped_to_its_region(tmp_path):
    frames = np.arange(160, dtype=np.uint8)[:, None, None] + np.zeros_like(SCAN)
    for side in ("low_quality", "high_quality"):
        save_dicom(tmp_path / side / "a", dicom(frames, SequenceOfUltrasoundRegions=[region(4, 8, 43, 39)]))
    scans = load_data([tmp_path], align=False).scans
    assert [(scan.low[0, 0], scan.high[0, 0]) for scan in scans] == [(n, n) for n in range(0, 160, 10)]
    assert scans[0].high.shape == (32, 40)


def test_what_has_no_usable_partner_is_kept_as_unpaired(tmp_path):
    for name, low in {"good": enlarged(SCAN, 2), "narrow": SCAN[:, :20], "twice": SCAN}.items():
        save_image(tmp_path / f"high_quality/{name}.png")
        save_image(tmp_path / f"low_quality/{name}.bmp", low)
    save_image(tmp_path / "low_quality/twice.tif")
    save_image(tmp_path / "low_quality/orphan.png")
    save_dicom(tmp_path / "high_quality/longer.dcm", dicom(np.stack([SCAN] * 2)))
    save_image(tmp_path / "low_quality/longer.png")
    with pytest.raises(SonoflowError, match="Skipped 2 "):
        load_data([tmp_path], align=False)

    skipped = Skipped()
    data = load_data([tmp_path], align=False, skipped=skipped)
    assert "twice.tif has no clear partner" in skipped.messages[1]
    assert [scan.low.shape for scan in data.scans if scan.paired] == [SCAN.shape]
    assert len(data.scans) == 5 and data.unregistered == 2
    assert {frame.name: frame.shape for frame in data.unpaired} == {
        "low_quality/longer.png": (48, 64),
        "low_quality/narrow.bmp": (48, 20),
        "low_quality/orphan.png": (48, 64),
    }


@pytest.mark.parametrize("given", [".", "low_quality"])
def test_a_handheld_s_frames_alone_are_never_targets(given, tmp_path):
    for patient, frame in enumerate(demo_frames(64, 48, 3)):
        save_image(tmp_path / f"low_quality/patient{patient}.png", frame)
    declare_patients(tmp_path, "*/{patient}.png")
    training, held_out = load_split([tmp_path / given])
    assert (len(training.unpaired), len(held_out.unpaired), training.scans + held_out.scans) == (2, 1, [])
    with pytest.raises(SonoflowError, match="only low-quality"):
        load_folds([tmp_path], 2, seed=0, scale=1, skipped=Skipped())


@pytest.mark.parametrize(
    "names",
    ["low/a high/a", "LQ/a HQ/b", "train_LR/a", "x/Noisy/a x/clean/a", "a_low a_high", "input/a target/a"],
)
def test_low_quality_images_under_another_name_are_refused(names, tmp_path):
    for name in names.split():
        save_image(tmp_path / f"{name}.png")
    with pytest.raises(UsageError, match="Put low-quality images in a folder named low_quality"):
        load_data([tmp_path])


def test_loaded_scans_take_no_memory_until_they_are_read(tmp_path):
    frames = demo_frames(640, 480, 8)
    for index, frame in enumerate(frames):
        save_image(tmp_path / f"p{index}.bmp", frame)
    load_data([tmp_path])  # for what it imports
    tracemalloc.start()
    scans = load_data([tmp_path]).scans
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < frames[0].nbytes
    np.testing.assert_array_equal([scan.high for scan in scans], frames)


def test_a_folder_without_scans(tmp_path):
    with pytest.raises(SonoflowError, match="holds no "):
        load_data([tmp_path])


@pytest.mark.parametrize(("width", "height"), [(640, 480), (16, 40), (1920, 8)])
def test_demo_frames_are_distinct_and_filled(width, height):
    frames = demo_frames(width, height, 8)
    assert len({frame.tobytes() for frame in frames}) == 8
    for frame in frames:
        assert frame.shape == (height, width) and frame.dtype == np.uint8
        assert (frame > 0).mean() > 0.95 and frame.std() > 5


def test_demo_scans_hold_no_white_lettering():
    assert len(demo_cine()) == 30
    assert all(scan.high.max() < 250 for scan in demo_scans())
