"""One frame as its file stores it, and what a network makes of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sonoflow.board.display import CLASS_COLOURS, colour_classes
from sonoflow.board.tiling import PLAIN_MODES, Frame
from sonoflow.model.console import tell
from sonoflow.model.media.overlays import Overlays, enlarged
from sonoflow.model.media.tone import EIGHT_BITS, Depth, FloatRange, Tone

Window = tuple[slice, slice]  # rows, columns
EVERYWHERE: Window = (slice(0, None), slice(0, None))
NEARLY_SQUARE = 0.005  # scanners round their calibrations by about this much


class Enhancer(Protocol):
    """It may also have `channels_in`, `channels_out`, `classes`, `strength`, `pixel_bits` and `core_bits`."""

    @property
    def scale(self) -> int: ...

    def __call__(self, image: Frame, /) -> Frame: ...


def works_in_grey(enhancer: Enhancer) -> bool:
    channels = getattr(enhancer, "channels_in", 1), getattr(enhancer, "channels_out", 1)
    return channels == (1, 1) and not getattr(enhancer, "classes", 0)


@dataclass(frozen=True)
class Picture:
    pixels: NDArray  # rows × columns, or rows × columns × RGB
    tone: Tone | FloatRange = EIGHT_BITS
    regions: tuple[Window, ...] = (EVERYWHERE,)  # where the B-mode image is, if the frame has one
    seconds: float | None = None  # since the clip began, where its frames have times of their own
    channels: Image.Image | None = None  # the frame with what no screen shows: alpha, or class numbers
    lasts: float | None = None  # in seconds, where the file says

    @cached_property
    def shown(self) -> NDArray[np.uint8]:
        """As a screen shows it: 8-bit grey or RGB."""
        return self.pixels.astype(np.uint8) if self.tone is EIGHT_BITS else self.tone.shown(self.pixels)

    @property
    def depth(self) -> Depth | None:
        """Of a grey picture that a core of more than eight bits could take."""
        tone = self.tone
        return tone if isinstance(tone, Depth) and tone.bits > 8 and self.pixels.ndim == 2 else None

    @cached_property
    def window(self) -> Window:
        """The smallest box around the regions."""
        height, width = self.pixels.shape[:2]
        rows, columns = zip(*self.regions, strict=True)
        return _spanning(rows, height), _spanning(columns, width)

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        """Which pixels lie in a region."""
        inside = np.zeros(self.pixels.shape[:2], bool)
        for region in self.regions:
            inside[region] = True
        return inside

    @cached_property
    def grey(self) -> Frame:
        return _converted(self.shown, 1)

    @cached_property
    def scan(self) -> Frame:
        """The window, in grey."""
        return self.grey[self.window].copy()

    @cached_property
    def overlays(self) -> Overlays | None:
        """Those in the window, unless it is all grey."""
        shown = self.shown[self.window]
        return (
            None if shown.ndim == 2 or (shown == self.scan[..., None]).all() else Overlays(shown, self.scan)
        )

    def for_network(self, channels: int) -> Frame:
        """The window, as grey, grey and alpha, RGB or RGBA."""
        has_alpha = channels in (2, 4) and self.channels is not None
        return _converted(np.asarray(self.channels) if has_alpha else self.shown, channels)[
            self.window
        ].copy()

    def enhanced(self, enhancer: Enhancer) -> "Picture":
        """Tissue inside the regions is replaced. Every other pixel keeps its stored value."""
        if not self.regions:
            return replace(self, pixels=enlarged(self.pixels, enhancer.scale))
        if not works_in_grey(enhancer):
            return self._translated(enhancer)
        if self.overlays:
            result = self.overlays.painted(enhancer(self.overlays.tissue()))
        else:
            result = enhancer(self.scan)
        return self._with(result, enhancer.scale)

    def _translated(self, enhancer: Enhancer) -> "Picture":
        """By a network that sees colour, or gives colour or classes. It decides all of the regions."""
        result = enhancer(self.for_network(getattr(enhancer, "channels_in", 1)))
        classes = getattr(enhancer, "classes", 0)
        in_colour = replace(self, pixels=_converted(self.shown, 3), tone=EIGHT_BITS)
        picture = in_colour._with(
            colour_classes(result) if classes else _converted(result, 3), enhancer.scale
        )
        if self.regions != (EVERYWHERE,):
            return picture
        channels = Image.fromarray(result)
        if classes:
            channels.putpalette(CLASS_COLOURS[:classes].tobytes())
        return replace(picture, channels=channels)

    def _with(self, result: Frame, scale: int) -> "Picture":
        before, after = np.atleast_3d(enlarged(self.shown[self.window], scale), result)
        pixels, tone = enlarged(self.pixels, scale), self.tone
        if self.depth and scale != 1:
            tone = Tone(self.depth.curve)  # new pixels have no lower bits of their own
        if self.depth and scale == 1:
            stored = self.depth.over_low_bits(after, np.atleast_3d(self.pixels[self.window]))
        else:
            stored = tone.stored(after)
        np.copyto(
            np.atleast_3d(pixels[_scaled(self.window, scale)]),
            stored.astype(pixels.dtype),
            where=np.atleast_3d(enlarged(self.inside[self.window], scale)) & (after != before),
        )
        regions = tuple(_scaled(region, scale) for region in self.regions)
        return replace(self, pixels=pixels, tone=tone, regions=regions, channels=None)


@dataclass(frozen=True)
class Calibration:
    """The size of a pixel in a part of the picture. Each half of a split screen has its own."""

    width_mm: float
    height_mm: float
    window: Window = EVERYWHERE

    @property
    def is_plausible(self) -> bool:
        """Programs write a spacing of 1 where they know none."""
        sides = self.width_mm, self.height_mm
        return sides != (1, 1) and all(0 < side < np.inf for side in sides)


class Source(Protocol):
    """An opened file. It holds no pixels: they are decoded a frame at a time."""

    path: Path
    count: int

    @property
    def rate(self) -> Fraction | None:
        """In frames a second, if the file says. Where their times are uneven, the usual one."""

    @property
    def pixel_aspect(self) -> Fraction:
        """A pixel's width over its height."""

    @property
    def calibrations(self) -> tuple[Calibration, ...]:
        """None, if the file has no scale."""

    def pictures(self, step: int = 1) -> Iterator[Picture]: ...


def telling_of_depth(
    source: Source, pictures: Iterable[Picture], word: Callable[[Depth], int]
) -> Iterator[Picture]:
    """After the last picture, it says what became of deep pixels in an output of `word` bits."""
    depth = None
    for picture in pictures:
        depth = depth or picture.depth
        yield picture
    if depth:
        has, written = f"{source.path} has {depth.bits}-bit pixels.", word(depth)
        if written < depth.bits:
            tell(f"{has} The output holds only their top eight bits. A TIFF holds them all.")
        elif written > depth.declared:
            tell(f"{has} The output holds them in the low bits of {written}, so viewers will show it dark.")


def aspect_of(width: float, height: float) -> Fraction:
    """Of a pixel with such sides. It is square if either is unknown."""
    aspect = abs(float(width) / float(height)) if width and height else 1
    is_stated = 1 / 100 < aspect < 100 and abs(aspect - 1) > NEARLY_SQUARE
    return Fraction(aspect).limit_denominator(500) if is_stated else Fraction(1)


def _converted(pixels: NDArray[np.uint8], channels: int) -> Frame:
    return np.array(Image.fromarray(pixels).convert(PLAIN_MODES[channels]))


def _spanning(ranges: Iterable[slice], length: int) -> slice:
    starts, stops, _ = zip(*(each.indices(length) for each in ranges), strict=True)
    return slice(min(starts), max(stops))


def _scaled(window: Window, scale: int) -> Window:
    rows, columns = (slice(side.start * scale, side.stop and side.stop * scale) for side in window)
    return rows, columns
