"""The geometry of a sliding window: how many there are, and which pixels each needs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sonoflow.hw.ops.core.tensor import Values


class Axis(NamedTuple):
    kernel: int
    stride: int
    dilation: int
    before: int  # the padding
    after: int

    @property
    def span(self) -> int:
        """From a window's first tap to its last."""
        return (self.kernel - 1) * self.dilation

    def count(self, length: int) -> int:
        return (self.before + length + self.after - self.span - 1) // self.stride + 1

    def starts(self, length: int) -> NDArray[np.intp]:
        """Of each window. Those in the padding are below 0, or from `length` on."""
        return np.arange(self.count(length)) * self.stride - self.before


@dataclass(frozen=True)
class WindowShape:
    kernel: tuple[int, int]  # these three are (rows, columns)
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    pads: tuple[int, int, int, int] = (0, 0, 0, 0)  # top, left, bottom, right

    @property
    def rows(self) -> Axis:
        return Axis(self.kernel[0], self.stride[0], self.dilation[0], self.pads[0], self.pads[2])

    @property
    def columns(self) -> Axis:
        return Axis(self.kernel[1], self.stride[1], self.dilation[1], self.pads[1], self.pads[3])

    @property
    def taps(self) -> int:
        return self.kernel[0] * self.kernel[1]

    def windows(self, values: Values) -> Values:
        """A view shaped (row, column, kernel row, kernel column, channel): a copy would take too long."""
        rows, columns = self.rows, self.columns
        padded = np.pad(values, ((rows.before, rows.after), (columns.before, columns.after), (0, 0)))
        every = sliding_window_view(padded, (rows.span + 1, columns.span + 1), axis=(0, 1))
        picked = every[:: rows.stride, :: columns.stride, :, :: rows.dilation, :: columns.dilation]
        return picked.transpose(0, 1, 3, 4, 2)
