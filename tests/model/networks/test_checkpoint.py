import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from support.training import TINY_UNET, smooth_scans

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.networks.checkpoint import SHIPPED, Checkpoint, Description, describe, locate, write
from sonoflow.model.networks.generators import create
from sonoflow.model.networks.inference import enhancer, float_enhancer, weights_of
from sonoflow.model.networks.migration import migrated
from sonoflow.model.networks.runs import Run
from sonoflow.model.writing import replacing

NETWORK = create(TINY_UNET, seed=7)
SOUND = Checkpoint(Description(TINY_UNET), weights_of(NETWORK), {})


@pytest.fixture
def path(tmp_path):
    write(SOUND, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_checkpoint_alone_restores_the_network(path):
    frame = smooth_scans(1)[0].low
    assert describe(path) == SOUND.description
    assert np.array_equal(float_enhancer(path)(frame), enhancer(NETWORK)(frame))


def with_header(header):
    return lambda path: safetensors.numpy.save_file({"x": np.zeros(1)}, path, header and {"sonoflow": header})


def with_nan(path):
    write(replace(SOUND, float_weights=SOUND.float_weights | {"decoders.2.bias": np.float32([np.nan])}), path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "is truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:50]), "is truncated"),
        (lambda path: path.write_bytes(pickle.dumps({"weights": [1]})), "is a pickle"),
        (lambda path: torch.save(NETWORK.state_dict(), path), "is a pickle"),
        (lambda path: path.write_text("my notes on the scans"), "is not a checkpoint"),
        (with_header(None), "not a sonoflow checkpoint"),
        (with_header(json.dumps({"format": 4})), "format 4, and this sonoflow reads format 3"),
        (with_header(json.dumps({"format": 1})), "damaged description"),
        (with_nan, "NaN or infinite values in float.decoders.2.bias"),
    ],
)
def test_a_bad_file_gets_one_clear_error_and_is_never_overwritten(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(SonoflowError, match=message):
        describe(path)
    with pytest.raises(UsageError, match="so it stays"):
        write(SOUND, path)
    assert path.read_bytes() == before


def test_weights_of_another_shape_are_refused(path):
    write(replace(SOUND, description=Description(replace(TINY_UNET, name="unet"))), path)
    with pytest.raises(SonoflowError, match="do not fit the network"):
        float_enhancer(path)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(path):
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_bytes(b"half")
        raise KeyboardInterrupt
    assert describe(path) == SOUND.description
    assert list(path.parent.iterdir()) == [path]


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(UsageError, match=", ".join(SHIPPED)):
        locate("u-net")


def test_a_file_may_have_a_shipped_model_s_name(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    path.rename("unet")
    assert describe(locate(locate("./unet"))) == SOUND.description != describe(locate("unet"))


def test_a_checkpoint_is_never_named_as_onnx(tmp_path):
    with pytest.raises(UsageError, match=r"name it mine\.safetensors"):
        write(SOUND, tmp_path / "mine.onnx")


def test_a_run_of_format_2_tells_of_own_pairs_in_words():
    ways = ("your own pairs, and pairs simulated with random probes", "pairs simulated with random probes")
    runs = migrated({"history": [{"way": way} for way in ways]})["history"]
    assert [Run.from_json(run).had_own_pairs for run in runs] == [True, False]


def test_describing_needs_no_torch():
    script = "import sys, sonoflow.model.networks.checkpoint as c; c.describe(c.locate('unet'))"
    script += "; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
