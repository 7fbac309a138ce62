"""Multiplies each channel by a constant, in LUTs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.bands import bands
from sonoflow.hw.ops.core.operator import Parameters
from sonoflow.hw.ops.core.rows import Rows, Words, numbered_files
from sonoflow.hw.ops.core.tensor import Tensor, Values
from sonoflow.hw.ops.core.trained import Trained


@dataclass(frozen=True, eq=False, kw_only=True)
class Scale(Trained):
    """y = (multiplier * x + offset) >> shift, with constants for each channel."""

    kind = "scale"
    module = "sonoflow_scale"
    trained_fields = ("multipliers", "offsets")
    takes_several_pixels = True
    takes_steadily = True

    multipliers: tuple[int, ...]
    offsets: tuple[int, ...]

    @staticmethod
    def shift_for(operand: Tensor) -> int:
        """The module takes a signed input four bits at a time, and shifts by four bits at each step."""
        return -(-(operand.bits + (not operand.signed)) // 4) * 4

    @property
    def shift(self) -> int:
        return self.shift_for(self.inputs[0])

    def compute(self, *inputs: Values) -> Values:
        (values,) = inputs
        scaled = np.empty(values.shape, np.float32)
        for band in bands(values):
            scaled[band] = (values[band].astype(np.int64) * self.multipliers + self.offsets) >> self.shift
        return scaled

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        varies = self.loadable or len(set(self.multipliers)) > 1
        digits = self.lanes * self.shift // 4
        return {"control": 1, "digits": digits, "multiplier bits": varies * digits * self._widths[0]}

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.shift,)

    @property
    def _widths(self) -> tuple[int, int]:
        """Of a multiplier and an offset. Loadable ones have room for any whose results fit the output."""
        if self.loadable:
            return self.output.bits + self.shift - self.inputs[0].bits + 3, self.output.bits + self.shift + 1
        return 1 + max(map(abs, self.multipliers)).bit_length(), 1 + max(map(abs, self.offsets)).bit_length()

    @property
    def _rows(self) -> Rows:
        pairs = np.tile(
            np.column_stack([self.multipliers, self.offsets]), (-(-self.lanes // self.output.channels), 1)
        )
        return Rows(pairs.reshape(-1, 2 * self.lanes), self._widths)

    def parameters(self) -> Parameters:
        return {
            **super().parameters(),
            "FOLD": max(1, self.output.channels // self.lanes),
            "RESULT_WIDTH": self.output.bits,
            "MULTIPLIER_WIDTH": self._widths[0],
            "OFFSET_WIDTH": self._widths[1],
        }

    def memory_files(self) -> dict[str, str]:
        return numbered_files([self._rows])

    def preset_words(self) -> Words:
        return self._rows.words()

    def with_preset_words(self, words: Words) -> Self:
        multipliers, offsets = self._rows.read(words).reshape(-1, 2)[: self.output.channels].T.tolist()
        return replace(self, multipliers=tuple(multipliers), offsets=tuple(offsets))
