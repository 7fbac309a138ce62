"""A preset file: one training's weights and thresholds, for the hardware of one `--loadable` build.

docs/ip.md gives the layout, which the C driver reads too.
"""

import struct
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.errors import SonoflowError

FORMAT = 2
SUFFIX = ".preset"
SIGNATURE = b"SFPR"
NAME_BYTES = 72

_FIELDS = struct.Struct(f"<4s4I{NAME_BYTES}s")
_HEADER = struct.Struct(f"<{_FIELDS.size}sI")  # the fields and their checksum
_WORD = np.dtype("<u4")


@dataclass(frozen=True, eq=False)
class Preset:
    name: str
    hardware_id: int
    words: NDArray[np.uint32] = field(repr=False)
    note: str = ""  # that the model failed its verdict and its harm was accepted, with the figures

    @cached_property
    def checksum(self) -> int:
        return zlib.crc32(self.words.astype(_WORD).tobytes())

    def check_fits(self, hardware_id: int) -> None:
        if self.hardware_id != hardware_id:
            raise SonoflowError(
                f"The preset '{self.name}' fits hardware {self.hardware_id:08x}, and this is hardware "
                f"{hardware_id:08x}. Make one for this build with `sonoflow pack`."
            )

    def to_bytes(self) -> bytes:
        # A long name is cut between characters, and leaves room for C's final zero.
        name = self.name.encode(errors="replace")[: NAME_BYTES - 1].decode(errors="ignore").encode()
        # Without a note it stays in format 1, which the drivers already in scanners can load.
        version, note = (2, _checked(self.note.encode() + b"\0")) if self.note else (1, b"")
        fields = _FIELDS.pack(SIGNATURE, version, self.hardware_id, len(self.words), self.checksum, name)
        return _HEADER.pack(fields, zlib.crc32(fields)) + self.words.astype(_WORD).tobytes() + note

    def save(self, path: Path) -> None:
        path.write_bytes(self.to_bytes())

    @staticmethod
    def load(path: str | Path) -> "Preset":
        try:
            return _parse(Path(path).expanduser().read_bytes())
        except OSError as error:
            raise SonoflowError(f"Cannot read the preset {path}: {error.strerror}.") from None
        except ValueError as error:
            raise SonoflowError(f"Cannot use the preset {path}: {error}.") from None


def _checked(note: bytes) -> bytes:
    """The note as the file holds it, after its checksum."""
    return zlib.crc32(note).to_bytes(_WORD.itemsize, "little") + note


def _parse(data: bytes) -> Preset:
    again = "Copy it again, as a binary file"
    if not data.startswith(SIGNATURE):
        raise ValueError("it is not a preset file. `sonoflow pack` makes one from a checkpoint")
    if len(data) < _HEADER.size:
        raise ValueError(f"it is cut short, at {len(data)} bytes. {again}")
    fields, fields_checksum = _HEADER.unpack_from(data)
    _, version, hardware_id, count, checksum, name = _FIELDS.unpack(fields)
    if version > FORMAT:
        raise ValueError(f"it has format {version}, and this sonoflow reads {FORMAT}: upgrade it")
    if zlib.crc32(fields) != fields_checksum:
        raise ValueError(f"its header is damaged. {again}")
    expected = _HEADER.size + count * _WORD.itemsize
    if len(data) < expected or (version == 1 and len(data) > expected):
        raise ValueError(f"it has {len(data):,} bytes, where its header says {expected:,}. {again}")
    note = data[expected + _WORD.itemsize :]
    if version > 1 and data[expected:] != _checked(note):
        raise ValueError(f"its note is damaged. {again}")
    words = np.frombuffer(data, _WORD, count, offset=_HEADER.size)
    preset = Preset(name.rstrip(b"\0").decode(), hardware_id, words, note.rstrip(b"\0").decode())
    if preset.checksum != checksum:
        raise ValueError(f"its weights are damaged. {again}")
    return preset
