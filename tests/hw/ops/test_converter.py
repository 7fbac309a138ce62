from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.stream.converter import Converter

TENSOR = Tensor(4, 8, 6, bits=5, signed=True)
DEEP = Tensor(2, 2, 300, bits=2, signed=False)


@on_the_bench(
    Case(Converter(inputs=(TENSOR,), output=TENSOR, lanes=before, lanes_out=after), scheduled=False)
    for before, after in [(1, 2), (2, 1), (2, 6), (6, 2), (1, 24), (24, 3)]
)
def test_values_keep_their_order(case, bench):
    bench.check(case, lambda x: x)


@on_the_bench(
    Case(Converter(inputs=(DEEP,), output=DEEP, lanes=before, lanes_out=after), scheduled=False)
    for before, after in [(300, 1), (1, 300)]
)
def test_a_ratio_may_be_in_the_hundreds(case, bench):
    bench.check(case, lambda x: x)


def test_a_broken_ratio_is_refused():
    assert "Neither 10 nor 15" in complaints(Converter(inputs=(TENSOR,), output=TENSOR, lanes=2, lanes_out=3))
