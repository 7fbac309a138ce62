"""`enhance` and `evaluate` as the command line runs them, with the shipped models."""

import json

import numpy as np
import pydicom
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio
from support.media import SCAN, dicom, read, save_dicom, save_image
from support.training import degrade
from typer import Typer
from typer.testing import CliRunner

from sonoflow.board.errors import SonoflowError
from sonoflow.cli.enhance import enhance
from sonoflow.cli.evaluate import evaluate
from sonoflow.model.data.demo import demo_scans


def run(command, *arguments):
    app = Typer()
    app.command()(command)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_evaluate_scores_what_enhance_writes_and_a_bad_file_stops_neither(tmp_path):
    high = SCAN[:47, :61]
    save_image(tmp_path / "pairs/high_quality/a.png", high)
    save_image(tmp_path / "pairs/low_quality/a.png", degrade(high, np.random.default_rng(0)))
    for side in ("low", "high"):
        (tmp_path / f"pairs/{side}_quality/0.png").touch()

    enhanced = run(enhance, tmp_path / "pairs/low_quality", tmp_path / "out", "--on", "float")
    evaluated = run(evaluate, tmp_path / "pairs", "--on", "float", "--json")
    for result in (enhanced, evaluated):
        assert isinstance(result.exception, SonoflowError) and "0.png is empty" in result.stderr
    scores = json.loads(evaluated.stdout)
    assert scores["images"] == 1 and scores["output"]["psnr"] > scores["input"]["psnr"]
    written = peak_signal_noise_ratio(high, read(tmp_path / "out/a.png")[0])
    assert scores["output"]["psnr"] == pytest.approx(written)
    assert scores["harm"]["lettering"] < 2.5 < scores["harm"]["clean_db"]
    assert f"{written:.2f}" in run(evaluate, tmp_path / "pairs", "--on", "float", "--no-harm").stdout


def test_evaluate_prints_the_harm_and_says_when_pairs_do_not_line_up(tmp_path):
    high = demo_scans()[0].high
    save_image(tmp_path / "high_quality/a.png", high)
    save_image(tmp_path / "low_quality/a.png", np.roll(high, 25, axis=0))
    result = run(evaluate, tmp_path, "--model", "ssc-unet-small", "--on", "float")
    assert "1 of the 1 pairs do not line up" in result.stderr
    assert "Change of lettering" in result.stdout


def test_evaluate_needs_no_folder_and_leads_with_the_targets(tmp_path):
    picture = tmp_path / "targets.png"
    printed = run(evaluate, "--picture", picture).stdout
    order = ["Lateral width", "two wires", "Cyst contrast", "texture", "Hallucination", "Harm", "its verdict"]
    assert sorted(order, key=printed.index) == order
    assert read(picture)[0].std() > 20

    facts = json.loads(run(evaluate, "--json", "--strength", "0", "--picture", picture).stdout)
    assert facts["targets"]["output"] == facts["targets"]["input"] and facts["images"] is None
    assert f"{facts['targets']['input']['pair_dip']:.1f}" in printed
    missed = [name for name, check in facts["verdict"]["checks"].items() if not check["passed"]]
    assert missed == ["effect", "gain_db"] and not facts["verdict"]["passed"]


def test_the_picture_of_the_targets_replaces_no_scan(tmp_path):
    before = (scan := save_image(tmp_path / "scan.png")).read_bytes()
    assert "so it stays" in str(run(evaluate, "--picture", scan).exception) and scan.read_bytes() == before


def test_a_dicom_file_is_enlarged_into_a_new_folder(tmp_path):
    source = save_dicom(tmp_path / "in/IM1", dicom(PixelSpacing=[0.4, 0.4]))
    result = run(enhance, source, f"{tmp_path}/new/", "--model", "rdc-gan", "--on", "float")
    assert result.exit_code == 0, result.output
    out = pydicom.dcmread(tmp_path / "new/IM1")
    assert out.pixel_array.shape == (192, 256) and out.PixelSpacing == [0.1, 0.1]
    assert np.abs(out.pixel_array.reshape(48, 4, 64, 4).mean(axis=(1, 3)) - SCAN).mean() < 10


def test_a_bad_file_is_named_before_the_model_is_compiled(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "sonoflow.flow.engines.networks.export_quickly", lambda *_, **__: pytest.fail("it compiled")
    )
    (tmp_path / "empty.png").touch()
    assert "empty.png is empty" in str(run(enhance, tmp_path / "empty.png", tmp_path / "out.png").exception)


def test_evaluate_s_picture_never_replaces_an_enhanced_scan(tmp_path):
    run(enhance, save_image(tmp_path / "in/a.png"), tmp_path / "b.png")
    assert "is an enhanced scan" in str(
        run(evaluate, tmp_path / "in", "--picture", tmp_path / "b.png").exception
    )


def test_a_12_bit_png_keeps_its_depth_and_at_strength_0_its_values(tmp_path):
    values = SCAN.astype(np.uint16) * 16 + np.arange(64, dtype=np.uint16) % 16
    path = save_image(tmp_path / "a.png", values)
    run(enhance, path, tmp_path / "b.png", "--depth", 12, "--strength", 0)
    np.testing.assert_array_equal(Image.open(tmp_path / "b.png"), values)


def test_the_option_names_an_array_s_axes(tmp_path):
    np.save(tmp_path / "a.npy", np.dstack([SCAN] * 5))
    run(enhance, tmp_path / "a.npy", tmp_path / "b.tif", "--axes", "rows,columns,frames", "--strength", 0)
    np.testing.assert_array_equal(read(tmp_path / "b.tif"), [SCAN] * 5)


def test_evaluate_scores_two_models_side_by_side_as_it_scores_each_alone(tmp_path):
    save_image(tmp_path / "high_quality/a.png", demo_scans()[0].high)
    names, options = ("ssc-unet-small", "rdc-gan"), (tmp_path, "--on", "float", "--no-harm")
    alone = [json.loads(run(evaluate, *options, "--model", name, "--json").stdout) for name in names]
    both = (*options, "--model", names[0], "--model", names[1])
    assert json.loads(run(evaluate, *both, "--json").stdout) == alone
    (row,) = (line for line in run(evaluate, *both).stdout.splitlines() if "output" in line)
    assert all(f"{each['output']['psnr']:.2f}" in row for each in alone)
