import numpy as np
import pytest

from sonoflow.hw.lowering.curve import Curve
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.rules.activations import below_zero, leaky_relu
from sonoflow.hw.lowering.staircase import find_steps, find_thresholds

SUMS = np.arange(-40_000, 40_001)
QUANTIZER = Quantizer.rounding(0.375, -32, 31)
LINES = [(0.013, -3.1), (0.0007, 0.4), (0.9, 17.3), (0, 1.7)]


def curve_and_levels(gain, offset, slope):
    reals = gain * SUMS + offset
    activations = np.where(reals < 0, slope * reals, reals).astype(np.float32)
    return Curve.line(gain, offset, 1).bent([below_zero(leaky_relu, slope)]), np.round(
        activations / 0.375
    ).clip(-32, 31)


@pytest.mark.parametrize("slope", [0, 0.01, 0.125, 0.2])
def test_thresholds_are_exact_over_the_whole_accumulator(slope):
    for gain, offset in LINES:
        curve, expected = curve_and_levels(gain, offset, slope)
        (thresholds,) = find_thresholds(curve, QUANTIZER, np.arange(-31, 32), -40_000, 40_000)
        np.testing.assert_array_equal(np.searchsorted(thresholds, SUMS, side="right") - 32, expected)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("slope", [0.2, -0.3])
def test_every_step_is_found_whether_the_curve_rises_falls_or_turns(sign, slope):
    for gain, offset in LINES:
        curve, expected = curve_and_levels(sign * gain, offset, slope)
        np.testing.assert_array_equal(
            find_steps(curve, QUANTIZER, -40_000, 40_000), SUMS[1:][np.diff(expected) != 0]
        )
