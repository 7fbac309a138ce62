"""Builds that start from scans or from the shipped weights, as far as the compiled design."""

import re
import shutil

import pytest
from PIL import Image

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.cli.api import build_accelerator
from sonoflow.model import checkpoint
from sonoflow.model.architecture import PAPER
from sonoflow.model.demo import demo_frames
from sonoflow.model.inference import weights_of
from sonoflow.model.networks import create

SMALL = {"model": "encoder-decoder", "frame": (64, 64), "steps": 3}


def stages_run(capsys):
    return re.findall(r"^(\w+) +running$", capsys.readouterr().err, re.MULTILINE)


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans").mkdir()
    for patient, frame in enumerate(demo_frames(96, 96, 4)):
        Image.fromarray(frame).save(tmp_path / "scans" / f"patient{patient}_0.png")
    return tmp_path / "scans"


def test_training_reruns_for_a_changed_scan_and_its_weights_are_never_lost(scans, tmp_path, capsys):
    out = tmp_path / "out"
    report = build_accelerator("pynq-z2", data=scans, out=out, until="compile", **SMALL)
    assert stages_run(capsys) == ["train", "quantize", "export", "compile", "score", "report"]
    assert report["quality"]["frames"] == 1 and "held out" in report["quality"]["reference"]
    first = (out / "model.safetensors").read_bytes()

    build_accelerator(
        "pynq-z2", data=shutil.copytree(scans, tmp_path / "copy"), out=out, until="compile", **SMALL
    )
    assert stages_run(capsys) == []

    with pytest.raises(UsageError, match="would replace"):
        build_accelerator("pynq-z2", model=out / "model.safetensors", out=out)

    for scan in list(scans.iterdir())[:2]:
        Image.open(scan).rotate(180).save(scan)
    build_accelerator("pynq-z2", data=scans, out=out, until="train", **SMALL)
    assert stages_run(capsys) == ["train"]
    assert sorted(path.name for path in out.iterdir()) == [".sonoflow", "outdated", "train"]
    assert (out / "outdated/1-model.safetensors").read_bytes() == first


def test_a_rate_out_of_reach_is_refused_before_training(scans, tmp_path, monkeypatch):
    monkeypatch.setattr("sonoflow.model.training.train", lambda *_, **__: pytest.fail("it trained"))
    with pytest.raises(SonoflowError, match="out of reach"):
        build_accelerator("pynq-z2", data=scans, out=tmp_path / "out", fps=20_000, **SMALL)


def test_float_checkpoints_need_data_and_the_papers_rdc_gan_is_refused_first(scans, tmp_path):
    for name, architecture in PAPER.items():
        weights = weights_of(create(architecture))
        checkpoint.write(
            checkpoint.Checkpoint(checkpoint.Description(architecture), weights, {}), tmp_path / name
        )
    with pytest.raises(UsageError, match="Add --data"):
        build_accelerator("pynq-z2", model=tmp_path / "ssc-unet", out=tmp_path / "out")
    with pytest.raises(SonoflowError, match=r"cannot fit pynq-z2 at any rate. Its [\d,]{9} weights.* Mbit"):
        build_accelerator("pynq-z2", model=tmp_path / "rdc-gan", data=scans, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("model", checkpoint.SHIPPED)
def test_every_shipped_model_fits_the_pynq_z2_at_60_fps_and_agrees_with_brevitas(model, tmp_path):
    report = build_accelerator("pynq-z2", model=model, out=tmp_path, until="compile")
    assert report["output_frame"] == [640, 480] and report["predicted"]["fps"] >= 60
    assert report["quality"]["int_vs_brevitas_db"] >= 50
    assert report["quality"]["int"]["psnr"] > report["quality"]["input"]["psnr"]


@pytest.mark.parametrize(("model", "frame"), [("ssc-unet", (16, 16)), ("rdc-gan", (8, 8))])
def test_a_frame_too_small_to_tile_still_gets_its_report(model, frame, tmp_path):
    report = build_accelerator("pynq-z2", model=model, frame=frame, fps=1000, out=tmp_path, until="compile")
    assert report["quality"]["frames"] == 4 and report["quality"]["int_vs_brevitas_db"] >= 50
