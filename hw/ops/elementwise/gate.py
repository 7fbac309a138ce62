"""The gate at a network's output, which lets the input through where it should stay as it is."""

from dataclasses import dataclass

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Gate(Operator):
    """y = round(e + (x - e) * g / 255), for an image x and the two channels (e, g). All are bytes."""

    kind = "gate"
    module = "sonoflow_gate"
    takes_several_pixels = True
    takes_steadily = True

    def compute(self, *inputs: Values) -> Values:
        image, levels = (values.astype(np.int32) for values in inputs)
        estimate, gate = levels[..., :1], levels[..., 1:]
        return ((255 * estimate + gate * (image - estimate) + 127) // 255).astype(np.uint8)

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        return {"lanes": self.lanes}

    @property
    def input_lanes(self) -> tuple[int, ...]:
        return self.lanes, 2 * self.lanes

    def parameters(self) -> Parameters:
        return {"LANES": self.lanes}
