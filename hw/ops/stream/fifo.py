"""FINN's FIFO."""

from dataclasses import dataclass
from math import ceil, log2
from typing import ClassVar, Literal

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import LUTS_PER_BRAM36, block_ram, distributed_ram, unconstrained_ram
from sonoflow.hw.ops.core.operator import FinnNode, Operator, Parameters
from sonoflow.hw.ops.core.tensor import Values

SHIFT_REGISTER_DEPTH = 33  # up to here it is one shift-register LUT for each bit, so there is nothing to save


def fifo_style(depth: int, width: int) -> Literal["srl", "distributed", "block"]:
    if depth <= SHIFT_REGISTER_DEPTH:
        return "srl"
    in_luts = distributed_ram(2 ** ceil(log2(depth - 1)), width, "zynq7").lut
    return "distributed" if in_luts < LUTS_PER_BRAM36 * block_ram(depth, width).bram36 else "block"


def fifo_depth(pixels: int, channels: int, lanes: int) -> int:
    return max(SHIFT_REGISTER_DEPTH, ceil(pixels * channels / lanes))


def fifo_memory(depth: int, width: int, family: Family) -> Resources:
    address_bits = ceil(log2(depth - 1))
    if fifo_style(depth, width) == "srl":
        return Resources.of_logic(lut=width, ff=width)
    if fifo_style(depth, width) == "distributed":
        return distributed_ram(2**address_bits, width, family)
    # FINN builds a deep FIFO as a power of two and, where that is less than the next, a smaller one.
    lower = 2 ** (address_bits - 1)
    upper = 2 ** max(1, ceil(log2(depth - 1 - lower)))
    if address_bits <= 9 or upper == lower:
        return block_ram(2 * lower, width) + Resources(ff=width)
    return (
        block_ram(lower, width)
        + unconstrained_ram(upper, width, family)
        + Resources.of_logic(lut=width, ff=2 * width)
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Fifo(Operator):
    kind = "fifo"
    module = "sonoflow_fifo"
    only_moves_values = True
    takes_views = True
    passes_ready = False
    folding_names: ClassVar[dict[str, str]] = {}  # its neighbours decide its size

    depth: int  # in beats

    @property
    def width(self) -> int:
        return self.lanes * self.output.bits

    def compute(self, *inputs: Values) -> Values:
        return inputs[0]

    def cost(self, family: Family) -> Resources:
        return self.logic() + fifo_memory(self.depth, self.width, family)

    def terms(self) -> dict[str, float]:
        return {"address bits": ceil(log2(self.depth - 1))}

    def parameters(self) -> Parameters:
        in_bram = fifo_style(self.depth, self.width) == "block"
        return {"WIDTH": self.width, "DEPTH": self.depth, "IN_BRAM": int(in_bram)}

    def as_finn_node(self) -> FinnNode:
        attributes = {
            "ram_style": fifo_style(self.depth, self.width),
            "dataType": self.output.datatype.name,
            "normal_shape": self.output.shape,
            "folded_shape": [self.output.size // self.lanes, self.lanes],
        }
        return FinnNode("StreamingFIFO_rtl", attributes)

    @property
    def detail(self) -> str:
        return f"{self.depth:,} beats of {self.width} bits, {fifo_style(self.depth, self.width)}"
