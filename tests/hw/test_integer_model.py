"""The integer model's short cuts, which the blocks' small frames do not reach."""

import numpy as np

from sonoflow.hw.ops.graph import INPUT, Graph, Node
from sonoflow.hw.ops.matrix import Matrix
from sonoflow.hw.ops.tensor import Tensor
from sonoflow.hw.ops.threshold import Threshold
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


def test_the_strength_is_the_results_share():
    np.testing.assert_array_equal(model()(FRAME, 64), np.floor(0.75 * FRAME + 0.25 * model()(FRAME) + 0.5))
