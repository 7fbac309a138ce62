import torch
from support.block_bench import Case, complaints, on_the_bench, resizing

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.window.border import Border


def border(size, pads, reflect, lanes=1):
    (height, width, channels), (top, left, bottom, right) = size, pads
    output = Tensor(top + height + bottom, left + width + right, channels, 6)
    return Border(inputs=(Tensor(*size, 6),), output=output, pads=pads, reflect=reflect, lanes=lanes)


FIXED = [
    Case(border(size, pads, reflect, lanes))
    for reflect in (False, True)
    for size, pads, lanes in [
        ((9, 8, 1), (1, 1, 1, 1), 1),
        ((7, 5, 6), (2, 0, 0, 3), 2),
        ((12, 4, 2), (0, 2, 3, 0), 2),
        ((4, 4, 2), (3, 3, 3, 3), 1),
    ]
]
RESIZING = [
    resizing(border(size, pads, reflect), steps, spare_steps)
    for reflect in (False, True)
    for size, pads, steps, spare_steps in [
        ((6, 8, 3), (1, 1, 1, 1), (1, 1), [(4, 6), (0, 0), (1, 3), (4, 0)]),
        ((9, 10, 1), (2, 0, 1, 3), (3, 2), [(0, 0), (2, 3), (1, 0), (0, 2)]),
    ]
]


@on_the_bench(FIXED + RESIZING)
def test_the_border_is_pytorchs(case, bench):
    (top, left, bottom, right), mode = case.op.pads, "reflect" if case.op.reflect else "replicate"

    def padded(x):
        planes = torch.tensor(x).permute(2, 0, 1)
        return torch.nn.functional.pad(planes, (left, right, top, bottom), mode).permute(1, 2, 0).numpy()

    bench.check(case, padded)


def test_a_mirror_wider_than_the_frame_or_the_ring_is_refused():
    op = border((4, 4, 1), (3, 3, 3, 3), True)
    assert "too small to mirror" in complaints(op, LEFT=4)
    assert "3 SLOTS" in complaints(op, SLOTS=3)
