import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.stream.shuffle import Shuffle


def shuffles(*order):
    return Shuffle(inputs=(Tensor(3, 6, 3, 5),), output=Tensor(3, 6, len(order), 5), order=order).foldings()


@on_the_bench(Case(op) for order in [(2, 0, 1), (1,), (0, 2, 2, 0)] for op in shuffles(*order))
def test_channels_are_moved_dropped_and_repeated(case, bench):
    bench.check(case, lambda x: np.dstack([x[..., channel] for channel in case.op.order]))


def test_a_lane_that_is_not_there_is_refused():
    assert "names lane 2 of 2" in complaints(next(shuffles(2, 0)), INPUT_LANES=2)
