"""Each of our steps on the way to stock FINN leaves a graph that computes the same, in QONNX's executor."""

from dataclasses import replace

import numpy as np
import pytest
from finn.transformation.qonnx.convert_qonnx_to_finn import ConvertQONNXtoFINN
from qonnx.core.onnx_exec import execute_onnx
from qonnx.util.cleanup import cleanup_model
from support.graphs import Graph, as_tensor, gated_network, noise, skip_network, upscaler

from sonoflow.hw.boards import load_board
from sonoflow.hw.finn.stock import conversion
from sonoflow.hw.finn.stock.byte_ends import ByteInput, ByteOutput, IntegerGate, RemoveIdentityThresholds
from sonoflow.hw.finn.stock.conversion import applied, quietly, to_stock_nodes
from sonoflow.hw.finn.stock.folder import as_batch, check_in_executor
from sonoflow.hw.finn.stock.joined_scales import ScalesByChannel
from sonoflow.hw.finn.stock.layouts import AnnotateLayouts
from sonoflow.hw.finn.stock.near_ties import SettleNearTies
from sonoflow.hw.finn.stock.obstacles import NotForStockFinn
from sonoflow.hw.finn.stock.plan import plan
from sonoflow.hw.finn.stock.sub_pixel import SubPixelConvolutions
from sonoflow.hw.lowering.context import Context, Options
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.rules.gate import gate_inputs
from sonoflow.hw.lowering.tidy import tidy
from sonoflow.hw.ops.activation.threshold import Threshold
from sonoflow.hw.sim.integer import IntegerModel

FRAME = noise(16, 24)


@pytest.fixture(autouse=True)
def quiet():
    with quietly():
        yield


def run(model, tensor):
    (result,) = execute_onnx(model, {model.graph.input[0].name: tensor}).values()
    return result


def nearly_all_equal(after, before):
    """Float32 sums in another order may round a near-tie the other way."""
    assert after.shape == before.shape and before.std() > 0
    assert np.isclose(after, before, atol=1e-5).mean() > 0.995


def as_bytes(planes):
    return np.round(255 * planes).clip(0, 255).transpose(0, 2, 3, 1)


def with_joined_scales():
    g = Graph(16, 24)
    skip = g.activation(g.conv(g.pixels, 3))
    deep = g.resize(g.activation(g.conv(g.max_pool(skip), 6)))
    return g.model(g.conv(g.quant(g.concat(skip, deep), 6, signed=False), 1))


def with_a_curve():
    g = Graph(16, 24)
    bent = g.relu(g.node("Add", [g.pixels, g.constant(-0.3)]), slope=0.4)
    return g.model(g.conv(g.activation(g.conv(g.quant(bent, 8), 3)), 1))


def with_a_depthwise_layer():
    g = Graph(16, 24)
    return g.model(g.conv(g.activation(g.conv(g.activation(g.conv(g.pixels, 4)), 4, groups=4)), 1))


@pytest.mark.parametrize(("kernel", "stride"), [(4, 2), (2, 2), (3, 3)])
def test_sub_pixel_convolutions(kernel, stride):
    g = Graph(16, 24)
    x = g.conv_transpose(g.activation(g.conv(g.pixels, 3)), 2, kernel, stride)
    before = tidy(g.model(g.conv(g.activation(g.batch_norm(x)), 1)).model).to_qonnx()
    after = before.transform(SubPixelConvolutions())
    assert not after.get_nodes_by_op_type("ConvTranspose")
    nearly_all_equal(run(after, as_tensor(FRAME)), run(before, as_tensor(FRAME)))


def test_byte_input():
    before = tidy(skip_network(16, 24).model).to_qonnx()
    after = before.transform(ByteInput((-1, 1)))
    nearly_all_equal(run(after, as_batch([FRAME])), run(before, 2 * as_tensor(FRAME) - 1))


def test_byte_output():
    before = tidy(skip_network(16, 24).model).to_qonnx()
    after = before.transform(ByteOutput((0, 1)))
    nearly_all_equal(run(after, as_tensor(FRAME)), as_bytes(run(before, as_tensor(FRAME))))


def test_integer_gate():
    before = tidy(gated_network(16, 24).model).to_qonnx()
    image, levels = gate_inputs(Context(tidy(before.model), Options()))
    after = before.transform(IntegerGate(image.name, levels.name))
    nearly_all_equal(run(after, as_tensor(FRAME)), as_bytes(run(before, as_tensor(FRAME))))


def test_a_curve_as_thresholds():
    before = tidy(with_a_curve().model).to_qonnx()
    context = Context(tidy(before.model), Options())
    after = applied(before, *conversion._byte_ends(context, conversion.lower_in(context))[:-1])
    assert before.get_nodes_by_op_type("LeakyRelu") and not after.get_nodes_by_op_type("LeakyRelu")
    nearly_all_equal(run(after, as_batch([FRAME])), run(before, as_tensor(FRAME)))


def test_scales_by_channel():
    g = Graph(16, 24)
    before = tidy(
        g.model(g.concat(*(g.node("Mul", [g.pixels, g.constant(scale)]) for scale in (0.5, 0.25)))).model
    ).to_qonnx()
    after = before.transform(ScalesByChannel())
    assert {after.get_initializer(node.input[1]).ndim for node in after.get_nodes_by_op_type("Mul")[:2]} == {
        4
    }
    np.testing.assert_array_equal(run(after, as_tensor(FRAME)), run(before, as_tensor(FRAME)))


@pytest.fixture(scope="module")
def streamlined():
    g = Graph(16, 24)
    network = tidy(g.model(g.conv(g.activation(g.conv(g.pixels, 3)), 1)).model).to_qonnx()
    with quietly():
        in_bytes = cleanup_model(applied(network, ByteInput((0, 1)), ByteOutput((0, 1))))
        model = conversion._streamlined(in_bytes.transform(ConvertQONNXtoFINN()))
        return applied(model, *conversion._to_channels_last()[:-1]), lower(network)


@pytest.mark.parametrize(("step", "removed"), [(RemoveIdentityThresholds(), 1), (AnnotateLayouts(), 0)])
def test_the_steps_after_streamlining(streamlined, step, removed):
    before, after = streamlined[0], streamlined[0].transform(step)
    assert len(before.graph.node) - len(after.graph.node) == removed
    np.testing.assert_array_equal(run(after, as_batch([FRAME])), run(before, as_batch([FRAME])))


def test_near_ties_are_settled_and_another_layers_thresholds_are_not_taken(streamlined):
    model, lowered = streamlined
    exact = [node.op for node in lowered.nodes if isinstance(node.op, Threshold)]
    expected = as_batch([IntegerModel(lowered)(FRAME)])
    nudged, last = (
        model.transform(AnnotateLayouts()),
        model.get_nodes_by_op_type("MultiThreshold")[-1].input[1],
    )
    nudged.set_initializer(last, (model.get_initializer(last) + (np.arange(255) % 3 == 0)).astype(np.float32))
    strangers = [replace(op, thresholds=op.thresholds + 1000) for op in exact]
    assert (run(nudged.transform(SettleNearTies(strangers)), as_batch([FRAME])) != expected).any()
    np.testing.assert_array_equal(run(nudged.transform(SettleNearTies(exact)), as_batch([FRAME])), expected)


@pytest.mark.parametrize("network", [with_joined_scales, with_a_curve, with_a_depthwise_layer])
def test_a_users_network_gives_the_integer_models_bytes_and_can_be_folded(network):
    qonnx = tidy(network().model).to_qonnx()
    stock = to_stock_nodes(qonnx)
    check_in_executor(stock, FRAME, IntegerModel(lower(qonnx))(FRAME))
    assert plan(stock, load_board("pynq-z2"), fps=20_000).total.cycles <= 5000


def test_what_stock_finn_cannot_take_is_named():
    g = Graph(16, 24)
    mirrored = g.model(
        g.conv(g.pad(g.activation(g.conv(g.pixels, 2)), (1, 1, 1, 1), "reflect"), 1, pads=(0, 0, 0, 0))
    )
    with pytest.raises(
        NotForStockFinn, match=r"layer '.+': it has no node for padding with anything but zeros"
    ):
        to_stock_nodes(tidy(mirrored.model).to_qonnx())
    with pytest.raises(
        NotForStockFinn, match=r"node 'depthtospace\d+': it has no conversion of DepthToSpace"
    ):
        to_stock_nodes(tidy(upscaler(16, 16).model).to_qonnx())


@pytest.mark.parametrize(
    ("cause", "layers"),
    [
        ("by different factors", lambda g: g.resize(g.max_pool(g.pixels, (1, 4), (1, 4)), (1, 4))),
        ("weights with a zero point", lambda g: g.conv(g.pixels, 1, bits=4, zero_point=True)),
        ("a scale for each channel", lambda g: g.quant_by_channel(g.conv(g.pixels, 2), 6)),
    ],
)
def test_a_form_with_no_conversion_is_named(cause, layers):
    g = Graph(16, 16)
    with pytest.raises(NotForStockFinn, match=cause):
        to_stock_nodes(tidy(g.model(layers(g)).model).to_qonnx())
