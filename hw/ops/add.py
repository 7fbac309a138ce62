"""Adds two streams."""

from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.operator import Operator
from sonoflow.hw.ops.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Add(Operator):
    kind = "add"
    module = "sonoflow_add"

    def compute(self, *inputs: Values) -> Values:
        return np.add(inputs[0], inputs[1], dtype=np.float32)

    def cost(self, family: Family) -> Resources:
        width = self.lanes * self.output.bits
        return Resources(lut=15 + 2 * width, ff=10 + width)
