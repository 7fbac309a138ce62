"""Runs a network with a fixed frame size on images of any size, without seams."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sonoflow.board.errors import SonoflowError

Frame = NDArray[np.uint8]  # H×W for one channel, and H×W×C for more

PLAIN_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # Pillow's, whose numbers are levels of light


@dataclass(frozen=True)
class Geometry:
    """What tiling must know of a network. Lengths are in input pixels."""

    width: int
    height: int
    scale: int  # output pixels for each input pixel, along one side
    alignment: int  # a shift by a multiple of this shifts the output and changes nothing else
    halo: int  # how far the input can lie from an output pixel that it changes
    channels_in: int = 1
    channels_out: int = 1
    classes: int = 0  # above 0, the output is one channel of class numbers

    @property
    def input_shape(self) -> tuple[int, ...]:
        return frame_shape(self.height, self.width, self.channels_in)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return frame_shape(self.height * self.scale, self.width * self.scale, self.channels_out)

    @property
    def blends(self) -> bool:
        """Whether the output can be mixed with the input, so that there is a strength to set."""
        return self.scale == 1 and self.channels_in == self.channels_out and not self.classes


@dataclass(frozen=True)
class Span:
    """Along one axis: a tile begins at `start`, and its output is kept from `keep_from` to `keep_to`."""

    start: int
    keep_from: int
    keep_to: int


def round_up(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple


def frame_shape(height: int, width: int, channels: int) -> tuple[int, ...]:
    return (height, width) if channels == 1 else (height, width, channels)


def as_frame(image: Frame | Image.Image, channels: int) -> Frame:
    """The image as an array, if a network of so many input channels can take it."""
    if isinstance(image, Image.Image) and image.mode != PLAIN_MODES[channels]:
        # A palette's indices, for one, would pass for grey levels.
        raise SonoflowError(
            f"This network takes a Pillow image of mode {PLAIN_MODES[channels]}, not {image.mode}. "
            f"Pass image.convert('{PLAIN_MODES[channels]}')."
        )
    array = np.asarray(image)
    has_shape = array.ndim >= 2 and array.shape == frame_shape(array.shape[0], array.shape[1], channels)
    if array.dtype != np.uint8 or not has_shape or not array.size:
        wanted = "a 2-D" if channels == 1 else f"an H×W×{channels}"
        raise SonoflowError(
            f"An image must be {wanted} uint8 array with pixels, not {array.dtype} of shape {array.shape}."
        )
    return array


def pad(image: Frame, height: int, width: int) -> Frame:
    if image.shape[:2] == (height, width):
        return image
    margins = [(0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)]
    # A mirror looks like more tissue to the network, where black would look like an edge.
    return np.pad(image, margins[: image.ndim], mode="symmetric")


def spans(length: int, tile: int, geometry: Geometry) -> list[Span]:
    if length <= tile:
        return [Span(0, 0, length)]
    step = (tile - 2 * geometry.halo) // geometry.alignment * geometry.alignment
    if step <= 0:
        raise SonoflowError(
            f"A {geometry.width}×{geometry.height} frame is too small to tile a larger image: tiles must "
            f"overlap by {2 * geometry.halo} pixels. Build with a larger --frame."
        )
    last = round_up(length, geometry.alignment) - tile
    starts = [*range(0, last, step), last]
    seams = [0, *(start + geometry.halo for start in starts[1:]), length]
    return [Span(*span) for span in zip(starts, seams, seams[1:], strict=False)]


class Tiling:
    """One image, cut into frames and put together again from their outputs."""

    def __init__(self, image: Frame, geometry: Geometry) -> None:
        image = as_frame(image, geometry.channels_in)
        self._image, self._geometry = image, geometry
        self._rows = spans(image.shape[0], geometry.height, geometry)
        self._columns = spans(image.shape[1], geometry.width, geometry)

    def __len__(self) -> int:
        return len(self._rows) * len(self._columns)

    def frames(self) -> Iterator[Frame]:
        height, width = self._geometry.height, self._geometry.width
        padded = pad(self._image, self._rows[-1].start + height, self._columns[-1].start + width)
        for row in self._rows:
            for column in self._columns:
                yield padded[row.start : row.start + height, column.start : column.start + width]

    def join(self, outputs: Iterable[Frame]) -> Frame:
        """Takes exactly `len(self)` outputs, so that one stream can serve many images."""
        scale, remaining = self._geometry.scale, iter(outputs)

        def kept(span: Span) -> slice:
            return slice((span.keep_from - span.start) * scale, (span.keep_to - span.start) * scale)

        parts = [[next(remaining)[kept(row), kept(column)] for column in self._columns] for row in self._rows]
        if len(self) == 1:  # on a board's ARM core, even one needless copy shows in the frame rate
            return np.ascontiguousarray(parts[0][0])
        return np.vstack([np.hstack(row) for row in parts])


def tiled(image: Frame, geometry: Geometry, enhance_frame: Callable[[Frame], Frame]) -> Frame:
    tiling = Tiling(image, geometry)
    return tiling.join(map(enhance_frame, tiling.frames()))
