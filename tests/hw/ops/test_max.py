import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.window.max import Max


def largest(taps, channels, signed, lanes):
    source, output = (Tensor(2, 4, count, 5, signed) for count in (taps * channels, channels))
    return Max(inputs=(source,), output=output, lanes=lanes)


@on_the_bench(Case(largest(*settings)) for settings in [(4, 1, False, 1), (4, 6, True, 2), (9, 3, True, 3)])
def test_each_channel_gets_its_largest_tap(case, bench):
    taps = case.op.inputs[0].channels // case.op.output.channels
    bench.check(case, lambda x: np.maximum.reduce(np.split(x, taps, axis=-1)))


def test_no_taps_are_refused():
    assert "must be positive" in complaints(largest(4, 1, False, 1), TAPS=0)
