"""The largest of a window's pixels, in each channel."""

from dataclasses import dataclass

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Max(Operator):
    kind = "max"
    module = "sonoflow_max"
    takes_steadily = True

    @property
    def taps(self) -> int:
        return self.inputs[0].channels // self.output.channels

    def compute(self, *inputs: Values) -> Values:
        return inputs[0].reshape(*inputs[0].shape[:-1], self.taps, -1).max(axis=-2)

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return {"control": 1, "bits": self.lanes * self.output.bits}

    def parameters(self) -> Parameters:
        fold = self.output.channels // self.lanes
        return {**super().parameters(), "FOLD": fold, "TAPS": self.taps, "SIGNED": int(self.output.signed)}
