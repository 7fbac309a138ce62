"""Reads compressed pixels a piece at a time. The formats' own libraries unpack a whole file into memory."""

import io
import zlib
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# The wrapping of a stream, as zlib's `wbits` states it.
ZLIB_OR_GZIP, BARE = zlib.MAX_WBITS + 32, -zlib.MAX_WBITS


def inflated(file: BinaryIO, wrapping: int = ZLIB_OR_GZIP) -> io.BufferedReader:
    """The rest of `file`, unpacked. Reading it to its end checks that it is whole."""
    return io.BufferedReader(_Inflater(file, wrapping))


class _Inflater(io.RawIOBase):
    def __init__(self, file: BinaryIO, wrapping: int) -> None:
        self._file, self._zlib = file, zlib.decompressobj(wrapping)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room = memoryview(buffer)
        while not self._zlib.eof:
            packed = self._zlib.unconsumed_tail or self._file.read(2**16)
            if piece := self._zlib.decompress(packed, len(room)):
                room[: len(piece)] = piece
                return len(piece)
            if not packed:
                raise EOFError("it is cut short")
        return 0
