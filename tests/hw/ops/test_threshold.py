from dataclasses import replace

import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.activation.threshold import Threshold
from sonoflow.hw.ops.core.tensor import Tensor


def threshold(source, *, bits, signed, seed=0, **settings):
    """Some thresholds are always reached and some never, and many are equal."""
    low, high = int(source.datatype.min()), int(source.datatype.max())
    steps = np.random.default_rng(seed).integers(low - 8, high + 9, (source.channels, 2**bits - 1))
    return Threshold(
        inputs=(source,),
        output=replace(source, bits=bits, signed=signed),
        thresholds=np.sort(steps.clip(low, high + 1)),
        threshold_bits=source.bits + 1,
        **settings,
    )


def shared(op):
    """Its channels repeat in pairs, as the phases of a transposed convolution do."""
    return next(replace(op, thresholds=op.thresholds[[0, 1] * 3]).foldings())


def count(op, x):
    least = -(2 ** (op.output.bits - 1)) if op.output.signed else 0
    return least + (x[..., None] >= op.thresholds).sum(axis=-1)


@on_the_bench(
    Case(op)
    for op in [
        threshold(Tensor(6, 8, 1, 6), bits=8, signed=False),
        threshold(Tensor(6, 8, 3, 5, signed=True), bits=3, signed=True),
        threshold(Tensor(4, 8, 4, 14, signed=True), bits=6, signed=False, lanes=2, bram_depth=16),
        threshold(Tensor(6, 8, 2, 4), bits=2, signed=True, lanes=4),
        shared(threshold(Tensor(6, 8, 6, 7), bits=3, signed=False)),
    ]
)
def test_it_counts_the_thresholds_reached(case, bench):
    bench.check(case, lambda x: count(case.op, x))


@on_the_bench(
    Case(
        threshold(source, bits=3, signed=False, lanes=lanes),
        retrained=threshold(source, bits=3, signed=False, seed=1),
    )
    for source, lanes in [(Tensor(4, 8, 9, 6, signed=True), 3), (Tensor(6, 8, 1, 8), 1)]
)
def test_other_thresholds_can_be_loaded(case, bench):
    bench.check(case, lambda x: count(case.op, x))


def test_lanes_that_do_not_divide_the_channels_are_refused():
    op = threshold(Tensor(6, 8, 3, 5), bits=3, signed=False)
    assert "2 lanes do not divide 3" in complaints(op, LANES=2)
