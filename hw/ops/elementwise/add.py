"""Adds two streams."""

from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Add(Operator):
    kind = "add"
    module = "sonoflow_add"
    takes_several_pixels = True

    def compute(self, *inputs: Values) -> Values:
        return np.add(inputs[0], inputs[1], dtype=np.float32)

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return {"control": 1, "bits": self.lanes * self.output.bits}
