import numpy as np
import pytest
from onnx import helper
from support.graphs import Graph, skip_network

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.source import MAX_NODES, load_qonnx


def refusal(model):
    with pytest.raises(SonoflowError) as raised:
        lower(model)
    return str(raised.value)


def test_every_offending_node_is_listed_with_its_reason_and_remedy():
    g = Graph(16, 16)
    x = g.quant(g.node("Sin", [g.conv(g.pixels, 2)], name="wave"), 6)
    x = g.quant(g.conv(x, 2, 11, name="wide"), 12)
    x = g.conv(g.relu(g.conv(g.quant(x, 6), 2)), 1, name="unquantized")
    lines = refusal(g.model(g.resize(x, mode="cubic"))).splitlines()[1:]
    expected = [
        ("'wave'", "no hardware block", "docs/networks.md"),
        ("'wide'", "11×11", "up to 9×9"),
        ("Quant", "12 bits", "1 to 8 bits"),
        ("'unquantized'", "not whole multiples of one scale", "QuantReLU"),
        ("Resize", "a cubic resize", "mode='bilinear'"),
    ]
    assert len(lines) == len(expected)
    for line, phrases in zip(lines, expected, strict=True):
        assert all(phrase in line for phrase in (*phrases, "That changes the result")), line


def transposed(g, **attributes):
    return g.node("ConvTranspose", [g.pixels, g.weights((1, 1, 3, 3), 1)], strides=[2, 2], **attributes)


CAUSES = {
    "it scales by [2.0": lambda g: g.resize(g.pixels, 2.02),
    "it scales by [0.5": lambda g: g.resize(g.resize(g.pixels, 0.5)),
    "depend on where it lies": lambda g: g.resize(g.pixels, 2, "linear", "align_corners"),
    "it shifts the image": lambda g: g.resize(g.pixels, 3, "nearest", "half_pixel"),
    "a linear resize by 9": lambda g: g.resize(g.pixels, 9, "linear"),
    "weights are not quantized": lambda g: g.node("Conv", [g.pixels, g.constant(np.ones((1, 1, 1, 1)))]),
    "has 5 channels": lambda g: g.conv(g.pixels, 5),
    "8×8, which is no whole multiple": lambda g: g.conv(g.pixels, 1, stride=2),
    "14×14, not 16×16": lambda g: g.conv(g.pixels, 1, pads=[0] * 4),
    "multiples of 3": lambda g: g.conv(g.pixels, 1, stride=3),
    "8×16, not 16×16": lambda g: g.conv(g.pixels, 1, stride=(1, 2)),
    "do not divide both sides": lambda g: g.conv(g.pixels, 1, stride=(1, 3)),
    "does not round a quantized": lambda g: g.node("Round", [g.mul(g.pixels, g.constant(1000))]),
    "its constant varies": lambda g: g.quant(g.pixels, 8, scale=np.linspace(0.01, 0.02, 16)),
    "into 31×31": lambda g: transposed(g, pads=[1] * 4),
    "not its probabilities": lambda g: g.node("Softmax", [g.conv(g.pixels, 3)], axis=1),
    "needs the whole frame": lambda g: g.node("GlobalAveragePool", [g.pixels]),
    "inputs is not quantized": lambda g: g.mul(g.conv(g.pixels, 1), g.pixels),
    "an activation with no quantizer": lambda g: g.add(g.relu(g.conv(g.pixels, 1)), g.pixels),
    "both falls and rises": lambda g: g.max_pool(g.node("Abs", [g.conv(g.pixels, 1)]), 3, 1, 1),
    "along rows or columns": lambda g: g.node("Concat", [g.pixels, g.pixels], axis=2),
    "it crops": lambda g: g.pad(g.pixels, [1, 1, -1, -1]),
    "it wraps round": lambda g: g.pad(g.pixels, [1] * 4, "wrap"),
    "which is not quantized": lambda g: g.average_pool(g.conv(g.pixels, 1), 3, 1, 1),
    "in some way other than PixelShuffle": lambda g: g.node("Transpose", [g.pixels], perm=[0, 1, 3, 2]),
    "into [1, 4, 8, 8] in some way": lambda g: g.node("Reshape", [g.pixels, g.integers(1, 4, 8, 8)]),
    "varies over the image": lambda g: g.mul(g.pixels, g.constant(np.arange(16))),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_the_true_cause_is_named(cause):
    g = Graph(16, 16)
    (line,) = refusal(g.model(CAUSES[cause](g))).splitlines()[1:]
    assert cause in line


def test_a_classifier_is_refused_only_for_what_is_wrong_with_it():
    g = Graph(16, 16)
    scores = g.node("Gemm", [g.node("Flatten", [g.pixels]), g.constant(np.ones((256, 3)))])
    lines = refusal(g.model(g.node("Softmax", [scores]))).splitlines()[1:]
    assert [line.split()[0] for line in lines] == ["Flatten", "Gemm"]


@pytest.mark.parametrize("join", ["concat", "add"])
def test_a_join_of_unlike_scales_names_both_tensors_and_the_remedy(join):
    g = Graph(16, 16)
    a, b = g.activation(g.conv(g.pixels, 2), scale=0.1), g.activation(g.conv(g.pixels, 2), scale=0.07)
    message = refusal(g.model(g.conv(getattr(g, join)(a, b), 1)))
    assert repr(a) in message and repr(b) in message and "put a quantizer after" in message


def test_nan_weights():
    model = skip_network(16, 16)
    name = model.find_producer(model.get_nodes_by_op_type("Conv")[0].input[1]).input[0]
    model.set_initializer(name, model.get_initializer(name) * np.float32("nan"))
    assert "'down'" in refusal(model) and "NaN" in refusal(model)


def test_two_images_out_and_five_channels_in():
    model = skip_network(16, 16)
    model.graph.output.append(helper.make_empty_tensor_value_info("down_out"))
    assert "2 outputs that depend on the image" in refusal(model)
    g = Graph(16, 16, channels=5)
    assert "an image has 1 to 4 channels" in refusal(g.model(g.conv(g.pixels, 1)))


def test_a_node_whose_input_nothing_gives():
    model = skip_network(16, 16)
    model.get_nodes_by_op_type("Concat")[0].input[0] = "lost"
    assert "no earlier node gives 'lost'" in refusal(model)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_empty_and_truncated_files(tmp_path, kept):
    whole = skip_network(16, 16).model.SerializeToString()
    (tmp_path / "net.onnx").write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(SonoflowError, match=r"net\.onnx (is not a whole ONNX file|has 0 nodes)"):
        load_qonnx(tmp_path / "net.onnx")


def test_a_graph_past_the_limit(tmp_path):
    model = skip_network(16, 16)
    model.graph.node.extend([helper.make_node("Identity", ["image"], ["unused"])] * MAX_NODES)
    model.save(str(tmp_path / "net.onnx"))
    with pytest.raises(SonoflowError, match="A graph needs 1 to 2,000"):
        load_qonnx(tmp_path / "net.onnx")
