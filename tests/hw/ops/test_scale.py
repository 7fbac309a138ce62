from dataclasses import replace

import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.activation.scale import Scale
from sonoflow.hw.ops.core.tensor import Tensor


def scale(bits, signed, gains, lanes):
    source = Tensor(4, 8, len(gains), bits, signed)
    one = 1 << Scale.shift_for(source)
    offsets = np.linspace(-9.3, 20.6, len(gains))
    return Scale(
        inputs=(source,),
        output=replace(source, bits=bits + 7, signed=True),
        multipliers=tuple(round(gain * one) for gain in gains),
        offsets=tuple(round(offset * one) for offset in offsets),
        lanes=lanes,
    )


def line(op, x):
    gains, offsets = (np.array(numbers) / 2**op.shift for numbers in (op.multipliers, op.offsets))
    return np.floor(gains * x + offsets)


@on_the_bench(
    Case(scale(*settings))
    for settings in [
        (3, False, [1.7], 1),
        (8, False, [-1, 0.013, 31.9], 1),
        (8, True, [-1, 0, 5.21, -17.5], 2),
        (6, False, [0.7, -2.2], 8),
        (15, True, [0.37, -0.002], 2),
    ]
)
def test_each_channel_has_its_own_line(case, bench):
    bench.check(case, lambda x: line(case.op, x))


@on_the_bench(
    Case(scale(8, True, gains, lanes), retrained=scale(8, True, [-30.5 / gain for gain in gains], lanes))
    for gains, lanes in [([1, -3.3, 40], 1), ([2.5, -1], 4)]
)
def test_other_lines_can_be_loaded(case, bench):
    bench.check(case, lambda x: line(case.op, x))


def test_a_width_of_broken_digits_is_refused():
    op = scale(8, False, [1.7], 1)
    assert complaints(op) == ""
    assert "WIDTH is 10" in complaints(op, WIDTH=10)
