from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.elementwise.add import Add

ADD = Add(
    inputs=(Tensor(3, 4, 2, 6), Tensor(3, 4, 2, 4, signed=True)), output=Tensor(3, 4, 2, 8, signed=True)
)


@on_the_bench(map(Case, ADD.foldings()))
def test_a_signed_and_an_unsigned_stream_are_added(case, bench):
    bench.check(case, lambda a, b: a + b)


def test_no_lanes_are_refused():
    assert "must be positive" in complaints(ADD, LANES=0)
