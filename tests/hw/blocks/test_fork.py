from support.block_bench import Case, on_the_bench

from sonoflow.hw.ops.fork import Fork
from sonoflow.hw.ops.tensor import Tensor

TENSOR = Tensor(5, 8, 4, bits=5, signed=True)


@on_the_bench(Case(op) for op in Fork(inputs=(TENSOR,), output=TENSOR).foldings())
def test_every_output_carries_every_beat(case, bench):
    bench.check(case, lambda x: x)
