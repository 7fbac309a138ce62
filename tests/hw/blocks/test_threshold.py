from dataclasses import replace

import numpy as np
from support.block_bench import Case, on_the_bench

from sonoflow.hw.ops.tensor import Tensor
from sonoflow.hw.ops.threshold import Threshold


def threshold(source, *, bits, signed, **settings):
    """Some thresholds are always reached and some never, and many are equal."""
    low, high = int(source.datatype.min()), int(source.datatype.max())
    steps = np.random.default_rng(bits).integers(low - 8, high + 9, (source.channels, 2**bits - 1))
    return Threshold(
        inputs=(source,),
        output=replace(source, bits=bits, signed=signed),
        thresholds=np.sort(steps.clip(low, high + 1)),
        threshold_bits=source.bits + 1,
        **settings,
    )


@on_the_bench(
    Case(op)
    for op in [
        threshold(Tensor(6, 8, 1, 6), bits=8, signed=False),
        threshold(Tensor(6, 8, 3, 5, signed=True), bits=3, signed=True),
        threshold(Tensor(4, 8, 4, 14, signed=True), bits=6, signed=False, lanes=2, bram_depth=16),
        threshold(Tensor(6, 8, 2, 4), bits=2, signed=True, lanes=2),
    ]
)
def test_it_counts_the_thresholds_reached(case, bench):
    least = -(2 ** (case.op.output.bits - 1)) * case.op.output.signed
    bench.check(case, lambda x: least + (x[..., None] >= case.op.thresholds).sum(axis=-1))
