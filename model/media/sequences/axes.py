"""Which of an array's axes count frames, and which are a frame's rows, columns and channels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from math import prod

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.errors import UsageError

NAMES = FRAMES, ROWS, COLUMNS, CHANNELS = "frames", "rows", "columns", "channels"
FRAMES_LOOKED_AT = 8


def parse_axes(text: str) -> tuple[str, ...]:
    names = tuple(text.lower().replace(",", " ").split())
    if sorted(name for name in names if name != FRAMES) not in ([COLUMNS, ROWS], [CHANNELS, COLUMNS, ROWS]):
        raise UsageError(
            f"--axes names rows and columns once each, with any frames and channels, as in "
            f"rows,columns,frames. It cannot be '{text}'."
        )
    return names


@dataclass(frozen=True)
class Axes:
    """In the order that the file stores them, from the slowest.

    A block is the shortest run of the file that holds whole frames. It is one frame, unless an axis of frames
    is faster than the rows, as in 3D Slicer's sequences.
    """

    shape: tuple[int, ...]
    names: tuple[str, ...]

    @classmethod
    def usual(cls, shape: Iterable[int], *, channels: int | None = None) -> "Axes":
        """Frames, rows and columns, and then any channels."""
        *frames, height, width = shape
        last = {CHANNELS: channels} if channels else {}
        return cls((*frames, height, width, *last.values()), (*[FRAMES] * len(frames), ROWS, COLUMNS, *last))

    def length(self, name: str) -> int:
        return prod(size for size, each in zip(self.shape, self.names, strict=True) if each == name)

    def factors(self, scale: int) -> NDArray:
        """By which each axis grows when the frames are enlarged."""
        return np.array([scale if name in (ROWS, COLUMNS) else 1 for name in self.names])

    @property
    def outer(self) -> tuple[int, ...]:
        """The lengths of the axes that count blocks."""
        return self.shape[: next(axis for axis, name in enumerate(self.names) if name != FRAMES)]

    @property
    def block(self) -> tuple[int, ...]:
        return self.shape[len(self.outer) :]

    def frames_of(self, block: NDArray) -> list[NDArray]:
        """Views into a block, as rows × columns, or rows × columns × RGB."""
        names = self.names[len(self.outer) :]
        ordered = block.transpose(np.argsort([NAMES.index(name) for name in names], kind="stable"))
        return [ordered[index].squeeze() for index in np.ndindex(ordered.shape[: names.count(FRAMES)])]

    def blocks_of(self, frames: Iterator[NDArray], scale: int) -> Iterator[NDArray]:
        """The reverse, in little-endian numbers, for frames that are `scale` times as large."""
        for first in frames:
            block = np.empty(
                self.factors(scale)[len(self.outer) :] * self.block, first.dtype.newbyteorder("<")
            )
            for place, frame in zip(self.frames_of(block), chain([first], frames), strict=False):
                place[...] = frame
            yield block


def columns_may_be_frames(frames: Iterable[NDArray], count: int) -> bool:
    """Whether `count` frames look as if the array had its axes the other way round.

    A clip varies less in time than across its picture. In a stack of unrelated scans, neighbours differ as
    much as any two do, which a scan's own pixels never do. And frames are usually the fewest.
    """
    samples, steps = [], []
    for frame, following in islice(pairwise(frames), 0, None, max(1, count // FRAMES_LOOKED_AT)):
        height, width = frame.shape[:2]
        rows, columns = (np.linspace(0, side - 2, 32, dtype=int) for side in (height, width))
        samples.append(here := frame[rows][:, columns].astype(np.float32))
        neighbours = following[rows][:, columns], frame[rows + 1][:, columns], frame[rows][:, columns + 1]
        steps.append([np.square(each - here).mean() / 2 for each in neighbours])
    if len(samples) < 2:
        return False
    in_time, down, across = (np.var(samples, axis, ddof=1).mean() for axis in range(3))
    next_frame, next_row, next_column = np.mean(steps, axis=0)
    if 2 * in_time < min(down, across):
        return False
    # Layers of tissue vary little across too, so few or unrelated frames need stronger evidence.
    margin = 4 if 2 * count < height or next_frame > in_time / 2 else 1.25
    are_still = margin * across < min(down, in_time)
    are_unrelated = next_column > across / 2 and next_row < down / 3
    return bool(are_still or are_unrelated or width < min(height, count))
