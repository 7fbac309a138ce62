import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.activation.table import Table
from sonoflow.hw.ops.core.tensor import Tensor

ENTRIES = np.random.default_rng(0).integers(-64, 64, (6, 32))
TABLE = Table(inputs=(Tensor(3, 6, 6, 5),), output=Tensor(3, 6, 6, 7, signed=True), entries=ENTRIES)


@on_the_bench(Case(op) for op in TABLE.foldings() if op.style == "block")
def test_each_channel_has_its_own_table(case, bench):
    bench.check(case, lambda x: np.dstack([table[x[..., channel]] for channel, table in enumerate(ENTRIES)]))


def test_an_accumulator_is_no_index():
    assert "WIDTH is 13" in complaints(TABLE, WIDTH=13)
