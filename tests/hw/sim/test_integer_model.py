"""The integer model's short cuts, which the blocks' small frames do not reach."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from support.graphs import skip_network, upscaler

from sonoflow.board.tiling import tiled
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.activation.scale import Scale
from sonoflow.hw.ops.activation.threshold import Threshold
from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.matrix.matrix import Matrix
from sonoflow.hw.sim.integer import IntegerModel

FRAME = np.random.default_rng(0).integers(256, size=(101, 300, 3), dtype=np.uint8)  # two bands, one short
WEIGHTS = np.array([[3, -2, 0], [1, 1, -4], [-1, 2, 2]])
THRESHOLDS = np.sort(np.random.default_rng(1).integers(-300, 500, (3, 255)))


def model():
    image, sums = Tensor(*FRAME.shape), Tensor(*FRAME.shape, bits=12, signed=True)
    matrix = Matrix(
        inputs=(image,), output=sums, weights=WEIGHTS.astype(np.float32), weight_bits=3, narrow=False
    )
    threshold = Threshold(inputs=(sums,), output=image, thresholds=THRESHOLDS, threshold_bits=13)
    nodes = Node(matrix, (INPUT,), ("sums",), "layer"), Node(threshold, ("sums",), ("result",), "layer")
    return IntegerModel(Graph(()).with_nodes(nodes))


def test_bands_and_tables_give_what_plain_arithmetic_gives():
    np.testing.assert_array_equal(model()(FRAME), ((FRAME @ WEIGHTS)[..., None] >= THRESHOLDS).sum(axis=-1))


def test_wide_sums_are_searched_and_scaled_in_every_band():
    sums, image = Tensor(*FRAME.shape, bits=24, signed=True), Tensor(*FRAME.shape)
    values, wide = 20_000 * FRAME.astype(int) - 1_000_000, 10_000 * THRESHOLDS  # too wide for a table
    threshold = Threshold(inputs=(sums,), output=image, thresholds=wide, threshold_bits=24)
    np.testing.assert_array_equal(threshold.compute(values), (values[..., None] >= wide).sum(axis=-1))
    one = 1 << Scale.shift_for(image)
    scale = Scale(inputs=(image,), output=sums, multipliers=(one, 2 * one, 3 * one), offsets=(0, one, 0))
    np.testing.assert_array_equal(scale.compute(FRAME), FRAME * np.array([1, 2, 3]) + [0, 1, 0])


def test_a_deep_network_holds_few_of_its_streams_at_once():
    image = Tensor(*FRAME.shape)
    same = Threshold(
        inputs=(image,), output=image, thresholds=np.tile(np.arange(1, 256), (3, 1)), threshold_bits=9
    )
    names = [INPUT, *map(str, range(100))]
    deep = IntegerModel(Graph(()).with_nodes([Node(same, (a,), (b,), "layer") for a, b in pairwise(names)]))
    tracemalloc.start()
    result, (_, peak) = deep(FRAME), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(result, FRAME) and peak < 30 * FRAME.nbytes


def test_the_strength_is_the_results_share():
    np.testing.assert_array_equal(model()(FRAME, 64), np.floor(0.75 * FRAME + 0.25 * model()(FRAME) + 0.5))


@pytest.mark.parametrize(("bits", "signed", "weight_bits"), [(7, False, 8), (8, True, 7), (8, False, 8)])
def test_the_largest_products_add_up_exactly(bits, signed, weight_bits):
    source, limit = Tensor(2, 2, 64, bits, signed), 2 ** (weight_bits - 1)
    ends = np.array([source.datatype.min(), source.datatype.max()], np.int8 if signed else np.uint8)
    values, weights = np.tile(ends[:, None], (2, 1, 64)), np.tile([-limit, limit - 1], (64, 1))
    matrix = Matrix(
        inputs=(source,),
        output=Tensor(2, 2, 2, 24, True),
        weights=weights.astype(np.float32),
        weight_bits=weight_bits,
        narrow=False,
    )
    np.testing.assert_array_equal(matrix.compute(values), values.astype(int) @ weights)


@pytest.mark.parametrize("network", [skip_network, upscaler])
def test_an_image_of_any_size_gets_the_bytes_of_the_frames_that_a_board_would_be_sent(network):
    graph = lower(network(48, 64))
    exact = IntegerModel(graph)
    for shape in [(1, 1), (5, 9), (21, 64), (47, 30), (48, 64), (49, 7), (70, 133), (6, 1300)]:
        image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
        np.testing.assert_array_equal(
            exact.on_image(image, graph.geometry), tiled(image, graph.geometry, exact)
        )
