"""What the formats of sequences share: how numbers become grey levels, and when the frames were taken."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from io import BufferedIOBase
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sonoflow.model.media.picture import Calibration, Picture, aspect_of
from sonoflow.model.media.problems import BadFile, check_size, decoding
from sonoflow.model.media.timing import typical_rate
from sonoflow.model.media.tone import EIGHT_BITS, WORD, DepthOption, Scale, Tone, tone_of_depth

SIGNATURE_FIELD = "Sonoflow"
MOST_VALUES_AT_ONCE = 2**32  # of a file whose frames cannot be read one by one
LEAST_PEAK = 16  # floats that pass 1 and stay below this are labels or amplitudes, and no grey levels
MILLIMETRES = {"mm": 1, "": 1, "unknown": 1, "m": 1e3, "meter": 1e3, "cm": 10, "um": 1e-3, "micron": 1e-3}
PIXEL_TRANSFORM = re.compile(r"(?:^|_)ImageTo\w+Transform$|ToImageTransform$")  # as PLUS names them


class SequenceFile(ABC):
    """A format reads its header in `_open`, and its pixels only when they are asked for."""

    suffixes: ClassVar[tuple[str, ...]]

    count: int
    data_file: Path | None = None  # where the pixels are, if the file itself is only a header
    _fields: Mapping[str, Any] = {}
    _spacing: Sequence[float] = (1, 1)  # a pixel's width and height
    _unit = "mm"  # of the spacing

    def __init__(self, path: Path, depth: DepthOption = None) -> None:
        self.path, self._depth = path, depth
        with decoding(path):
            frames, (height, width), channels = self._open()
        self.count, self._values = prod(frames), prod(frames) * height * width * channels
        check_size(path, width, height)
        if channels not in (1, 3) or not self.count:
            raise BadFile(path, f"has {self.count} frames of {channels} channels. A scan is grey or RGB.")

    @abstractmethod
    def _open(self) -> tuple[tuple[int, ...], tuple[int, int], int]:
        """The lengths of the axes that count frames, a frame's height and width, and its channels."""

    @abstractmethod
    def _stored(self, step: int) -> Iterator[NDArray]:
        """Each frame as rows × columns, or rows × columns × RGB."""

    @abstractmethod
    def _write(self, path: Path, frames: Iterator[NDArray], scale: int, signature: str) -> None:
        """The frames are as `_stored` gives them, but `scale` times as large."""

    @property
    def rate(self) -> Fraction | None:
        return typical_rate(later - earlier for earlier, later in pairwise(self._times))

    @property
    def pixel_aspect(self) -> Fraction:
        return aspect_of(*self._spacing)

    @property
    def calibrations(self) -> tuple[Calibration, ...]:
        width, height = (float(side) * MILLIMETRES.get(self._unit, 0) for side in self._spacing)
        return (found,) if (found := Calibration(width, height)).is_plausible else ()

    def pictures(self, step: int = 1) -> Iterator[Picture]:
        with decoding(self.path):
            tone = self._tone
            for index, frame in zip(range(0, self.count, step), self._stored(step), strict=True):
                yield Picture(frame, tone, seconds=self._times[index] if self._times else None)

    def write(self, path: Path, pictures: Iterable[Picture], *, scale: int, signature: str) -> None:
        """In this file's own format and type of number, with its geometry and its fields."""
        if scale != 1 and (field := next(filter(PIXEL_TRANSFORM.search, self._fields), None)):
            raise BadFile(
                self.path, f"counts pixels in {field}, which enlarging would falsify. Write it as .tif."
            )
        self._write(path, (picture.pixels for picture in pictures), scale, signature)

    @cached_property
    def _times(self) -> list[float]:
        """As the PLUS toolkit records them, or none."""
        with suppress(KeyError, ValueError):
            stamps = [float(self._fields[f"Seq_Frame{index:04}_Timestamp"]) for index in range(self.count)]
            if stamps == sorted(stamps) and 0 < stamps[-1] - stamps[0] < np.inf:
                return [stamp - stamps[0] for stamp in stamps]
        return []

    @cached_property
    def _tone(self) -> Tone | Scale:
        kind = next(self._stored(self.count)).dtype
        if kind == np.uint8:
            return EIGHT_BITS
        if kind.kind not in "iuf":
            raise BadFile(self.path, f"holds values of type {kind}, which are no grey levels.")
        if kind.kind == "u" and kind.itemsize == 2:
            return tone_of_depth(self.path, self._stored(1), declared=WORD, option=self._depth)
        # The other types declare no depth. They are what arithmetic leaves of an 8-bit image.
        extremes = np.array([(frame.min(), frame.max()) for frame in self._stored(1)], float)
        least, peak = extremes.min(), extremes.max()
        if kind.kind != "f" and (least < 0 or peak > 255):
            return tone_of_depth(self.path, self._stored(1), declared=WORD, option=self._depth)
        if kind.kind == "f" and least >= 0 and peak <= 1:
            return Scale(white=1)
        if kind.itemsize > 1 and least >= 0 and (kind.kind != "f" or LEAST_PEAK <= peak <= 255):
            return Scale(white=255)
        raise BadFile(
            self.path,
            f"has {kind} values from {least:g} to {peak:g}. Scale them to lie from 0 to 1, or 0 to 255.",
        )

    def _beside(self, name: str) -> Path:
        """A header from elsewhere must not bring this machine's other files into an output."""
        if Path(name).is_absolute() or ".." in Path(name).parts or name.startswith("LIST") or "%" in name:
            raise BadFile(
                self.path, f"has its pixels in {name}. They must be in one file, in the same folder."
            )
        return self.path.parent / name

    def _blocks(self, stream: BufferedIOBase, kind: np.dtype, shape: tuple[int, ...]) -> Iterator[NDArray]:
        """All the file's values from `stream`, in arrays of `shape`."""
        self._check_fits_memory(prod(shape))
        length = prod(shape) * kind.itemsize
        for _ in range(self._values // prod(shape)):
            if len(block := stream.read(length)) < length:
                raise BadFile(self.path, "is cut short.")
            yield np.frombuffer(block, kind).reshape(shape).astype(kind.newbyteorder("="))
        if stream.read(1):
            raise BadFile(self.path, "has more pixels than its header describes.")

    def _check_fits_memory(self, values: int) -> None:
        if values > MOST_VALUES_AT_ONCE:
            raise BadFile(self.path, f"has {values:,} values that would be in memory at once. Split it.")


def first_centre(scale: int) -> float:
    """Where an enlarged frame's first pixel lies, in the old frame's pixels."""
    return (1 / scale - 1) / 2
