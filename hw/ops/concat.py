"""Puts the channels of several streams side by side."""

from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.operator import Operator, Parameters, packed
from sonoflow.hw.ops.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Concat(Operator):
    kind = "concat"
    module = "sonoflow_concat"

    def compute(self, *inputs: Values) -> Values:
        return np.concatenate(inputs, axis=-1)

    def cost(self, family: Family) -> Resources:
        width = self.lanes * self.output.bits
        return Resources(lut=len(self.inputs) * (10 + width // 2), ff=8 * len(self.inputs))

    def parameters(self) -> Parameters:
        beats = [tensor.channels // self.lanes for tensor in self.inputs]
        return {**super().parameters(), "INPUTS": len(beats), "BEATS": packed(beats, 16)}
