import numpy as np
import pytest
from onnx import helper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.util.basic import remove_by_name
from support.cores import design_for
from support.graphs import Graph, noise, skip_network

from sonoflow.board.tiling import Geometry, tiled
from sonoflow.hw.emit.stitch import geometry_of
from sonoflow.hw.lowering.curve import Curve, find_thresholds
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops import graph
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.reference import qonnx_enhancer

EVERY_GREY = np.arange(256, dtype=np.uint8).reshape(16, 16)


def assert_exact(qonnx, frame=EVERY_GREY, **options):
    expected = qonnx_enhancer(qonnx, options.get("pixel_range", (0, 1)))(frame)
    lowered = lower(qonnx, **options)
    assert len(np.unique(expected)) > 3
    np.testing.assert_array_equal(IntegerModel(lowered)(frame), expected)
    return lowered


def op_types(model):
    return [node.op_type for node in model.graph.node]


def test_all_256_input_values_match_with_nothing_left_for_the_host():
    g = Graph(16, 16)
    centred = g.node("Div", [g.node("Sub", ["image", g.constant(0.4)]), g.constant(0.31)])
    lowered = assert_exact(g.model(g.conv(g.quant(centred, 7), 1, 1)))
    ends = lowered.graph.input[0].name, lowered.graph.output[0].name
    assert [lowered.get_tensor_datatype(name).name for name in ends] == ["UINT8", "UINT8"]
    assert all(graph.attributes(node)["backend"] == "fpgadataflow" for node in lowered.graph.node)


def test_a_convolution_may_read_the_image_with_no_quantizer():
    g = Graph(16, 16)
    assert_exact(g.model(g.conv("image", 1)))


def test_another_pixel_range():
    g = Graph(16, 16)
    assert_exact(
        g.model(g.conv(g.quant("image", 8, scale=1 / 126.3), 1), normalise=False), pixel_range=(-1, 1)
    )


@pytest.mark.parametrize("slope", [0, 0.01, 0.125, 0.2])
def test_leaky_relu_thresholds_are_exact_over_the_whole_accumulator(slope):
    gains, offsets = np.array([0.013, 0.0007, 0.9, 0]), np.array([-3.1, 0.4, 17.3, 1.7])
    sums = np.arange(-30_000, 30_001)
    curve = Curve.line(gains, offsets, 4).leaky(slope)

    def level_of(integers):
        return np.round(curve(integers) / 0.37).clip(-32, 31)

    thresholds = find_thresholds(level_of, np.arange(-31, 32), channels=4, low=-30_000, high=30_000)
    for gain, offset, row in zip(gains, offsets, thresholds, strict=True):
        reals = gain * sums + offset
        expected = np.round(np.maximum(reals, slope * reals) / 0.37).clip(-32, 31)
        np.testing.assert_array_equal((sums[:, None] >= row).sum(axis=1) - 32, expected)


@pytest.mark.parametrize("slope", [0, 0.01, 0.125, 0.2])
def test_leaky_relu_in_a_graph(slope):
    g = Graph(16, 16)
    assert_exact(g.model(g.conv(g.quant(g.relu(g.batch_norm(g.conv(g.pixels, 4)), slope), 6), 1)))


@pytest.mark.parametrize("bounds", [(-0.3, 0.8), (-0.3, None), (None, 0.8)])
def test_clip_on_rising_and_falling_channels(bounds):
    g = Graph(16, 16)
    normalised = g.batch_norm(g.conv(g.pixels, 2), gains=[1, -1])
    clipped = g.node("Clip", [normalised, *("" if bound is None else g.constant(bound) for bound in bounds)])
    assert_exact(g.model(g.conv(g.quant(clipped, 6, scale=0.061), 1)))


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


def test_dead_saturated_and_negatively_scaled_channels():
    g = Graph(16, 16)
    normalised = g.batch_norm(g.conv(g.pixels, 6), gains=[0, 1e-9, 1e5, -1e5, -1, 1])
    shifted = g.node("Add", [normalised, g.constant(np.reshape([-9, 900, 0, 0, 0, 0], (6, 1, 1)))])
    lowered = assert_exact(g.model(g.conv(g.quant(g.relu(shifted), 6, signed=False, scale=0.04), 1)))
    assert "Scale" not in op_types(lowered)  # the signs went into the weights
    for node in lowered.get_nodes_by_op_type(graph.THRESHOLD):
        thresholds, datatype = (
            lowered.get_initializer(node.input[1]),
            lowered.get_tensor_datatype(node.input[1]),
        )
        assert datatype.min() <= thresholds.min() and thresholds.max() <= datatype.max()


@pytest.mark.parametrize("kernel", [2, 4])
@pytest.mark.parametrize("insert_zeros", [False, True])
def test_transposed_convolution_with_unequal_channels_and_a_scale_for_each(kernel, insert_zeros):
    g = Graph(16, 16)
    up = g.conv_transpose(g.activation(g.conv(g.pixels, 5, stride=2)), 3, kernel, per_channel=True)
    assert_exact(g.model(g.conv(g.activation(up), 1)), insert_zeros=insert_zeros)


def test_a_transposed_convolution_multiplies_no_inserted_zero():
    lowered = lower(skip_network(48, 64))
    last = graph.attributes(lowered.get_nodes_by_op_type(graph.MATRIX)[-1])
    assert (last["MW"], last["MH"], last["numInputVectors"]) == (2 * 2 * 6, 4, [1, 25, 33])
    assert graph.total_useful_macs(lowered) == 24 * 32 * (9 * 3 + 9 * 3 * 3 + 16 * 6)


@pytest.mark.parametrize("join", ["concat", "add"])
@pytest.mark.parametrize("shared_scale", [True, False])
def test_joins_of_unlike_branches(join, shared_scale):
    g = Graph(16, 16)
    unsigned = g.activation(g.conv(g.pixels, 3), 4, scale=0.2)
    signed = g.quant(g.batch_norm(g.conv(unsigned, 3)), 7, scale=0.2 if shared_scale else 0.0313)
    joined = getattr(g, join)(unsigned, signed)
    assert_exact(g.model(g.conv(joined if shared_scale else g.quant(joined, 6), 1)))


def test_finn_itself_executes_the_finished_graph():
    qonnx, frame = skip_network(16, 40), noise(16, 40)
    model = design_for(qonnx, 3000).model
    (result,) = execute_onnx(model, {"pixels": frame[None, ..., None].astype(np.float32)}).values()
    np.testing.assert_array_equal(result[0, ..., 0], qonnx_enhancer(qonnx)(frame))


def test_tiled_equals_whole_with_the_halo_that_the_compiler_finds():
    lowered, image = lower(skip_network(24, 32)), noise(70, 90)
    exact, geometry = IntegerModel(lowered), geometry_of(lowered)
    np.testing.assert_array_equal(tiled(image, geometry, exact), exact(image))
    too_short = Geometry(32, 24, 1, geometry.alignment, geometry.halo - 2)
    assert (tiled(image, too_short, exact) != exact(image)).any()
