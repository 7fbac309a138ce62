from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.stream.fork import Fork

TENSOR = Tensor(5, 8, 4, bits=5, signed=True)


@on_the_bench(Case(op) for op in Fork(inputs=(TENSOR,), output=TENSOR).foldings() if op.lanes in (1, 4, 8))
def test_every_output_carries_every_beat(case, bench):
    bench.check(case, lambda x: x)


def test_one_output_is_refused():
    assert "OUTPUTS is 1" in complaints(Fork(inputs=(TENSOR,), output=TENSOR), OUTPUTS=1)
