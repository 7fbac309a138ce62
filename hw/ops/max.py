"""The largest of a window's pixels, in each channel."""

from dataclasses import dataclass

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.operator import Operator, Parameters
from sonoflow.hw.ops.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Max(Operator):
    kind = "max"
    module = "sonoflow_max"

    @property
    def taps(self) -> int:
        return self.inputs[0].channels // self.output.channels

    def compute(self, *inputs: Values) -> Values:
        return inputs[0].reshape(*inputs[0].shape[:-1], self.taps, -1).max(axis=-2)

    def cost(self, family: Family) -> Resources:
        width = self.lanes * self.output.bits
        return Resources(lut=15 + 2 * width, ff=10 + width)

    def parameters(self) -> Parameters:
        fold = self.output.channels // self.lanes
        return {**super().parameters(), "FOLD": fold, "SIGNED": int(self.output.signed)}
