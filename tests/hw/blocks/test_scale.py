from dataclasses import replace

import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.scale import Scale
from sonoflow.hw.ops.tensor import Tensor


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


@on_the_bench(
    Case(scale(*settings))
    for settings in [
        (3, False, [1.7], 1),
        (8, False, [-1, 0.013, 31.9], 1),
        (8, True, [-1, 0, 5.21, -17.5], 2),
        (15, True, [0.37, -0.002], 2),
    ]
)
def test_each_channel_has_its_own_line(case, bench):
    op = case.op
    gains, offsets = (np.array(numbers) / 2**op.shift for numbers in (op.multipliers, op.offsets))
    bench.check(case, lambda x: np.floor(gains * x + offsets))


def test_a_width_of_broken_digits_is_refused():
    op = scale(8, False, [1.7], 1)
    assert complaints(op) == ""
    assert "WIDTH is 10" in complaints(op, WIDTH=10)
