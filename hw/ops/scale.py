"""Multiplies each channel by a constant, in LUTs."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.operator import Operator, Parameters, packed
from sonoflow.hw.ops.tensor import Tensor, Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Scale(Operator):
    """y = (multiplier * x + offset) >> shift, with constants for each channel."""

    kind = "scale"
    module = "sonoflow_scale"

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
        return ((inputs[0].astype(np.int64) * self.multipliers + self.offsets) >> self.shift).astype(
            np.float32
        )

    def cost(self, family: Family) -> Resources:
        digits, varies = ceil((self.inputs[0].bits + 1) / 4), len(set(self.multipliers)) > 1
        return Resources(lut=20 + self.lanes * digits * (150 if varies else 80), ff=self.lanes * digits * 70)

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.shift,)

    def parameters(self) -> Parameters:
        multiplier_bits = 1 + max(abs(value) for value in self.multipliers).bit_length()
        offset_bits = 1 + max(abs(value) for value in self.offsets).bit_length()
        return {
            **super().parameters(),
            "FOLD": self.output.channels // self.lanes,
            "RESULT_WIDTH": self.output.bits,
            "MULTIPLIER_WIDTH": multiplier_bits,
            "OFFSET_WIDTH": offset_bits,
            "MULTIPLIERS": packed(self.multipliers, multiplier_bits),
            "OFFSETS": packed(self.offsets, offset_bits),
        }
