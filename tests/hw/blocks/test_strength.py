import numpy as np
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.elementwise.strength import Strength


def knob(image, lanes):
    return Strength(inputs=(image, image), output=image, lanes=lanes)


@on_the_bench(
    [
        Case(knob(Tensor(8, 32, 1), 1), settings={"strength": (0, 256, 128, 255)}),
        Case(knob(Tensor(8, 16, 3), 6), settings={"strength": (1, 77, 0, 201)}),
        Case(knob(Tensor(1, 2, 1), 2), settings={"strength": (256, 0, 31, 164)}),
    ]
)
def test_each_frame_is_mixed_at_its_own_strength(case, bench):
    bench.check(
        case, lambda image, result, strength: np.floor(image + (result - image) * strength / 256 + 0.5)
    )


def test_an_empty_frame_is_refused():
    assert "0 beats" in complaints(knob(Tensor(4, 4, 1), 1), BEATS=0)
