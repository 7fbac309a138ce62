"""Picks channels, in any order. It takes whole pixels, so it is only wires."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters, packed
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Shuffle(Operator):
    kind = "shuffle"
    module = "sonoflow_shuffle"
    takes_steadily = True

    order: tuple[int, ...]

    def compute(self, *inputs: Values) -> Values:
        return inputs[0][..., self.order]

    def cost(self, family: Family) -> Resources:
        return Resources()

    def foldings(self) -> Iterator[Operator]:
        return (replace(self, lanes=lanes) for lanes in (self.output.channels, *self.pixel_lanes()))

    @property
    def input_lanes(self) -> tuple[int, ...]:
        return (self.inputs[0].channels * max(1, self.lanes // self.output.channels),)

    def parameters(self) -> Parameters:
        (lanes,) = self.input_lanes
        order = [
            first + channel for first in range(0, lanes, self.inputs[0].channels) for channel in self.order
        ]
        return {**super().parameters(), "INPUT_LANES": lanes, "ORDER": packed(order, 16)}
