"""Puts the channels of several streams side by side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters, packed
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Concat(Operator):
    """It passes the beats of each input in turn."""

    kind = "concat"
    module = "sonoflow_concat"

    def compute(self, *inputs: Values) -> Values:
        return np.concatenate(inputs, axis=-1)

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return {
            "inputs": len(self.inputs),
            "multiplexed bits": len(self.inputs) * self.lanes * self.output.bits,
        }

    def foldings(self) -> Iterator[Operator]:
        for lanes in self.lane_choices():
            yield Concat(inputs=self.inputs, output=self.output, lanes=lanes)
        for lanes in (self.output.channels, *self.pixel_lanes()):
            yield WideConcat(inputs=self.inputs, output=self.output, lanes=lanes)

    def parameters(self) -> Parameters:
        beats = [tensor.channels // self.lanes for tensor in self.inputs]
        return {**super().parameters(), "INPUTS": len(beats), "BEATS": packed(beats, 16)}


@dataclass(frozen=True, eq=False, kw_only=True)
class WideConcat(Concat):
    """With whole pixels in a beat, it is only wires."""

    kind = "wideconcat"
    module = "sonoflow_wide_concat"

    @property
    def input_lanes(self) -> tuple[int, ...]:
        return tuple(tensor.channels * self.lanes // self.output.channels for tensor in self.inputs)

    def terms(self) -> dict[str, float]:
        return {"inputs": len(self.inputs)}

    def parameters(self) -> Parameters:
        channels = [tensor.channels for tensor in self.inputs]
        return {
            "LANES": self.lanes,
            "WIDTH": self.output.bits,
            "INPUTS": len(channels),
            "CHANNELS": packed(channels, 16),
        }
