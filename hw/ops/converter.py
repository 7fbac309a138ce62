"""FINN's width converter, which changes the number of values in a beat."""

from dataclasses import dataclass
from math import lcm

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.operator import FinnNode, Operator
from sonoflow.hw.ops.tensor import Values


def lane_steps(source: int, sink: int) -> list[tuple[int, int]]:
    """The conversions between two ports. FINN's converter is small only for whole ratios."""
    common = lcm(source, sink)
    return [(before, after) for before, after in ((source, common), (common, sink)) if before != after]


def converter_cost(input_bits: int, output_bits: int) -> Resources:
    wide, narrow = max(input_bits, output_bits), min(input_bits, output_bits)
    return Resources(
        lut=8 + (2 * wide + narrow if input_bits > output_bits else narrow), ff=wide + narrow + 6
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Converter(Operator):
    kind = "convert"
    module = "sonoflow_convert"
    only_moves_values = True
    takes_views = True

    lanes_out: int

    @property
    def output_lanes(self) -> int:
        return self.lanes_out

    def compute(self, *inputs: Values) -> Values:
        return inputs[0]

    def cost(self, family: Family) -> Resources:
        return converter_cost(self.lanes * self.output.bits, self.lanes_out * self.output.bits)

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
