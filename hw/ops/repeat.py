"""Repeats each pixel's channels. With DepthToSpace, that is a nearest resize."""

from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.operator import Operator, Parameters
from sonoflow.hw.ops.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Repeat(Operator):
    kind = "repeat"
    module = "sonoflow_repeat"

    @property
    def times(self) -> int:
        return self.output.channels // self.inputs[0].channels

    def compute(self, *inputs: Values) -> Values:
        return np.tile(inputs[0], self.times)

    def cost(self, family: Family) -> Resources:
        width = self.lanes * self.output.bits
        return Resources(lut=15 + 2 * width, ff=10 + width)

    def parameters(self) -> Parameters:
        return {**super().parameters(), "FOLD": self.inputs[0].channels // self.lanes}
