"""Reorders channels. It takes whole pixels, so it is only wires."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.operator import Operator, Parameters, packed
from sonoflow.hw.ops.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Shuffle(Operator):
    kind = "shuffle"
    module = "sonoflow_shuffle"

    order: tuple[int, ...]

    def compute(self, *inputs: Values) -> Values:
        return inputs[0][..., self.order]

    def cost(self, family: Family) -> Resources:
        return Resources(lut=6, ff=3)

    def foldings(self) -> Iterator[Operator]:
        yield replace(self, lanes=self.output.channels)

    def parameters(self) -> Parameters:
        return {**super().parameters(), "ORDER": packed(self.order, 16)}
