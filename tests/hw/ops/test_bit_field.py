from support.block_bench import Case, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.stream.bit_field import BitField


@on_the_bench(
    Case(BitField(inputs=(Tensor(2, 32, 1, 13),), output=Tensor(2, 32, 1, bits), low=low, lanes=lanes))
    for low, bits, lanes in [(5, 8, 1), (0, 5, 4), (0, 1, 2)]
)
def test_it_picks_some_bits_of_each_value(case, bench):
    bench.check(case, lambda x: x // 2**case.op.low % 2**case.op.output.bits)
