"""The rows of a memory as bits: for its file, and for a preset."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.ops.core.tensor import Values

Words = NDArray[np.uint32]


@dataclass(frozen=True, eq=False)
class Rows:
    """The first value of a row is in its lowest bits."""

    values: Values  # shaped (row, value)
    widths: tuple[int, ...]  # of the values in turn, repeated along the row
    signed: bool = True

    def hexadecimal(self) -> str:
        digits = -(-len(self._places[0]) // 4)
        return "".join(f"{row[::-1].tobytes().hex()[-digits:]}\n" for row in self._bytes())

    def words(self) -> Words:
        """Each row takes a whole number of them."""
        words = self._bytes().view("<u4").ravel()
        if not np.array_equal(self.read(words), self.values):
            raise SonoflowError(
                f"A trained value does not fit the {max(self.widths)} bits that the design has."
            )
        return words

    def read(self, words: Words) -> Values:
        """The values that `words` would put in the place of these."""
        column, bit = self._places
        rows = np.ascontiguousarray(words, "<u4").reshape(len(self.values), -1).view(np.uint8)
        worth = np.left_shift(1, bit, dtype=np.int64)
        if self.signed:
            worth[np.append(bit[1:] == 0, True)] *= -1
        bits = np.unpackbits(rows, axis=1, count=len(column), bitorder="little")
        return np.add.reduceat(bits * worth, np.flatnonzero(bit == 0), axis=1)

    @cached_property
    def _places(self) -> tuple[Values, Values]:
        """For each bit of a row, the value that it is from and its place in that value."""
        widths = np.resize(self.widths, self.values.shape[1])
        column = np.repeat(np.arange(len(widths)), widths)
        return column, np.arange(len(column)) - (np.cumsum(widths) - widths)[column]

    def _bytes(self) -> NDArray[np.uint8]:
        column, bit = self._places
        bits = (self.values.astype(np.int64)[:, column] >> bit & 1).astype(np.uint8)
        padded = np.pad(bits, ((0, 0), (0, -len(column) % 32)))
        return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little"))


def numbered_files(memories: Iterable[Rows]) -> dict[str, str]:
    """As sonoflow_memory names them."""
    return {f"memory_{number}.dat": rows.hexadecimal() for number, rows in enumerate(memories)}
