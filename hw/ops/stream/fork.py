"""Gives each reader of a stream a copy of its own."""

from dataclasses import dataclass

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Fork(Operator):
    kind = "fork"
    module = "sonoflow_fork"
    only_moves_values = True
    takes_views = True
    takes_several_pixels = True
    takes_steadily = True

    copies: int = 2

    def compute(self, *inputs: Values) -> Values:
        return inputs[0]

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return {"outputs": self.copies}

    @property
    def output_count(self) -> int:
        return self.copies

    def parameters(self) -> Parameters:
        return {**super().parameters(), "OUTPUTS": self.copies}
