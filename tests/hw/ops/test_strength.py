from dataclasses import replace

import numpy as np
from support.block_bench import Case, complaints, on_the_bench, resizing

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.elementwise.strength import Strength


def knob(image, lanes):
    return Strength(inputs=(image, image), output=image, lanes=lanes)


@on_the_bench(
    [
        Case(knob(Tensor(8, 32, 1), 1), settings={"strength": (0, 256, 128, 255)}),
        Case(knob(Tensor(8, 16, 3), 6), settings={"strength": (1, 77, 0, 201)}),
        Case(knob(Tensor(1, 2, 1), 2), settings={"strength": (256, 0, 31, 164)}),
        resizing(
            knob(Tensor(4, 8, 1), 2),
            (1, 2),
            [(3, 3), (0, 0), (3, 3), (1, 2)],
            settings={"strength": (9, 200, 77, 128)},
        ),
    ]
)
def test_each_frame_is_mixed_at_its_own_strength(case, bench):
    bench.check(
        case, lambda image, result, strength: np.floor(image + (result - image) * strength / 256 + 0.5)
    )


@on_the_bench(
    Case(
        Strength(
            inputs=(image, image, replace(image, bits=bits - 8 + mask)),
            output=replace(image, bits=bits),
            lanes=2,
        ),
        settings={"strength": (0, 256, 128, 31)},
    )
    for image in [Tensor(4, 16, 1)]
    for bits, mask in [(12, 1), (16, 1), (9, 0), (8, 1)]
)
def test_low_bits_go_under_the_result_and_a_masked_pixel_stays(case, bench):
    below = 2 ** (case.op.output.bits - 8)
    masks = 2 ** case.op.inputs[2].bits // below

    def mixed(image, result, unseen, strength):
        low, masked = np.divmod(unseen, masks)
        return np.floor(image + (result - image) * strength * (1 - masked) / 256 + 0.5) * below + low

    bench.check(case, mixed)


def test_an_empty_frame_is_refused():
    assert "0 beats" in complaints(knob(Tensor(4, 4, 1), 1), COLUMNS=0)
