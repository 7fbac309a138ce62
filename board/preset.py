"""A preset file: one training's weights and thresholds, for the hardware of one `--loadable` build.

Every number is a little-endian uint32, so that C can read the file where it lies.

    offset  0  "SFPR"
            4  the format, 1
            8  the id of the hardware that the preset fits
           12  the number of words
           16  the CRC-32 of the words, which the core checks again as it takes them
           20  the name: 72 bytes of UTF-8, ended and padded by zeros
           92  the CRC-32 of the 92 bytes above
           96  the words, in the order in which the core takes them
"""

import struct
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.errors import SonoflowError

FORMAT = 1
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
        fields = _FIELDS.pack(SIGNATURE, FORMAT, self.hardware_id, len(self.words), self.checksum, name)
        return _HEADER.pack(fields, zlib.crc32(fields)) + self.words.astype(_WORD).tobytes()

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
    if len(data) != (expected := _HEADER.size + count * _WORD.itemsize):
        raise ValueError(f"it has {len(data):,} bytes, where its header says {expected:,}. {again}")
    preset = Preset(name.rstrip(b"\0").decode(), hardware_id, np.frombuffer(data, _WORD, offset=_HEADER.size))
    if preset.checksum != checksum:
        raise ValueError(f"its weights are damaged. {again}")
    return preset
