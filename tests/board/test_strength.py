import numpy as np
import pytest

from sonoflow.board.errors import UsageError
from sonoflow.board.strength import blend, to_register
from sonoflow.board.tiling import Geometry

IMAGE, RESULT = np.indices((256, 256), np.uint8)


def test_the_ends_are_exact():
    np.testing.assert_array_equal(blend(IMAGE, RESULT, to_register(0)), IMAGE)
    np.testing.assert_array_equal(blend(IMAGE, RESULT, to_register(1)), RESULT)


@pytest.mark.parametrize("s", [1, 77, 128, 255])
def test_between_them_the_mix_is_rounded_half_up(s):
    mix = IMAGE + (RESULT.astype(float) - IMAGE) * s / 256
    np.testing.assert_array_equal(blend(IMAGE, RESULT, s), np.floor(mix + 0.5))


def test_a_strength_takes_the_nearest_step():
    assert [to_register(strength) for strength in (0.001, 0.3, 0.5, 0.999)] == [0, 77, 128, 256]


@pytest.mark.parametrize("strength", [-0.1, 1.01, 50, float("nan")])
def test_a_strength_outside_0_to_1_is_refused(strength):
    with pytest.raises(UsageError, match="must be 0 to 1"):
        to_register(strength)


@pytest.mark.parametrize(
    ("scale", "channels", "classes", "blends"),
    [
        (1, (1, 1), 0, True),
        (1, (3, 3), 0, True),
        (2, (1, 1), 0, False),
        (1, (3, 1), 0, False),
        (1, (1, 1), 3, False),
    ],
)
def test_only_an_output_like_its_input_has_a_strength(scale, channels, classes, blends):
    assert Geometry(8, 8, scale, 1, 0, *channels, classes).blends == blends
