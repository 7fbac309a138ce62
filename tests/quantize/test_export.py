import numpy as np
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.util.cleanup import cleanup_model
from support.training import TINY_UNET

from sonoflow.board.errors import UsageError
from sonoflow.model.data.demo import demo_scans
from sonoflow.model.networks.checkpoint import SHIPPED, Checkpoint, Description, locate, write
from sonoflow.model.networks.generators import create
from sonoflow.model.networks.inference import weights_of
from sonoflow.quantize.export import export
from sonoflow.quantize.inference import brevitas_enhancer


@pytest.mark.parametrize("name", SHIPPED)
def test_qonnx_computes_what_brevitas_does(tmp_path, name):
    scan = demo_scans()[0].high
    frame = scan[len(scan) // 2 :, scan.shape[1] // 2 :][:24, :40]
    export(locate(name), tmp_path / "model.onnx", width=40, height=24)
    graph = cleanup_model(ModelWrapper(str(tmp_path / "model.onnx")))
    (output,) = execute_onnx(graph, {graph.graph.input[0].name: frame[None, None] / np.float32(255)}).values()
    error = (255 * output[0, 0]).round().clip(0, 255) - brevitas_enhancer(locate(name))(frame)
    assert np.abs(error).mean() < 0.1  # a float32 tie may round either way

    def scale(tensor):
        return graph.get_initializer(graph.find_producer(tensor).input[1]).item()

    for concat in graph.get_nodes_by_op_type("Concat"):
        assert len(set(map(scale, concat.input))) == 1
    assert scale(graph.get_nodes_by_op_type("Conv")[0].input[0]) == pytest.approx(1 / 255)


def test_a_frame_that_the_network_cannot_divide_is_refused(tmp_path):
    with pytest.raises(UsageError, match="multiples of 8, not 60×48"):
        export(locate("unet"), tmp_path / "model.onnx", width=60, height=48)


def test_a_float_checkpoint_is_refused(tmp_path):
    write(Checkpoint(Description(TINY_UNET), weights_of(create(TINY_UNET)), {}), tmp_path / "float")
    with pytest.raises(UsageError, match="has only float weights"):
        export(tmp_path / "float", tmp_path / "model.onnx", width=64, height=48)
