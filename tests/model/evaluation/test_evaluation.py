import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from support.media import SCAN, Negative, dicom, save_dicom, save_image

from sonoflow.model.data.demo import demo_scans
from sonoflow.model.evaluation.folder import evaluate_folder
from sonoflow.model.evaluation.scoring import EQUAL_DB
from sonoflow.model.media.problems import Skipped


def test_pairs_are_scored_as_they_are(tmp_path):
    lows = [np.roll(255 - SCAN, 5, axis=1), SCAN // 2]
    for index, low in enumerate([*lows, SCAN[:20]]):
        save_image(tmp_path / f"low_quality/{index}.png", low)
    for index in range(4):
        save_image(tmp_path / f"high_quality/{index}.png")
    skipped = Skipped()
    result = evaluate_folder(tmp_path, Negative(), skipped)

    assert (result.images, result.unpaired) == (2, ["high_quality/3.png"])
    assert "2.png is 64×48 and its partner 64×20" in skipped.messages[0]
    gaussian = {"gaussian_weights": True, "use_sample_covariance": False}
    for score, images in [(result.input, lows), (result.output, [255 - low for low in lows])]:
        assert score.psnr == pytest.approx(np.mean([peak_signal_noise_ratio(SCAN, each) for each in images]))
        assert score.ssim == pytest.approx(
            np.mean([structural_similarity(SCAN, each, **gaussian) for each in images])
        )


def test_a_perfect_output_has_a_finite_score(tmp_path):
    save_image(tmp_path / "low_quality/a.png", 255 - SCAN)
    save_image(tmp_path / "high_quality/a.png")
    assert evaluate_folder(tmp_path, Negative(), Skipped()).output.psnr == EQUAL_DB


def test_single_scans_are_degraded_alike_whatever_their_file(tmp_path):
    save_image(tmp_path / "a.png")
    save_dicom(tmp_path / "b.dcm", dicom(np.stack([SCAN] * 20)))
    result = evaluate_folder(tmp_path, Negative(), Skipped())
    assert result.images == 21 and "not real pairs" in result.reference
    assert len({frame.input for frame in result.frames}) == 1 and result.input.psnr < 35
    assert evaluate_folder(tmp_path, Negative(), Skipped(), seed=1).input != result.input


def test_an_enlarging_model_is_set_against_bicubic(tmp_path):
    save_image(tmp_path / "high_quality/a.png", np.pad(SCAN, ((0, 3), (0, 1))))
    save_image(tmp_path / "low_quality/a.png", SCAN // 2)
    bicubic = Image.fromarray(SCAN).resize((16, 12), Image.BICUBIC).resize((64, 48), Image.BICUBIC)
    result = evaluate_folder(tmp_path, Negative(4), Skipped())
    assert result.input.psnr == pytest.approx(peak_signal_noise_ratio(SCAN, np.array(bicubic)))


def test_pairs_that_do_not_line_up_are_marked(tmp_path):
    tissue = demo_scans()[0].high
    for name, low in {"still": tissue, "moved": np.roll(tissue, 20, axis=1)}.items():
        save_image(tmp_path / f"low_quality/{name}.png", low)
        save_image(tmp_path / f"high_quality/{name}.png", tissue)
    result = evaluate_folder(tmp_path, Negative(), Skipped())
    assert [frame.name for frame in result.frames if frame.misaligned] == ["high_quality/moved.png"]
    assert len(result.clean_tiles) == 2
