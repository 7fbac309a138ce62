"""Strength: how much of the network's result is mixed into its input. The core does the same sum."""

import numpy as np

from sonoflow.board.errors import UsageError
from sonoflow.board.tiling import Frame

FULL = 256  # the STRENGTH register's value for the network's result alone. 0 is an exact bypass.


def to_register(strength: float) -> int:
    """The nearest value of the STRENGTH register to a strength of 0 to 1."""
    if not 0 <= strength <= 1:
        raise UsageError(f"The strength must be 0 to 1, not {strength:g}.")
    return round(float(strength) * FULL)


def blend(image: Frame, result: Frame, s: int) -> Frame:
    """What the core gives with `s` in its STRENGTH register."""
    mixed = image.astype(np.int32) * (FULL - s) + result.astype(np.int32) * s
    return ((mixed + FULL // 2) // FULL).astype(np.uint8)
