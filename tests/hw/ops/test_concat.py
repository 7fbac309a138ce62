import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.stream.concat import Concat

INPUTS = Tensor(3, 4, 2, 4), Tensor(3, 4, 6, 6, signed=True), Tensor(3, 4, 4, 2)
FOLDINGS = list(Concat(inputs=INPUTS, output=Tensor(3, 4, 12, 6, signed=True)).foldings())


@on_the_bench(map(Case, FOLDINGS))
def test_unlike_streams_are_put_side_by_side(case, bench):
    bench.check(case, lambda *parts: np.concatenate(parts, axis=-1))


def test_one_input_and_broken_pixels_are_refused():
    assert "INPUTS is 1" in complaints(FOLDINGS[0], INPUTS=1)
    assert "not whole pixels" in complaints(FOLDINGS[-1], LANES=50)
