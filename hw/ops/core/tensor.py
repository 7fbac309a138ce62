"""What a stream carries: the integers of a frame, in (row, column, channel) order."""

from dataclasses import dataclass, replace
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
    # The rows and the columns that it loses with each step by which a video frame shrinks.
    steps: tuple[int, int] = (0, 0)

    def rows_divide_by(self, pixels: int) -> bool:
        """Whether they do in a frame of every size."""
        return self.width % pixels == self.steps[1] % pixels == 0

    def less(self, rows: int, columns: int) -> "Tensor":
        """In a frame that lacks so many steps."""
        return replace(
            self, height=self.height - rows * self.steps[0], width=self.width - columns * self.steps[1]
        )

    def raster(self, columns: int | None = None) -> dict[str, int]:
        """The parameters of sonoflow_raster, for a row of its pixels or of so many `columns`."""
        columns = columns or self.width
        return {
            "ROWS": self.height,
            "COLUMNS": columns,
            "ROW_STEP": self.steps[0],
            "COLUMN_STEP": self.steps[1] * columns // self.width,
        }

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
