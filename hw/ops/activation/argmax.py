"""The number of each pixel's largest channel, or of the first such."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters, divisors
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class ArgMax(Operator):
    kind = "argmax"
    module = "sonoflow_argmax"
    takes_steadily = True

    def compute(self, *inputs: Values) -> Values:
        return inputs[0].argmax(axis=-1, keepdims=True).astype(np.uint8)

    def foldings(self) -> Iterator[Operator]:
        return (replace(self, lanes=lanes) for lanes in divisors(self.inputs[0].channels))

    @property
    def output_lanes(self) -> int:
        return 1

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return {"control": 1, "compared bits": self.lanes * self.operand_bits[0]}

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.inputs[0].bits + (not self.inputs[0].signed),)

    def parameters(self) -> Parameters:
        return {**super().parameters(), "FOLD": self.inputs[0].channels // self.lanes}
