"""Multiplies two streams, in LUTs."""

from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.primitives.dot import dot_terms


@dataclass(frozen=True, eq=False, kw_only=True)
class Product(Operator):
    kind = "product"
    module = "sonoflow_product"
    takes_several_pixels = True

    def compute(self, *inputs: Values) -> Values:
        return np.multiply(inputs[0], inputs[1], dtype=np.float32)

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return dot_terms(self.lanes, 1, self.operand_bits[0], self.operand_bits[1], self.output.bits)

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (max(tensor.bits + (not tensor.signed) for tensor in self.inputs),) * 2

    def parameters(self) -> Parameters:
        return {**super().parameters(), "RESULT_WIDTH": self.output.bits}
