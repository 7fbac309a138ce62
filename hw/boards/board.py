"""What the compiler and Vivado need to know of a board."""

from dataclasses import dataclass
from typing import Literal

from sonoflow.board.errors import UsageError
from sonoflow.hw.boards.resources import Resources

Family = Literal["zynq7", "zynqmp"]

# The fastest that each processing system can clock the programmable logic.
FASTEST_CLOCK_MHZ = {"zynq7": 250, "zynqmp": 333}
SLOWEST_CLOCK_MHZ = 1


@dataclass(frozen=True)
class Board:
    name: str
    part: str
    family: Family
    clock_mhz: float
    crystal_mhz: float
    resources: Resources
    ps: tuple[tuple[str, str], ...] = ()  # further properties of Vivado's processing system block

    @property
    def budget(self) -> Resources:
        """The core's share of the part. The rest is for the DMA, the interconnect and routing."""
        part = self.resources
        return Resources(
            lut=part.lut * 8 // 10,
            ff=part.ff * 8 // 10,
            bram36=part.bram36 * 9 // 10,
            uram=part.uram,
            dsp=part.dsp,
        )

    def check_clock(self, clock_mhz: float) -> None:
        fastest = FASTEST_CLOCK_MHZ[self.family]
        if not SLOWEST_CLOCK_MHZ <= clock_mhz <= fastest:
            raise UsageError(
                f"The clock of {self.name} must be {SLOWEST_CLOCK_MHZ} to {fastest} MHz, not {clock_mhz:g}."
            )
