"""A curve and its quantizer make a staircase over the integers. This finds exactly where its steps are."""

import numpy as np

from sonoflow.hw.lowering.curve import FALLING, TURNING, Curve, Integers
from sonoflow.hw.lowering.quantizer import Quantizer

SCANNED_AT_ONCE = 1 << 15  # few enough to stay in the cache


def find_thresholds(curve: Curve, quantizer: Quantizer, levels: Integers, low: int, high: int) -> Integers:
    """For each channel and level, the least integer in [low, high] that reaches it, or else high + 1.

    The curve must never fall. Bisection, unlike inverting the curve, is exact for flat and steep parts.
    """
    below = np.full((len(curve.gain), len(levels)), low - 1)
    reaches = np.full_like(below, high + 1)
    for _ in range((high - low + 2).bit_length()):
        middle = (below + reaches + 1) // 2
        reached = (quantizer.levels(curve(middle)) >= levels) | (middle == reaches)
        below, reaches = np.where(reached, below, middle), np.where(reached, middle, reaches)
    return reaches


def find_steps(channel: Curve, quantizer: Quantizer, low: int, high: int) -> Integers:
    """The integers in (low, high] whose level is not that of the one before, for any curve of one channel."""
    (direction,) = channel.directions
    if direction == TURNING:  # only trying every integer is sure to find every step
        steps = []
        for start in range(low, high, SCANNED_AT_ONCE):
            integers = np.arange(start, min(start + SCANNED_AT_ONCE, high) + 1)
            steps.append(integers[1:][np.diff(quantizer.levels(channel(integers))[0]) != 0])
        return np.concatenate(steps)
    levels = np.arange(quantizer.low + 1, quantizer.high + 1)
    if direction == FALLING:
        mirrored = channel.with_line(-channel.gain, channel.offset)
        found = 1 - find_thresholds(mirrored, quantizer, levels, -high, -low)
    else:
        found = find_thresholds(channel, quantizer, levels, low, high)
    return np.unique(found[(low < found) & (found <= high)])
