"""One frame as its file stores it, and which of its pixels a network may change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import maximum_filter

from sonoflow.board.tiling import Frame
from sonoflow.model.media.problems import BadFile

Window = tuple[slice, slice]  # rows, columns
EVERYWHERE: Window = (slice(0, None), slice(0, None))

CHROMA_NOISE = 8  # lossy compression leaves a grey pixel's channels up to this far apart
FRINGE = 2  # this near to plain colour, a faint tint is the overlay's edge and not noise


class Enhancer(Protocol):
    @property
    def scale(self) -> int: ...

    def __call__(self, image: Frame, /) -> Frame: ...


@dataclass(frozen=True)
class Picture:
    pixels: NDArray  # rows × columns, or rows × columns × RGB
    bits: int = 8
    inverted: bool = False  # zero is white
    regions: tuple[Window, ...] = (EVERYWHERE,)  # where the B-mode image is

    @cached_property
    def shown(self) -> NDArray[np.uint8]:
        """As a screen shows it: 8-bit grey or RGB."""
        # A shift undoes both usual ways of widening 8 bits, 256·v and 257·v, exactly.
        levels = (self.pixels >> (self.bits - 8)).astype(np.uint8, copy=False)
        return ~levels if self.inverted else levels

    @cached_property
    def window(self) -> Window:
        """The smallest box around the regions."""
        height, width = self.pixels.shape[:2]
        rows, columns = zip(*self.regions, strict=True)
        return _spanning(rows, height), _spanning(columns, width)

    @cached_property
    def grey(self) -> Frame:
        return np.array(Image.fromarray(self.shown).convert("L"))

    @cached_property
    def scan(self) -> Frame:
        """What a network sees: the window, in grey."""
        return self.grey[self.window].copy()

    @cached_property
    def coloured(self) -> NDArray[np.bool_]:
        """Doppler flow, and whatever else the scanner drew in colour."""
        if self.pixels.ndim == 2:
            return np.zeros(self.pixels.shape, bool)
        red, green, blue = np.moveaxis(self.shown, 2, 0)
        spread = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        return _grown(spread > CHROMA_NOISE, FRINGE) & (spread > 0)

    def enhanced(self, enhancer: Enhancer) -> "Picture":
        """Grey pixels inside the regions are replaced. The others keep their stored values."""
        changes = np.zeros(self.pixels.shape[:2], bool)
        for region in self.regions:
            changes[region] = ~self.coloured[region]

        scale = enhancer.scale
        pixels = _enlarged(self.pixels, scale)
        np.copyto(
            np.atleast_3d(pixels[_scaled(self.window, scale)]),
            np.atleast_3d(self._stored(enhancer(self.scan))),
            where=np.atleast_3d(_enlarged(changes[self.window], scale)),
        )
        return replace(self, pixels=pixels, regions=tuple(_scaled(region, scale) for region in self.regions))

    def _stored(self, frame: Frame) -> NDArray:
        levels = np.linspace(0, 2**self.bits - 1, 256).round().astype(self.pixels.dtype)
        return levels[~frame if self.inverted else frame]


class Source(Protocol):
    """An opened file. It holds no pixels: they are decoded a frame at a time."""

    path: Path
    count: int

    def pictures(self, step: int = 1) -> Iterator[Picture]: ...


def bits_in_use(path: Path, frames: Iterable[NDArray]) -> int:
    """A 16-bit file often holds narrower data, and seldom says so."""
    extremes = np.array([(frame.min(), frame.max()) for frame in frames])
    lowest, highest = int(extremes.min()), int(extremes.max())
    if lowest < 0 or highest >= 2**16:
        raise BadFile(path, f"has values from {lowest} to {highest}. Grey levels lie from 0 to 65,535.")
    return next(bits for bits in (8, 10, 12, 16) if highest < 2**bits)


def _spanning(ranges: Iterable[slice], length: int) -> slice:
    starts, stops, _ = zip(*(each.indices(length) for each in ranges), strict=True)
    return slice(min(starts), max(stops))


def _scaled(window: Window, scale: int) -> Window:
    rows, columns = (slice(side.start * scale, side.stop and side.stop * scale) for side in window)
    return rows, columns


def _enlarged(pixels: NDArray, scale: int) -> NDArray:
    return pixels.repeat(scale, axis=0).repeat(scale, axis=1)


def _grown(mask: NDArray[np.bool_], distance: int) -> NDArray[np.bool_]:
    return maximum_filter(mask, size=2 * distance + 1) if mask.any() else mask
