"""The scanner's strength knob, which mixes the network's result with its input."""

from dataclasses import dataclass

import numpy as np

from sonoflow.board.strength import FULL, blend
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Strength(Operator):
    """It takes the image and the result. Being a node, it has the image's delay sized by the schedule."""

    kind = "strength"
    module = "sonoflow_strength"
    takes_several_pixels = True
    takes_steadily = True

    strength: int = FULL  # what `compute` assumes. The hardware has it from the shell, for each frame

    def compute(self, *inputs: Values) -> Values:
        image, result = (values.astype(np.uint8) for values in inputs)
        return result if self.strength == FULL else blend(image, result, self.strength)

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return {"control": 1, "lanes": self.lanes}

    @property
    def side_ports(self) -> dict[str, tuple[str, int]]:
        return {
            "strength_data": ("input", 9),
            "strength_valid": ("input", 1),
            "strength_ready": ("output", 1),
        }

    def parameters(self) -> Parameters:
        return {"LANES": self.lanes, "BEATS": self.output.size // self.lanes}
