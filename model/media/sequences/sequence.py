"""What the formats of sequences share: their axes, their grey levels and their frames' times."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from io import BufferedIOBase
from itertools import chain, islice, pairwise
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import numpy as np
from numpy.typing import NDArray

from sonoflow.model.media.picture import Calibration, Picture, aspect_of
from sonoflow.model.media.problems import BadFile, check_size, decoding
from sonoflow.model.media.sequences.axes import CHANNELS, COLUMNS, FRAMES, ROWS, Axes, columns_may_be_frames
from sonoflow.model.media.timing import typical_rate
from sonoflow.model.media.tone import EIGHT_BITS, WORD, DepthOption, FloatRange, Tone, tone_of_depth

SIGNATURE_FIELD = "Sonoflow"
MOST_VALUES_AT_ONCE = 2**32  # of a file whose frames cannot be read one by one
LONGEST_LINE = 2**20  # of a header
LEAST_PEAK = 16  # floats that pass 1 and stay below this are labels or amplitudes, and no grey levels
MILLIMETRES = {"mm": 1, "": 1, "unknown": 1, "m": 1e3, "meter": 1e3, "cm": 10, "um": 1e-3, "micron": 1e-3}
PIXEL_TRANSFORM = re.compile(r"(?:^|_)ImageTo\w+Transform$|ToImageTransform$")  # as PLUS names them


class SequenceFile(ABC):
    """A format reads its header in `_open`, and its pixels only when they are asked for."""

    suffixes: ClassVar[tuple[str, ...]]
    lists_fastest_first: ClassVar = True

    data_file: Path | None = None  # where the pixels are, if the file itself is only a header
    _fields: Mapping[str, Any] = {}
    _spacings: Sequence[float] = ()  # along each axis, as the header lists them
    _unit = "mm"  # of the spacings
    _axes_are_known = True  # and not only in the format's usual order

    def __init__(self, path: Path, depth: DepthOption = None, axes: tuple[str, ...] = ()) -> None:
        self.path, self._depth = path, depth
        with decoding(path):
            self._axes = self._open()
        if axes:
            self._name_axes(axes)
        self.count, channels = self._axes.length(FRAMES), self._axes.length(CHANNELS)
        spacings = dict(zip(self._axes.names, self._listed(self._spacings), strict=False))
        self._spacing = spacings.get(COLUMNS, 1), spacings.get(ROWS, 1)
        check_size(path, self._axes.length(COLUMNS), self._axes.length(ROWS))
        self._check_fits_memory(prod(self._axes.block))
        if channels not in (1, 3) or not self.count:
            raise BadFile(path, f"has {self.count} frames of {channels} channels. A scan is grey or RGB.")

    @abstractmethod
    def _open(self) -> Axes: ...

    @abstractmethod
    def _blocks(self) -> Iterator[NDArray]:
        """All the file's values, in the blocks that `Axes` describes."""

    @abstractmethod
    def _write(self, path: Path, blocks: Iterator[NDArray], scale: int, signature: str) -> None:
        """The blocks' frames are `scale` times as large as the file's own."""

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
            self._check_axes()
            for index, frame in zip(range(0, self.count, step), self._stored(step), strict=True):
                yield Picture(frame, tone, seconds=self._times[index] if self._times else None)

    def write(self, path: Path, pictures: Iterable[Picture], *, scale: int, signature: str) -> None:
        """In this file's own format and type of number, with its geometry and its fields."""
        if scale != 1 and (field := next(filter(PIXEL_TRANSFORM.search, self._fields), None)):
            raise BadFile(
                self.path, f"counts pixels in {field}, which enlarging would falsify. Write it as .tif."
            )
        self._write(path, self._axes.blocks_of((each.pixels for each in pictures), scale), scale, signature)

    def _stored(self, step: int) -> Iterator[NDArray]:
        frames = chain.from_iterable(map(self._axes.frames_of, self._blocks()))
        return (np.array(frame, order="C") for frame in islice(frames, 0, None, step))

    def _listed(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """Turns the order in which axes are stored into the one in which the header lists them, or back."""
        return tuple(values[::-1] if self.lists_fastest_first else values)

    def _name_axes(self, stated: tuple[str, ...]) -> None:
        names, shape = self._listed(stated), self._axes.shape
        if len(names) < len(shape) and self._axes.names[-1] == CHANNELS and CHANNELS not in names:
            names += (CHANNELS,)  # MetaImage and NIfTI do not list them as an axis
        if len(names) != len(shape):
            raise BadFile(self.path, f"has the shape {self._listed(shape)}, and --axes names {len(stated)}.")
        self._axes, self._axes_are_known = Axes(shape, names), True

    def _check_axes(self) -> None:
        if not self._axes_are_known and columns_may_be_frames(self._stored(1), self.count):
            first, last = (FRAMES, ROWS, COLUMNS), (ROWS, COLUMNS, FRAMES)
            usual, other = self._listed(self._axes.names), first if self.lists_fastest_first else last
            raise BadFile(
                self.path,
                f"has the shape {self._listed(self._axes.shape)}, and does not say which axis counts frames. "
                f"Name the axes, as in `enhance --axes {','.join(other)}` or `--axes {','.join(usual)}`. "
                "For other commands, save it as a .npy of (frames, rows, columns, 1).",
            )

    @cached_property
    def _times(self) -> list[float]:
        """As the PLUS toolkit records them, or none."""
        with suppress(KeyError, ValueError):
            stamps = [float(self._fields[f"Seq_Frame{index:04}_Timestamp"]) for index in range(self.count)]
            if stamps == sorted(stamps) and 0 < stamps[-1] - stamps[0] < np.inf:
                return [stamp - stamps[0] for stamp in stamps]
        return []

    @cached_property
    def _tone(self) -> Tone | FloatRange:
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
            return FloatRange(white=1)
        if kind.itemsize > 1 and least >= 0 and (kind.kind != "f" or LEAST_PEAK <= peak <= 255):
            return FloatRange(white=255)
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

    def _header_lines(self, file: BinaryIO, start: bytes) -> Iterator[bytes]:
        """A file that does not begin as the pattern `start` says is refused without being read."""
        is_known = re.match(start, file.read(256))
        file.seek(0)
        while line := file.readline(LONGEST_LINE):
            if not is_known or len(line) == LONGEST_LINE:
                raise BadFile(self.path, f"is cut short, or has no {self.suffixes[0]} header.")
            yield line

    def _read_blocks(self, stream: BufferedIOBase, kind: np.dtype) -> Iterator[NDArray]:
        length = prod(self._axes.block) * kind.itemsize
        for _ in range(prod(self._axes.outer)):
            if len(block := stream.read(length)) < length:
                raise BadFile(self.path, "is cut short.")
            yield np.frombuffer(block, kind).reshape(self._axes.block).astype(kind.newbyteorder("="))
        if stream.read(3) not in (b"", b"\n", b"\r\n"):
            raise BadFile(self.path, "has more pixels than its header describes.")

    def _check_fits_memory(self, values: int) -> None:
        if values > MOST_VALUES_AT_ONCE:
            raise BadFile(self.path, f"has {values:,} values that would be in memory at once. Split it.")


def first_centre(factors: NDArray) -> NDArray:
    """Where the first pixel lies along each enlarged axis, in old pixels."""
    return (1 / factors - 1) / 2


def data_file_of(header: Path, suffix: str) -> Path:
    """Readers take a name with % or LIST for a series of files, and strip what follows the field's name."""
    return header.with_name(re.sub(r"[%\n\r]|^(LIST|[\s=:])", "_", header.stem) + suffix)
