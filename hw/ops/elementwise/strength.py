"""The scanner's strength knob, which mixes the network's result with its input."""

from dataclasses import dataclass

import numpy as np

from sonoflow.board.depth import with_low_bits
from sonoflow.board.strength import FULL, blend
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Strength(Operator):
    """It takes the image and the result. Being a node, it has the image's delay sized by the schedule.

    A third input has what the network did not see: a deep pixel's low bits, and below them a mask's bit.
    """

    kind = "strength"
    module = "sonoflow_strength"
    takes_several_pixels = True
    takes_steadily = True
    rasters = 1

    strength: int = FULL  # what `compute` assumes. The hardware has it from the shell, for each frame

    def compute(self, *inputs: Values) -> Values:
        image, result = (values.astype(np.uint8) for values in inputs[:2])
        mixed = result if self.strength == FULL else blend(image, result, self.strength)
        if len(inputs) == 2:
            return mixed
        unseen = inputs[2].astype(np.uint16)
        mixed = np.where(unseen & self._mask_bits, image, mixed)
        return with_low_bits(mixed, unseen >> self._mask_bits, self.output.bits)

    @property
    def _low_bits(self) -> int:
        return self.output.bits - self.inputs[0].bits

    @property
    def _mask_bits(self) -> int:
        return sum(unseen.bits for unseen in self.inputs[2:]) - self._low_bits

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return tuple(tensor.bits for tensor in self.inputs)

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return {"control": 1, "lanes": self.lanes, "varying rasters": self.varying_rasters}

    @property
    def side_ports(self) -> dict[str, tuple[str, int]]:
        return super().side_ports | {
            "strength_data": ("input", 9),
            "strength_valid": ("input", 1),
            "strength_ready": ("output", 1),
        }

    def parameters(self) -> Parameters:
        beats = self.output.raster(self.output.width * self.output.channels // self.lanes)
        return {"LANES": self.lanes, **beats, "LOW_BITS": self._low_bits, "MASK": self._mask_bits}
