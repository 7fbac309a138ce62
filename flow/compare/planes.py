"""Packs 8-bit pixels for the page, without loss. page/pixels.js unpacks them.

PNG would take over twice as long to write. A page can also read a PNG only through a canvas, which some
browsers manage the colours of, or add noise to.
"""

import base64
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.tiling import Frame


@dataclass(frozen=True)
class Plane:
    width: int
    height: int
    channels: int  # 1 or 3
    is_relative: bool  # whether it holds the change from the input's grey
    data: str  # each byte's step from the one before, deflated, in base 64


def pack(pixels: Frame, input_grey: Frame | None = None) -> Plane:
    """Colour is stored as green, then red less green, then blue less green. All sums wrap at 256."""
    height, width = pixels.shape[:2]
    if pixels.ndim == 3:
        red, green, blue = np.moveaxis(pixels, -1, 0)
        pixels = np.stack([green, red - green, blue - green])
        pixels = pixels if pixels[1:].any() else green
    steps, is_relative = _steps(pixels), False
    if input_grey is not None and input_grey.shape == pixels.shape:
        of_change = _steps(pixels - input_grey)
        if is_relative := _size(of_change) < _size(steps):
            steps = of_change
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)  # speckle has no longer repeats to look for
    data = base64.b64encode(deflater.compress(steps.tobytes()) + deflater.flush()).decode()
    return Plane(width, height, 1 if pixels.ndim == 2 else 3, is_relative, data)


def _steps(pixels: Frame) -> NDArray[np.uint8]:
    return np.diff(pixels.ravel(), prepend=np.uint8(0))


def _size(steps: NDArray[np.uint8]) -> int:
    return int(np.abs(steps.view(np.int8), dtype=np.int16).sum())
