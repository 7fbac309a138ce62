"""An amount of each thing that an FPGA has."""

from dataclasses import asdict, dataclass
from math import ceil
from operator import add, sub
from typing import Any

LUTS_IN_A_SLICE = 4
LABELS = {
    "lut": "LUTs",
    "slices": "slices",
    "ff": "flip-flops",
    "bram36": "BRAM36",
    "uram": "URAM",
    "dsp": "DSPs",
}


@dataclass(frozen=True)
class Resources:
    lut: int = 0
    ff: int = 0
    bram36: float = 0  # a BRAM18 counts a half
    uram: int = 0
    dsp: int = 0
    # Each holds four LUTs, or four bits of a carry chain with their LUTs. On UltraScale+ it is half a CLB.
    slices: int = 0

    @staticmethod
    def of_logic(lut: int, ff: int = 0) -> "Resources":
        """With no carry chain, so that its LUTs fill their slices."""
        return Resources(lut=lut, ff=ff, slices=ceil(lut / LUTS_IN_A_SLICE))

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(*map(add, self.amounts(), other.amounts()))

    def __sub__(self, other: "Resources") -> "Resources":
        return Resources(*map(sub, self.amounts(), other.amounts()))

    def __mul__(self, count: int) -> "Resources":
        return Resources(*(amount * count for amount in self.amounts()))

    def amounts(self) -> tuple[Any, ...]:
        return self.lut, self.ff, self.bram36, self.uram, self.dsp, self.slices

    def excess(self, budget: "Resources") -> list[str]:
        """A phrase for each resource that is over the budget."""
        allowed = asdict(budget)
        return [
            f"{used:,.10g} {LABELS[name]} where the budget is {allowed[name]:,.10g}"
            for name, used in asdict(self).items()
            if used > allowed[name]
        ]
