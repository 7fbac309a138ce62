"""What users stored with a release opens, whole. The make_*.py scripts say how they made the files."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open

from sonoflow.board.deployment import Deployment
from sonoflow.cli.api import build_accelerator, open_enhancer
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.scoring.verdict import verdict_on
from sonoflow.hw.boards import load_board
from sonoflow.model.networks import checkpoint

RELEASED = Path(__file__).parent / "0.1.0"
CHECKPOINTS = RELEASED / "checkpoints"
GATED = RELEASED.parent / "format-2/gated"
QUANTIZED = [CHECKPOINTS / "ssc-unet", CHECKPOINTS / "unet-paper", CHECKPOINTS / "rdc-gan", GATED]


def pixels(path):
    return np.array(Image.open(path))


def assert_holds(now, then):
    """Every field that there was, with its value. There may be more."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_holds(now[name], value)
    else:
        assert json.loads(json.dumps(now)) == then


@pytest.mark.parametrize("stem", QUANTIZED, ids=lambda stem: stem.name)
def test_a_checkpoint_gives_the_bytes_that_it_gave(stem):
    expected = pixels(f"{stem}.int.png")
    assert expected.std() > 5
    with open_enhancer(model=f"{stem}.safetensors") as enhance:
        np.testing.assert_array_equal(enhance(pixels(CHECKPOINTS / "input.png")), expected)


@pytest.mark.parametrize("stem", [*QUANTIZED, CHECKPOINTS / "float-only"], ids=lambda stem: stem.name)
def test_its_float_weights_give_the_same_but_for_a_processor_s_rounding(stem):
    with open_enhancer(model=f"{stem}.safetensors", on="float") as enhance:
        result = enhance(pixels(CHECKPOINTS / "input.png")).astype(int)
    differences = abs(result - pixels(f"{stem}.float.png"))
    assert differences.max() <= 1 and differences.mean() < 0.01


@pytest.mark.parametrize("stem", QUANTIZED, ids=lambda stem: stem.name)
def test_its_history_is_whole_when_it_is_written_again(stem, tmp_path):
    def stored_history(path):
        with safe_open(path, "numpy") as file:
            return json.loads(file.metadata()["sonoflow"])["history"]

    old, new = stem.with_suffix(".safetensors"), tmp_path / "new.safetensors"
    checkpoint.write(checkpoint.read(old), new)
    assert stored_history(old)
    for now, then in zip(stored_history(new), stored_history(old), strict=True):
        assert_holds(now, then)


def test_an_export_gives_its_checkpoint_s_bytes_and_gets_a_verdict():
    with open_enhancer(model=f"{GATED}.onnx") as enhance:
        np.testing.assert_array_equal(enhance(pixels(CHECKPOINTS / "input.png")), pixels(f"{GATED}.int.png"))
    assert not verdict_on(ModelFile.find(f"{GATED}.onnx")).passed  # after a hundred steps


@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.glob("boards/*.toml")))
def test_a_board_file_means_what_it_meant(name):
    as_read = json.loads((RELEASED / "boards/as-read.json").read_text())
    board = load_board(RELEASED / "boards" / name)
    assert_holds(asdict(board) | {"family": board.family}, as_read[name])


def test_a_deploy_folder_opens_whole():
    folder = RELEASED / "deploy"
    deployment, stored = Deployment(folder), json.loads((folder / "manifest.json").read_text())
    assert stored.pop("format") == 1
    assert_holds(asdict(deployment.manifest), stored)
    (test,), (cine,) = deployment.test_frames(), deployment.cine()
    names = ["frames/0_input", "frames/0_exact", "frames/0_float", "cine/000"]
    np.testing.assert_array_equal(
        [test.input, test.exact, test.floating, cine], [pixels(folder / f"{name}.png") for name in names]
    )


def test_a_build_of_a_checkpoint_gives_its_deployed_bytes_and_a_report_that_old_readers_can_read(tmp_path):
    def shape(value):
        if isinstance(value, dict):
            return {f"{key}.{path}" for key, inner in value.items() for path in {"", *shape(inner)}}
        return shape(value[0]) if isinstance(value, list) and value else set()

    model = CHECKPOINTS / "ssc-unet.safetensors"
    now = build_accelerator("pynq-z2", model=model, frame=(64, 48), fps=100, out=tmp_path, until="compile")
    then = json.loads((RELEASED / "report.json").read_text())
    assert shape(then) <= shape(now)
    assert_holds(now, {key: then[key] for key in ("format", "board", "part", "frame", "available", "budget")})
    (test,) = Deployment(RELEASED / "deploy").test_frames()
    with open_enhancer(build=tmp_path) as enhance:
        np.testing.assert_array_equal(enhance(test.input), test.exact)
