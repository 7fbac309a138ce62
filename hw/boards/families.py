"""The families of parts that a board file may name."""

from dataclasses import dataclass
from typing import Literal

# The kinds of programmable logic, each named for its Zynq. Every 7-series part has the Zynq-7000's.
Family = Literal["zynq7", "zynqmp"]
PartFamily = Literal["zynq7", "zynqmp", "artix7", "spartan7", "kintex7"]


@dataclass(frozen=True)
class Parts:
    logic: Family
    pattern: str  # of Vivado's names for them
    in_vivado: str  # the family's own name there
    fastest_clock_mhz: int  # on a Zynq, that its processing system makes
    ps_prefix: str | None = None  # of that system's properties, if there is one


FAMILIES: dict[PartFamily, Parts] = {
    "zynq7": Parts("zynq7", r"x[caq]7z\d[\w-]+", "zynq", 250, "PCW_"),
    "zynqmp": Parts("zynqmp", r"x[caq](zu|k)\d[\w-]+", "zynquplus", 333, "PSU_"),
    "artix7": Parts("zynq7", r"x[caq]7a\d[\w-]+", "artix7", 400),
    "spartan7": Parts("zynq7", r"x[caq]7s\d[\w-]+", "spartan7", 400),
    "kintex7": Parts("zynq7", r"x[caq]7k\d[\w-]+", "kintex7", 400),
}
