from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.converter import Converter
from sonoflow.hw.ops.tensor import Tensor

TENSOR = Tensor(4, 8, 6, bits=5, signed=True)


@on_the_bench(
    Case(Converter(inputs=(TENSOR,), output=TENSOR, lanes=before, lanes_out=after), scheduled=False)
    for before, after in [(1, 2), (2, 1), (2, 6), (6, 2), (1, 24), (24, 3)]
)
def test_values_keep_their_order(case, bench):
    bench.check(case, lambda x: x)


def test_a_broken_ratio_is_refused():
    assert "Neither 10 nor 15" in complaints(Converter(inputs=(TENSOR,), output=TENSOR, lanes=2, lanes_out=3))
