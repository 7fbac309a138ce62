import numpy as np
import pytest
from onnx import helper
from qonnx.util.basic import remove_by_name
from support.graphs import Graph, gated_network, noise, skip_network
from support.strict import StrictComparison

from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.reference import qonnx_enhancer

EVERY_GREY = np.arange(256, dtype=np.uint8).reshape(16, 16)


def assert_exact(qonnx, frame=EVERY_GREY, **options):
    comparison = StrictComparison(qonnx, **options)
    assert comparison.faults(frame) == []
    assert len(np.unique(IntegerModel(comparison.lowered)(frame))) > 2
    return comparison.lowered


def ops(graph, kind):
    return [node.op for node in graph.nodes if node.op.kind == kind]


def test_all_256_input_values_match_with_nothing_left_for_the_host():
    g = Graph(16, 16)
    centred = g.node("Div", [g.node("Sub", ["image", g.constant(0.4)]), g.constant(0.31)])
    lowered = assert_exact(g.model(g.conv(g.quant(centred, 7), 1, 1)))
    assert (
        lowered.nodes[0].op.inputs
        == (lowered.nodes[-1].op.output,)
        == (Tensor(16, 16, 1, bits=8, signed=False),)
    )


def test_a_convolution_may_read_the_image_with_no_quantizer():
    g = Graph(16, 16)
    assert_exact(g.model(g.conv("image", 1)))


def test_a_colour_image_that_is_only_passed_on():
    g, frame = Graph(16, 16, channels=3), noise(16, 16, channels=3)
    np.testing.assert_array_equal(IntegerModel(lower(g.model(g.pixels, normalise=False)))(frame), frame)


def test_another_pixel_range():
    g = Graph(16, 16)
    qonnx = g.model(g.conv(g.quant("image", 8, scale=1 / 126.3), 1), normalise=False)
    expected = qonnx_enhancer(qonnx, (-1, 1))(EVERY_GREY)
    assert expected.std() > 10
    np.testing.assert_array_equal(IntegerModel(lower(qonnx, (-1, 1)))(EVERY_GREY), expected)


@pytest.mark.parametrize("bounds", [(-0.3, 0.8), (-0.3, None), (None, 0.8)])
def test_clip_on_rising_and_falling_channels(bounds):
    g = Graph(16, 16)
    normalised = g.batch_norm(g.conv(g.pixels, 2), gains=[1, -1])
    clipped = g.node("Clip", [normalised, *("" if bound is None else g.constant(bound) for bound in bounds)])
    assert_exact(g.model(g.conv(g.quant(clipped, 6, scale=0.061), 1)))


def test_a_bound_for_each_channel_and_a_negation():
    g = Graph(16, 16)
    x = g.node("Max", [g.constant([[[-0.3]], [[0.1]]]), g.node("Neg", [g.batch_norm(g.conv(g.pixels, 2))])])
    assert_exact(g.model(g.node("Min", [x, g.constant(0.9)])))


def test_a_convolution_may_read_the_relu_of_a_quantizer():
    g = Graph(16, 16)
    assert_exact(g.model(g.conv(g.relu(g.quant(g.batch_norm(g.conv(g.pixels, 2)), 6)), 1)))


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (4, 1), (3, 2), (1, 2)])
def test_padding_by_name(mode, kernel, stride):
    g = Graph(16, 16)
    qonnx = g.model(g.conv_transpose(g.activation(g.conv(g.pixels, 2, kernel, stride)), 1))
    for node in qonnx.graph.node:
        if node.op_type in ("Conv", "ConvTranspose"):
            remove_by_name(node.attribute, "pads")
            node.attribute.append(helper.make_attribute("auto_pad", mode))
    assert_exact(qonnx)


def test_zero_padding_before_a_convolution_is_the_line_buffers_own():
    g = Graph(16, 16)
    lowered = assert_exact(g.model(g.conv(g.pad(g.pixels, [2, 0, 0, 1]), 1, pads=[0, 1, 0, 0])))
    assert [op.shape.pads for op in ops(lowered, "lines")] == [(2, 1, 0, 1)]


def test_zero_padding_between_an_activation_and_its_quantizer():
    g = Graph(16, 16)
    padded = g.pad(g.relu(g.batch_norm(g.conv(g.pixels, 2))), [1, 1, 1, 1])
    assert_exact(g.model(g.conv(g.quant(padded, 6, signed=False), 1, pads=[0] * 4)))


def test_dead_saturated_and_negatively_scaled_channels():
    g = Graph(16, 16)
    normalised = g.batch_norm(g.conv(g.pixels, 6), gains=[0, 1e-9, 1e5, -1e5, -1, 1])
    shifted = g.node("Add", [normalised, g.constant(np.reshape([-9, 900, 0, 0, 0, 0], (6, 1, 1)))])
    lowered = assert_exact(g.model(g.conv(g.quant(g.relu(shifted), 6, signed=False, scale=0.04), 1)))
    assert not ops(lowered, "scale")  # the signs went into the weights
    for op in ops(lowered, "threshold"):
        limit = 1 << (op.threshold_bits - op.inputs[0].signed)
        assert -limit <= op.thresholds.min() and op.thresholds.max() < limit


def test_sums_that_are_also_read_as_they_are_keep_their_signs():
    g = Graph(16, 16)
    sums = g.conv(g.pixels, 2)
    falling, rising = g.quant(g.batch_norm(sums, gains=[-1, 1]), 6), g.quant(sums, 6)
    assert_exact(g.model(g.add(falling, rising)))


def test_a_silu_of_a_tensor_that_another_reader_has_put_in_shape():
    g = Graph(16, 16)
    x = g.resize(g.conv(g.pixels, 1))
    pooled = g.max_pool(x, 3, 1, 1)
    assert_exact(g.model(g.concat(pooled, g.mul(x, g.node("Sigmoid", [x])))))


def test_a_prelu_needs_a_table_only_if_a_slope_is_negative():
    def tables(slopes):
        g = Graph(16, 16)
        x = g.prelu(g.batch_norm(g.conv(g.pixels, 3), gains=[1, -1, -1]), slopes)
        return len(ops(assert_exact(g.model(g.conv(g.quant(x, 8), 1))), "table"))

    assert (tables([0.2, 0, 1.5]), tables([-0.4, 0.1, -1.5])) == (0, 1)


@pytest.mark.parametrize("kernel", [2, 3, 4])
def test_transposed_convolution_with_unequal_channels_and_a_scale_for_each(kernel):
    g = Graph(16, 16)
    up = g.conv_transpose(g.activation(g.conv(g.pixels, 5, stride=2)), 3, kernel, per_channel=True)
    assert_exact(g.model(g.conv(g.activation(up), 1)))


def test_a_transposed_convolution_multiplies_no_inserted_zero():
    lowered = lower(skip_network(48, 64))
    last = ops(lowered, "matrix")[-1]
    assert (last.weights.shape, last.output.height, last.output.width) == ((2 * 2 * 6, 4), 25, 33)
    assert lowered.useful_macs == 24 * 32 * (9 * 3 + 9 * 3 * 3 + 16 * 6)


def test_a_depthwise_layer_holds_only_its_own_weights_and_takes_no_dsp():
    g = Graph(16, 16, channels=4)
    lowered = assert_exact(g.model(g.conv(g.pixels, 4, groups=4)), noise(16, 16, channels=4))
    (depthwise,) = ops(lowered, "depthwise")
    assert depthwise.weights.size == 9 * 4
    assert not any(folding.cost("zynq7").dsp for node in lowered.nodes for folding in node.op.foldings())


@pytest.mark.parametrize("join", ["concat", "add"])
@pytest.mark.parametrize("shared_scale", [True, False])
def test_joins_of_unlike_branches(join, shared_scale):
    g = Graph(16, 16)
    unsigned = g.activation(g.conv(g.pixels, 3), 4, scale=0.2)
    signed = g.quant(g.batch_norm(g.conv(unsigned, 3)), 7, scale=0.2 if shared_scale else 0.0313)
    joined = getattr(g, join)(unsigned, signed)
    assert_exact(g.model(g.conv(joined if shared_scale else g.quant(joined, 6), 1)))


def test_the_gate_becomes_one_block():
    lowered = assert_exact(gated_network(16, 16), noise(16, 16))
    assert [node.op.kind for node in lowered.nodes[-3:]] == ["threshold", "depthtospace", "gate"]


@pytest.mark.parametrize("change", ["scale", "order"])
def test_what_only_looks_like_the_gate_is_computed_as_it_is_written(change):
    g = Graph(16, 16)
    levels = g.quant(
        g.spread(g.conv(g.pixels, 2)), 8, signed=False, scale=1 / (200 if change == "scale" else 255)
    )
    estimate, gate = g.split(levels, 1, 1)[:: -1 if change == "order" else 1]
    difference = g.node("Sub", [g.pixels, estimate])
    difference = g.quant(difference, 8) if change == "scale" else difference
    lowered = assert_exact(g.model(g.add(estimate, g.mul(gate, difference)), normalise=False))
    assert not ops(lowered, "gate")


def test_the_first_of_equal_classes_wins():
    g = Graph(16, 16)
    scores = g.quant(g.batch_norm(g.conv(g.pixels, 5)), 2)
    qonnx = g.model(g.node("ArgMax", [scores], axis=1), normalise=False)
    lowered = assert_exact(qonnx)
    assert (lowered.geometry.classes, lowered.geometry.channels_out) == (5, 1)
    np.testing.assert_array_equal(IntegerModel(lowered)(EVERY_GREY), qonnx_enhancer(qonnx)(EVERY_GREY))
