"""Between echo power and the grey levels of a scanner's screen."""

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.tiling import Frame

Field = NDArray[np.floating]


def to_power(grey: Field, dynamic_range_db: float) -> Field:
    """Undoes the display's log compression. White is a power of one."""
    return np.exp((grey - 255) * float(dynamic_range_db * np.log(10) / 2550))


def to_grey(power: Field, dynamic_range_db: float) -> Field:
    return 255 + np.log10(np.maximum(power, 1e-20)) * float(2550 / dynamic_range_db)


def to_frame(grey: Field) -> Frame:
    return grey.round().clip(0, 255).astype(np.uint8)
