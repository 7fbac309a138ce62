"""Picks some neighbouring bits of each value. It is only wires."""

from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class BitField(Operator):
    kind = "bitfield"
    module = "sonoflow_bit_field"
    takes_several_pixels = True
    takes_steadily = True

    low: int  # the place of the field's lowest bit

    def compute(self, *inputs: Values) -> Values:
        field = inputs[0].astype(np.int32) >> self.low & (1 << self.output.bits) - 1
        return field.astype(np.min_scalar_type((1 << self.output.bits) - 1))

    def cost(self, family: Family) -> Resources:
        return Resources()

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.inputs[0].bits,)

    def parameters(self) -> Parameters:
        return {**super().parameters(), "LOW": self.low, "RESULT_WIDTH": self.output.bits}
