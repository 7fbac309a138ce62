"""What training learns from. The pixels of a user's scans stay on disk until they are asked for."""

import os
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Generic, TypeVar, cast

import numpy as np

from sonoflow.board.tiling import Frame, pad

T = TypeVar("T", bound=Frame | None)

TILE = 160  # the side of the part of a scan that stands for the whole in quick checks


class FrameStore:
    """Keeps frames in a temporary file. It has no name, so no scan is left behind, even by a crash."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115 (open for as long as any of its frames lives)
        weakref.finalize(self, self._file.close)

    def put(self, frame: Frame) -> "StoredFrame":
        stored = StoredFrame(self, self._file.tell(), frame.shape)
        self._file.write(frame.tobytes())
        self._file.flush()
        return stored

    def read(self, offset: int, shape: tuple[int, ...]) -> Frame:
        # Not a memory map, whose pages would count as the process's memory once they had been read.
        frame = np.empty(shape, np.uint8)
        os.preadv(self._file.fileno(), [frame.data], offset)
        return frame


@dataclass(frozen=True)
class StoredFrame:
    store: FrameStore
    offset: int
    shape: tuple[int, ...]


class _Pixels(Generic[T]):
    """A field that is given an array or a StoredFrame, and always gives an array."""

    def __init__(self, *, optional: bool = False) -> None:
        self._optional = optional

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, pixels: T | StoredFrame) -> None:
        vars(instance)[self._name] = pixels

    def __get__(self, instance: object, owner: type) -> T:
        if instance is None and not self._optional:
            raise AttributeError(self._name)  # how a dataclass learns that a field has no default
        pixels: Any = None if instance is None else vars(instance)[self._name]
        if isinstance(pixels, StoredFrame):
            pixels = pixels.store.read(pixels.offset, pixels.shape)
        return cast(T, pixels)


@dataclass(frozen=True)
class Identifiers:
    """What may show that two images are of one person."""

    file: Path | None = None  # that the image comes from. Of a pair, the high-quality one
    thumbnails: tuple[bytes, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Scan:
    """A high-quality image, and the handheld's aligned view of it where the user has one."""

    name: str
    patient: str  # empty where none is declared
    high: _Pixels[Frame] = _Pixels()
    low: _Pixels[Frame | None] = _Pixels(optional=True)
    declared: bool = False  # the user has called it high quality, by putting it in a folder of that name
    identifiers: Identifiers = Identifiers()

    @property
    def shape(self) -> tuple[int, ...]:
        return vars(self)["high"].shape

    @property
    def paired(self) -> bool:
        return vars(self)["low"] is not None


@dataclass(frozen=True)
class Unpaired:
    """A handheld's frame that no high-quality image lines up with."""

    name: str
    patient: str
    low: _Pixels[Frame] = _Pixels()
    identifiers: Identifiers = Identifiers()

    @property
    def shape(self) -> tuple[int, ...]:
        return vars(self)["low"].shape


@dataclass(frozen=True)
class Data:
    scans: list[Scan]
    unpaired: list[Unpaired]
    unregistered: int = 0  # pairs that would not line up, each now a lone Scan and an Unpaired
    marks: frozenset[str] = frozenset()  # on a side of a split: by these a later run knows its patients
    how_to_declare: str = ""  # where any image has no patient, a scans.toml that would give it one

    def __len__(self) -> int:
        return len(self.scans) + len(self.unpaired)


def tile_of(scan: Frame) -> Frame:
    """The middle of a scan, mirrored outwards if it is smaller than a tile."""
    top, left = (max(0, side - TILE) // 2 for side in scan.shape)
    return pad(scan[top : top + TILE, left : left + TILE], TILE, TILE)
