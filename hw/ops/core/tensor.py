"""What a stream carries: the integers of a frame, in (row, column, channel) order."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from qonnx.core.datatype import BaseDataType, DataType

Values = NDArray[Any]  # integers, shaped (rows, columns, channels)


def integer_type(low: int, high: int) -> BaseDataType:
    """The narrowest type that holds the range. FINN's matrix unit needs at least two bits."""
    if low >= 0:
        return DataType[f"UINT{max(2, high.bit_length())}"]
    return DataType[f"INT{1 + max(1, (~low).bit_length(), max(high, 0).bit_length())}"]


@dataclass(frozen=True)
class Tensor:
    height: int
    width: int
    channels: int
    bits: int = 8
    signed: bool = False

    @property
    def datatype(self) -> BaseDataType:
        return DataType[f"{'INT' if self.signed else 'UINT'}{self.bits}"]

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def size(self) -> int:
        return self.pixels * self.channels

    @property
    def shape(self) -> list[int]:
        """As FINN writes it."""
        return [1, self.height, self.width, self.channels]
