"""FINN's width converter, which changes the number of values in a beat."""

from dataclasses import dataclass
from math import lcm
from typing import ClassVar

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import FinnNode, Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values


def lane_steps(source: int, sink: int) -> list[tuple[int, int]]:
    """The conversions between two ports. FINN's converter is small only for whole ratios."""
    common = lcm(source, sink)
    return [(before, after) for before, after in ((source, common), (common, sink)) if before != after]


@dataclass(frozen=True, eq=False, kw_only=True)
class Converter(Operator):
    kind = "convert"
    module = "sonoflow_convert"
    only_moves_values = True
    takes_views = True
    passes_ready = False
    folding_names: ClassVar[dict[str, str]] = {}  # its neighbours decide its size

    lanes_out: int

    @property
    def output_lanes(self) -> int:
        return self.lanes_out

    def compute(self, *inputs: Values) -> Values:
        return inputs[0]

    def cost(self, family: Family) -> Resources:
        return self.logic()

    def terms(self) -> dict[str, float]:
        narrow, wide = sorted(lanes * self.output.bits for lanes in (self.lanes, self.lanes_out))
        way = "splitting" if self.lanes > self.lanes_out else "joining"
        return {"control": 1, f"wide bits, {way}": wide, f"narrow bits, {way}": narrow}

    def parameters(self) -> Parameters:
        return {"WIDTH_IN": self.lanes * self.output.bits, "WIDTH_OUT": self.lanes_out * self.output.bits}

    def as_finn_node(self) -> FinnNode:
        attributes = {
            "inWidth": self.lanes * self.output.bits,
            "outWidth": self.lanes_out * self.output.bits,
            "dataType": self.output.datatype.name,
            "inShape": self.output.shape,
            "outShape": self.output.shape,
        }
        return FinnNode("StreamingDataWidthConverter_rtl", attributes)

    @property
    def detail(self) -> str:
        return f"{self.lanes} to {self.lanes_out} lanes"
