import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.elementwise.gate import Gate

IMAGE = Tensor(16, 32, 1)
GATE = Gate(inputs=(IMAGE, Tensor(16, 32, 2)), output=IMAGE)


def mix(image, levels):
    estimate, gate = np.split(levels, 2, axis=-1)
    return np.round(estimate + (image - estimate) * gate / 255)


@on_the_bench(Case(op) for op in GATE.foldings() if op.lanes in (1, 4))
def test_the_gate_lets_its_share_of_the_image_through(case, bench):
    bench.check(case, mix)


def test_no_lanes_are_refused():
    assert "LANES" in complaints(GATE, LANES=0)
