"""An amount of each thing that an FPGA has."""

from dataclasses import asdict, dataclass
from operator import add, sub

LABELS = {"lut": "LUTs", "ff": "flip-flops", "bram36": "BRAM36", "uram": "URAM", "dsp": "DSPs"}


@dataclass(frozen=True)
class Resources:
    lut: int = 0
    ff: int = 0
    bram36: float = 0  # a BRAM18 counts a half
    uram: int = 0
    dsp: int = 0

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(*map(add, self.amounts(), other.amounts()))

    def __sub__(self, other: "Resources") -> "Resources":
        return Resources(*map(sub, self.amounts(), other.amounts()))

    def __mul__(self, count: int) -> "Resources":
        return Resources(
            self.lut * count, self.ff * count, self.bram36 * count, self.uram * count, self.dsp * count
        )

    def amounts(self) -> tuple[float, ...]:
        return self.lut, self.ff, self.bram36, self.uram, self.dsp

    def excess(self, budget: "Resources") -> list[str]:
        """A phrase for each resource that is over the budget."""
        allowed = asdict(budget)
        return [
            f"{used:,.10g} {LABELS[name]} where the budget is {allowed[name]:,.10g}"
            for name, used in asdict(self).items()
            if used > allowed[name]
        ]
