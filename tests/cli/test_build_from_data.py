"""Builds that start from scans or from the shipped weights, as far as the compiled design."""

import base64
import os
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from support.graphs import Graph
from support.media import save_image
from support.training import declare_patients, quick_recipe, smooth_scans

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.cli.api import build_accelerator
from sonoflow.flow.engines.models import ModelFile
from sonoflow.model.data.demo import demo_frames
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.architecture import PAPER, Architecture
from sonoflow.model.networks.generators import create
from sonoflow.model.networks.inference import weights_of
from sonoflow.model.simulation.probe import TYPICAL_PROBE
from sonoflow.quantize.finetune import fine_tune
from sonoflow.quantize.precision import Precision

SMALL = {"model": "encoder-decoder", "frame": (64, 64), "steps": 3}


def stages_run(capsys):
    return re.findall(r"^(\w+) +running$", capsys.readouterr().err, re.MULTILINE)


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans/high_quality").mkdir(parents=True)
    for patient, frame in enumerate(demo_frames(96, 96, 4)):
        Image.fromarray(frame).save(tmp_path / "scans/high_quality" / f"patient{patient}_0.png")
    declare_patients(tmp_path / "scans")
    return tmp_path / "scans"


def test_training_reruns_for_a_changed_scan_and_its_weights_are_never_lost(scans, tmp_path, capsys):
    out = tmp_path / "out"
    report = build_accelerator("pynq-z2", data=scans, out=out, until="compile", **SMALL)
    assert stages_run(capsys) == ["train", "quantize", "export", "compile", "score", "report"]
    assert report["quality"]["frames"] == 1 and "held-out" in report["quality"]["reference"]
    first = (out / "model.safetensors").read_bytes()

    build_accelerator(
        "pynq-z2", data=shutil.copytree(scans, tmp_path / "copy"), out=out, until="compile", **SMALL
    )
    assert stages_run(capsys) == []

    with pytest.raises(UsageError, match="would replace"):
        build_accelerator("pynq-z2", model=out / "model.safetensors", out=out)

    for scan in sorted(scans.rglob("*.png"))[:2]:
        Image.open(scan).rotate(180).save(scan)
    build_accelerator("pynq-z2", data=scans, out=out, until="train", **SMALL)
    assert stages_run(capsys) == ["train"]
    assert sorted(path.name for path in out.iterdir()) == [".sonoflow", "outdated", "train"]
    assert (out / "outdated/1-model.safetensors").read_bytes() == first


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    """A tiny W4A4 checkpoint, whose output is nothing like its input."""
    folder, architecture = tmp_path_factory.mktemp("untrained"), Architecture("encoder-decoder", (3, 3, 3))
    weights = weights_of(create(architecture))
    checkpoint.write(
        checkpoint.Checkpoint(checkpoint.Description(architecture), weights, {}), folder / "float"
    )
    fine_tune(
        folder / "float",
        TrainingSet(smooth_scans(2), smooth_scans(1, seed=1)),
        folder / "w4a4.safetensors",
        workdir=folder,
        recipe=quick_recipe(architecture, steps=1),
        precision=Precision.parse("W4A4"),
    )
    return folder / "w4a4.safetensors"


def test_a_checkpoint_keeps_its_bits_and_is_not_deployed_if_it_is_worse_than_its_input(
    untrained, scans, tmp_path
):
    options = {"model": untrained, "frame": (64, 64), "fps": 100, "out": tmp_path / "out"}
    for more in ({"data": scans, "steps": 3}, {}):
        with pytest.raises(SonoflowError, match=r"Gain on simulated probes: -[\d.]+ dB, and must be"):
            build_accelerator("pynq-z2", **options | more)
        assert not (tmp_path / "out/deploy").exists() and not (tmp_path / "out/sim").exists()
        built = checkpoint.describe(tmp_path / "out/model.safetensors")
        assert built.bits == checkpoint.describe(untrained).bits and 4 in built.bits.values()
        assert len(built.history) == 1 + bool(more)


def test_shipped_weights_are_a_checkpoint_by_any_path():
    path = checkpoint.locate("unet")
    assert [ModelFile.find(name).is_named for name in ("unet", path, os.path.relpath(path))] == [
        True,
        False,
        False,
    ]


def test_a_qonnx_file_is_scored_on_every_scan(scans, tmp_path):
    g = Graph(24, 32)
    g.model(g.conv(g.pixels, 1)).save(str(model := tmp_path / "mine.onnx"))
    quality = build_accelerator("pynq-z2", model=model, data=scans, out=tmp_path / "out", until="compile")[
        "quality"
    ]
    assert quality["frames"] == 4 and not re.search("held.out", quality["reference"])


def test_unpaired_frames_train_a_build_whose_folder_shows_them_only_when_asked(untrained, tmp_path, capsys):
    data, out = tmp_path / "clinic", tmp_path / "out"
    (data / "low_quality").mkdir(parents=True)
    for number, frame in enumerate(demo_frames(128, 128, 4)):
        low = TYPICAL_PROBE.scan(frame, np.random.default_rng(number))
        Image.fromarray(low).save(data / f"low_quality/Doe_patient{number}_19570412.png")

    def build(**more):
        options = {"model": untrained, "frame": (64, 64), "fps": 100, "steps": 3, "until": "compile"}
        report = build_accelerator("pynq-z2", data=data, out=out, **options | more)
        return report, b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())

    report, everything = build(show_scans=True)
    assert "simulated pairs, not real ones" in report["quality"]["reference"]
    # Their names declare no patient, so no figure is of held-out scans.
    assert report["quality"]["trained_on"] and "held-out" not in report["quality"]["reference"]
    assert report["provenance"]["history"][-1]["psnr"] is None
    assert report["provenance"]["history"][-1]["probe"] and b"The fitted probe" in everything
    assert b"_19570412" in everything
    theirs = [(out / "score" / picture).read_bytes() for picture in ("1-1.png", "probe-fit.png")]

    capsys.readouterr()
    report, everything = build()
    assert stages_run(capsys) == ["score", "report"]
    for private in (b"_19570412", b"clinic", bytes(tmp_path), *theirs, *map(base64.b64encode, theirs)):
        assert not everything.count(private)


def test_a_rate_out_of_reach_is_refused_before_training(scans, tmp_path, monkeypatch):
    monkeypatch.setattr("sonoflow.model.training.loop.train", lambda *_, **__: pytest.fail("it trained"))
    with pytest.raises(SonoflowError, match="out of reach"):
        build_accelerator("pynq-z2", data=scans, out=tmp_path / "out", fps=200_000, **SMALL)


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


def test_a_build_from_frames_alone_carries_on_the_shipped_rounding_and_passes_its_verdict(tmp_path):
    """A few steps stand in for the default's minutes. With newly rounded weights, it would flicker."""
    data, out = tmp_path / "data", tmp_path / "out"
    for number, frame in enumerate(demo_frames(128, 128, 4)):
        low = TYPICAL_PROBE.scan(frame, np.random.default_rng(number))
        save_image(data / f"low_quality/patient{number}_0.png", low)
    declare_patients(data)
    report = build_accelerator(
        "pynq-z2", data=data, out=out, frame=(64, 64), steps=3, until="compile", fps=60
    )
    assert "a probe fitted to your frames" in report["provenance"]["history"][-1]["way"]
    assert report["verdict"]["passed"], report["verdict"]["text"]
