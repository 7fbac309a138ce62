from dataclasses import replace

import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.matrix.depthwise import Depthwise


def depthwise(shape, bits, signed, weight_bits, **folding):
    """`shape` is (filter, tap, channel)."""
    limit = 1 << (weight_bits - 1)
    weights = np.random.default_rng(0).integers(-limit, limit, shape)
    weights.flat[:2] = -limit, limit - 1
    output = Tensor(2, 4, shape[0] * shape[2], bits + weight_bits + 4, signed=True)
    source = Tensor(2, 4, weights.size, bits, signed)
    return Depthwise(inputs=(source,), output=output, weights=weights, weight_bits=weight_bits, **folding)


def weighed_by(weights):
    return lambda x: (x.reshape(2, 4, *weights.shape) * weights).sum(axis=3).reshape(2, 4, -1)


@on_the_bench(
    Case(op)
    for op in [
        depthwise((1, 9, 3), 8, False, 8),
        depthwise((2, 4, 6), 6, True, 5, lanes=2, style="block"),
        depthwise((1, 9, 2), 4, False, 2, lanes=2, simd=3),
        depthwise((3, 5, 1), 12, True, 7, simd=5),
    ]
)
def test_each_channel_weighs_its_own_taps(case, bench):
    bench.check(case, weighed_by(case.op.weights))


BUILT = depthwise((2, 3, 4), 6, False, 5, lanes=2)


@on_the_bench([Case(BUILT, retrained=replace(BUILT, weights=BUILT.weights[::-1]))])
def test_its_weights_can_be_loaded(case, bench):
    bench.check(case, weighed_by(BUILT.weights))


def test_taps_that_do_not_fill_their_beats_are_refused():
    op = depthwise((1, 9, 2), 4, False, 2)
    assert "does not divide 9 taps" in complaints(replace(op, lanes=2), SIMD=2)
    assert "need all the channels" in complaints(op, SIMD=3)
