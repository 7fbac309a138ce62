"""What the compiler and Vivado need to know of a board."""

import re
from dataclasses import asdict, dataclass, field, replace
from math import prod

from sonoflow.board.clock import divisors
from sonoflow.board.errors import UsageError
from sonoflow.hw.boards.cascades import DspColumns
from sonoflow.hw.boards.families import FAMILIES, Family, PartFamily, Parts
from sonoflow.hw.boards.resources import LABELS, Resources

SLOWEST_CLOCK_MHZ = 1


@dataclass(frozen=True)
class Board:
    name: str
    part: str
    part_family: PartFamily
    clock_mhz: float
    crystal_mhz: float  # of the processing system, or 0 if there is none
    resources: Resources
    ps: tuple[tuple[str, str], ...] = ()  # further properties of Vivado's processing system block
    reserve: Resources = field(default_factory=Resources)  # what the rest of the scanner already uses
    pll_mhz: float | None = None  # what the fabric's clock is divided from, if that is known
    host: str = "pynq"  # the board's name on the network, as its PYNQ image has it
    notebooks: str = "/home/xilinx/jupyter_notebooks"
    user: str = "xilinx"

    @property
    def parts(self) -> Parts:
        return FAMILIES[self.part_family]

    @property
    def family(self) -> Family:
        """The kind of its programmable logic, which is all that the compiler must know."""
        return self.parts.logic

    @property
    def vivado_families(self) -> list[str]:
        """A part for cars (xa), for defence (xq) or for a low voltage has a family of its own in Vivado."""
        part, commercial = self.part.lower(), self.parts.in_vivado
        grade, low_voltage = part[1].replace("c", ""), "l" if re.match(r"x\w7[ak]\d+tl", part) else ""
        return list(dict.fromkeys([commercial, f"{grade}{commercial}{low_voltage}"]))

    @property
    def has_processor(self) -> bool:
        return self.parts.ps_prefix is not None

    @property
    def left(self) -> Resources:
        """What the rest of the scanner leaves of the part."""
        return self.resources - self.reserve

    @property
    def room(self) -> str:
        """Where a design must fit, in words."""
        return f"what is left of {self.name}" if any(self.reserve.amounts()) else self.name

    @property
    def budget(self) -> Resources:
        """The core's share of what is left. The rest is for the DMA, the interconnect and routing."""
        left = self.left
        logic = {"lut": left.lut * 8 // 10, "ff": left.ff * 8 // 10, "slices": left.slices * 9 // 10}
        return replace(left, bram36=left.bram36 * 9 // 10, **logic)

    @property
    def dsp_columns(self) -> DspColumns:
        return DspColumns(self.left.dsp, self.family)

    def reserving(self, reserve: Resources) -> "Board":
        """This board with `reserve` in place of its own."""
        for name, whole in asdict(self.resources).items():
            taken = getattr(reserve, name)
            # A small core can do without block memory and DSPs, but not without logic.
            if taken > whole or (taken == whole and name in ("lut", "ff")):
                raise UsageError(
                    f"A reserve of {taken:,.10g} {LABELS[name]} leaves none for the core: "
                    f"{self.name} has {whole:,.10g}."
                )
        return replace(self, reserve=replace(reserve, slices=Resources.of_logic(reserve.lut).slices))

    def reachable_clock(self, mhz: float) -> float:
        """The fastest clock at or below `mhz` that the PLL makes, to the kHz. The driver picks the same."""
        if self.pll_mhz is None:
            return mhz
        return round(self.pll_mhz / prod(divisors(self.pll_mhz, mhz)), 3)

    def check_clock(self, clock_mhz: float) -> None:
        fastest = self.parts.fastest_clock_mhz
        if not SLOWEST_CLOCK_MHZ <= clock_mhz <= fastest:
            raise UsageError(
                f"The clock of {self.name} must be {SLOWEST_CLOCK_MHZ} to {fastest} MHz, not {clock_mhz:g}."
            )
