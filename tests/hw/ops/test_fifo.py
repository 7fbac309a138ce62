from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.stream.fifo import Fifo

TENSOR = Tensor(8, 12, 6, bits=7)


@on_the_bench(
    Case(Fifo(inputs=(TENSOR,), output=TENSOR, lanes=lanes, depth=depth))
    for lanes, depth in [(1, 33), (3, 34), (2, 65), (2, 300), (1, 600)]
)
def test_beats_leave_in_order_and_as_many_can_wait_as_it_says(case, bench):
    bench.check(case, lambda x: x)
    assert bench.most_held(case) >= case.op.depth


def test_a_depth_of_one_is_refused():
    assert "DEPTH is 1" in complaints(Fifo(inputs=(TENSOR,), output=TENSOR, depth=33), DEPTH=1)
