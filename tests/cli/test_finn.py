"""`sonoflow finn`, and its folder in a process that has FINN and never imports sonoflow."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from support.graphs import gated_network
from typer.testing import CliRunner

from sonoflow.board.errors import SonoflowError
from sonoflow.cli.api import open_enhancer
from sonoflow.cli.main import app
from sonoflow.flow import stock_finn
from sonoflow.hw.finn.stock.conversion import to_stock_nodes

STOCK_USER = Path(__file__).parents[1] / "support/stock_finn_user.py"


def finn(out, options):
    return CliRunner().invoke(app, ["finn", "--out", str(out), *options.split()], catch_exceptions=False)


def as_a_finn_user(folder, action):
    done = subprocess.run([sys.executable, STOCK_USER, action], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("finn") / "my folder"
    assert "No HLS was compiled" in finn(out, "--board pynq-z2 --frame 64x48").output
    return out


@pytest.fixture
def small(tmp_path):
    gated_network(16, 24).save(str(tmp_path / "small.onnx"))
    return tmp_path / "small.onnx"


def test_finns_executor_gives_the_integer_models_bytes_until_one_weight_changes(folder):
    inputs, outputs = (np.load(folder / name)[..., 0] for name in ("input.npy", "expected_output.npy"))
    with open_enhancer() as enhance:  # it mirrors a small image out, where the graph pads with black
        middle = np.s_[:16, :32]
        np.testing.assert_array_equal(enhance(inputs[0].astype(np.uint8))[middle], outputs[0][middle])
    found = as_a_finn_user(folder, "execute")
    assert found["wrong"] == 0 < found["wrong_with_one_weight_changed"]


def test_the_graph_has_only_stock_nodes_from_bytes_to_bytes(folder):
    model = ModelWrapper(str(folder / "model.onnx"))
    assert {node.domain for node in model.graph.node} == {"finn.custom_op.fpgadataflow"}
    for end in (model.graph.input[0].name, model.graph.output[0].name):
        assert (model.get_tensor_shape(end), model.get_tensor_datatype(end).name) == ([1, 48, 64, 1], "UINT8")
    assert "CREDIT.txt" in {path.name for path in folder.iterdir()}
    assert "Redistributions in binary form" in (folder / "LICENSE-FINN.txt").read_text()


def test_finns_own_builder_takes_the_folder_as_far_as_its_generated_code(folder):
    found, estimates = as_a_finn_user(folder, "build"), json.loads((folder / "estimates.json").read_text())
    assert found["board"] == "Pynq-Z2" and found["last_step"] == "step_deployment_package"
    assert found["fifo_depths"] == json.loads((folder / "fifos.json").read_text())["fifo_depths"]
    assert found["cycles"] == {name: node["cycles"] for name, node in estimates["nodes"].items()}
    assert found["without_code"] == [] and len(found["matrices"]) == 7
    assert all(pe > 1 and simd < inputs for pe, simd, inputs in found["matrices"])
    assert estimates["dsp"] <= 220
    # The gate's copy of the image must wait for the rows that the network reads below each pixel.
    assert max(found["fifo_depths"].values()) > 22 * 64


def test_a_graph_that_differs_in_one_weight_is_not_written(small, tmp_path, monkeypatch):
    def spoilt(*arguments):
        stock = to_stock_nodes(*arguments)
        name = stock.get_nodes_by_op_type("MVAU")[0].input[1]
        weights = stock.get_initializer(name).copy()
        weights.flat[np.abs(weights).argmax()] *= -1
        stock.set_initializer(name, weights)
        return stock

    monkeypatch.setattr(stock_finn, "to_stock_nodes", spoilt)
    with pytest.raises(SonoflowError, match=r"bytes differ from the integer model's"):
        finn(tmp_path / "out", f"--board pynq-z2 --model {small}")
    assert not (tmp_path / "out/model.onnx").exists()


def test_a_rate_takes_fewer_dsps_or_is_refused_and_a_plain_part_gets_no_bitstream(small, tmp_path):
    def dsps(options):
        finn(tmp_path / "out", f"--board xc7a35t --model {small} {options}")
        return json.loads((tmp_path / "out/estimates.json").read_text())["dsp"]

    assert dsps("--fps 5000") < dsps("")
    assert "BITFILE" not in (tmp_path / "out/build.py").read_text()
    with pytest.raises(SonoflowError, match=r"out of reach of stock FINN.*best rate is [\d.]+ fps"):
        dsps("--fps 1e7")


def test_a_users_own_file_is_never_replaced(small, tmp_path):
    (tmp_path / "build.py").write_text("mine")
    with pytest.raises(SonoflowError, match="in the way"):
        finn(tmp_path, f"--board pynq-z2 --model {small}")
    assert (tmp_path / "build.py").read_text() == "mine"


def test_the_enlarger_is_refused_with_the_node_that_finn_lacks(tmp_path):
    with pytest.raises(
        SonoflowError, match=r"layer 'blocks.0': it has no node for an integer multiply and shift"
    ):
        finn(tmp_path, "--board pynq-z2 --model rdc-gan --frame 16x16")
