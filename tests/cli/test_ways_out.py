"""A model that failed its verdict, at every way out."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
from support.builds import leave_out_the_tools
from support.media import SCAN, save_image
from typer.testing import CliRunner

from sonoflow.board.deployment import Deployment
from sonoflow.board.errors import SonoflowError
from sonoflow.board.preset import Preset
from sonoflow.cli.main import app
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.scoring import verdict
from sonoflow.flow.scoring.verdict import VerdictFailed
from sonoflow.flow.search import costing
from sonoflow.flow.search.candidates import Candidate
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.runs import Run
from sonoflow.quantize.export import export

BUILD = "build --board pynq-z2 --frame 32x32 --fps 100 --loadable"
FIGURE = r"Change of local brightness: \d+\.\d\d grey levels, and must be at most 8"
KINDS = ["untrained.safetensors", "untrained.onnx"]


def sonoflow(command, **paths):
    options = [part for name, path in paths.items() for part in (f"--{name}", str(path))]
    return CliRunner().invoke(app, [*command.split(), *options], catch_exceptions=False)


def is_marked(text):
    return "--accept-harm" in text and re.search(FIGURE, text)


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    leave_out_the_tools(monkeypatch)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Its history claims a fine score, which must count for nothing."""
    folder, untrained = tmp_path_factory.mktemp("unfit"), costing.untrained(Candidate((3, 3, 3), "W5A6"))
    boast = {"way": "your own pairs", "input_psnr": 26.0, "psnr": 36.0}
    described = replace(untrained.description, history=(Run.from_json(boast),))
    checkpoint.write(replace(untrained, description=described), folder / KINDS[0])
    export(folder / KINDS[0], folder / KINDS[1], width=32, height=32)
    return folder


def test_the_way_through_stock_finn_refuses_it_or_marks_it(models, tmp_path):
    command, out = "finn --board pynq-z2 --frame 32x32", tmp_path / "out"
    with pytest.raises(VerdictFailed, match=FIGURE):
        sonoflow(command, model=models / KINDS[0], out=out)
    assert not out.exists()
    sonoflow(f"{command} --accept-harm", model=models / KINDS[0], out=out)
    assert is_marked((out / "ACCEPTED-HARM.txt").read_text())


@pytest.mark.parametrize("kind", KINDS)
def test_each_way_out_refuses_it_or_lets_it_through_marked(models, kind, tmp_path):
    model, out, preset = models / kind, tmp_path / "out", tmp_path / "mine.preset"
    handed_out = [out / name for name in ("ip", "vivado", "deploy", "report.json", "report.html")]

    def refuses(options):
        with pytest.raises(VerdictFailed, match=FIGURE):
            sonoflow(f"{BUILD} {options}", model=model, out=out)
        assert [path for path in handed_out if path.exists()] == []
        assert re.search(FIGURE, (out / "rtl/FAILED-VERDICT.txt").read_text())
        assert not (out / "rtl/ACCEPTED-HARM.txt").exists()

    refuses("")
    refuses("--until bitstream")
    assert re.search(FIGURE, sonoflow(f"{BUILD} --until compile", model=model, out=out).stderr)
    assert json.loads((out / "report.json").read_text())["provenance"]["accepted_harm"] is None
    refuses("--interface video --until compile")

    with pytest.raises(VerdictFailed, match=FIGURE):
        sonoflow("pack", build=out, model=model, out=preset)
    assert not preset.exists()
    assert is_marked(sonoflow("pack --accept-harm", build=out, model=model, out=preset).stderr)

    sonoflow(f"{BUILD} --interface video --accept-harm", model=model, out=out)
    assert not (out / "rtl/FAILED-VERDICT.txt").exists()
    for folder in ("rtl", "ip", "vivado", "deploy"):
        assert is_marked((out / folder / "ACCEPTED-HARM.txt").read_text())
    for path in (preset, out / "ip/presets/built.preset", out / "deploy/presets/built.preset"):
        assert is_marked(Preset.load(path).note)
    assert is_marked(Deployment(out / "deploy").manifest.provenance["accepted_harm"])
    assert is_marked((out / "report.html").read_text()) and is_marked((out / "report.json").read_text())

    scan = save_image(tmp_path / "scan.png", SCAN[:32, :32])
    for weights in ({"model": model}, {"build": out}, {"build": out, "preset": preset}):
        assert re.search(FIGURE, sonoflow(f"enhance {scan} {tmp_path / 'enhanced.png'}", **weights).stderr)

    refuses("--interface video")  # what was accepted once does not stay


def test_the_same_graph_from_elsewhere_gets_its_figures_and_no_refusal(models, tmp_path):
    graph = onnx.load(models / KINDS[1])
    del graph.metadata_props[:]
    onnx.save(graph, model := tmp_path / "theirs.onnx")
    sonoflow(f"{BUILD} --interface video", model=model, out=tmp_path / "out")
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["verdict"] is None and report["quality"]["harm"]["brightness"] > 8
    assert (tmp_path / "out/deploy").is_dir() and not list(tmp_path.rglob("ACCEPTED-HARM.txt"))
    assert not (tmp_path / "out/rtl/FAILED-VERDICT.txt").exists()


def test_a_checkpoint_its_build_and_the_builds_export_get_one_verdict(models, tmp_path):
    sonoflow(f"{BUILD} --until compile", model=models / KINDS[0], out=tmp_path)
    built = json.loads((tmp_path / "report.json").read_text())["verdict"]
    for model in (models / KINDS[0], tmp_path / "model.qonnx.onnx"):
        assert verdict.verdict_on(ModelFile.find(model)).summary() == built


@pytest.mark.parametrize("text", ["", "{}", '{"verdict": {"text": ""}}'])
def test_a_builds_damaged_verdict_is_named_and_is_no_pass(text, tmp_path):
    (tmp_path / "score").mkdir()
    (tmp_path / "score/results.json").write_text(text)
    with pytest.raises(SonoflowError, match=r"results\.json is damaged"):
        verdict.failure_of_build(tmp_path)


def test_a_poor_score_on_a_few_held_out_scans_does_not_fail_sound_weights(tmp_path):
    shipped = checkpoint.read(checkpoint.locate("rdc-gan"))
    described = replace(shipped.description, history=(Run(input_psnr=26, psnr=26.18),))
    checkpoint.write(replace(shipped, description=described), tmp_path / "mine.safetensors")
    export(tmp_path / "mine.safetensors", tmp_path / "mine.onnx", width=16, height=16)
    assert verdict.verdict_on(ModelFile.find(tmp_path / "mine.onnx")).passed


def test_enhance_measures_a_model_once_and_again_when_its_weights_change(tmp_path, monkeypatch):
    model = shutil.copyfile(checkpoint.locate("ssc-unet-small"), tmp_path / "mine.safetensors")
    command = f"enhance {save_image(tmp_path / 'scan.png')} {tmp_path / 'enhanced.png'}"
    assert not re.search(FIGURE, said := sonoflow(command, model=model).stderr)
    with monkeypatch.context() as patch:
        patch.setattr(verdict, "verdict_on", lambda _: pytest.fail("It was measured again."))
        assert sonoflow(command, model=model).stderr == said

    stored = checkpoint.read(model)
    rolled = {name: np.roll(w, 1, axis=0) if w.ndim == 4 else w for name, w in stored.float_weights.items()}
    described = replace(stored.description, bits=None)
    checkpoint.write(checkpoint.Checkpoint(described, rolled, {}), model)
    assert re.search(FIGURE, sonoflow(command, model=model).stderr)
