"""Repeats each pixel's channels. With DepthToSpace, that is a nearest resize."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import unconstrained_ram
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.stream.shuffle import Shuffle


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
        depth = 2 ** max(1, (self._fold - 1).bit_length())
        return self.logic() + unconstrained_ram(depth, self.lanes * self.output.bits, family)

    def terms(self) -> dict[str, float]:
        return {"control": 1, "counter bits": (self._fold * self.times).bit_length()}

    def foldings(self) -> Iterator[Operator]:
        """With whole pixels in a beat, it is only wires."""
        order = tuple(range(self.inputs[0].channels)) * self.times
        yield from super().foldings()
        yield from Shuffle(inputs=self.inputs, output=self.output, order=order).foldings()

    @property
    def _fold(self) -> int:
        return self.inputs[0].channels // self.lanes

    @property
    def burst_beats(self) -> int:
        """It has room for the next pixel only while it gives the last copy."""
        return self._fold

    def parameters(self) -> Parameters:
        return {**super().parameters(), "FOLD": self._fold, "TIMES": self.times}
