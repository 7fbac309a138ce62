import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.window.repeat import Repeat


def repeat(channels, times):
    return Repeat(inputs=(Tensor(3, 2, channels, 5),), output=Tensor(3, 2, times * channels, 5))


@on_the_bench(Case(op) for sizes in [(1, 9), (3, 2)] for op in repeat(*sizes).foldings())
def test_each_pixel_comes_several_times(case, bench):
    times = case.op.output.channels // case.op.inputs[0].channels
    bench.check(case, lambda x: np.concatenate([x] * times, axis=-1))


def test_one_copy_is_refused():
    assert "TIMES is 1" in complaints(repeat(3, 2), TIMES=1)
