"""The numbers of the public Vivado power reports in vivado_power.csv, which names the source of each.

A row with a period is of a routed design with one constrained clock (besides JTAG and a clock generator's
reference) and at least 1,000 LUTs, as the reports round to a milliwatt. The other rows give only leakage.
A component that a report does not list is 0.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from sonoflow.hw.boards.resources import Resources

REPORTS = Path(__file__).with_name("vivado_power.csv")


@dataclass(frozen=True)
class DynamicReport:
    project: str
    family: str
    mhz: float
    cells: Resources
    clocks_mw: float
    logic_mw: float  # with the signals, which are the nets between all cells
    bram_mw: float
    dsp_mw: float

    @property
    def total_mw(self) -> float:
        return self.clocks_mw + self.logic_mw + self.bram_mw + self.dsp_mw


@dataclass(frozen=True)
class LeakageReport:
    project: str
    device: str
    junction_c: float
    mw: float


def dynamic_reports() -> list[DynamicReport]:
    return [
        DynamicReport(
            project=row["project"],
            family=row["family"],
            mhz=1000 / float(row["period_ns"]),
            cells=Resources(
                lut=int(row["logic_luts"]) + int(row["ram_luts"]) + int(row["shift_luts"]),
                ff=int(row["ff"]),
                bram36=float(row["bram36"]),
                dsp=int(row["dsp"]),
            ),
            clocks_mw=_mw(row["clocks_w"]),
            logic_mw=_mw(row["logic_w"]) + _mw(row["signals_w"]),
            bram_mw=_mw(row["bram_w"]),
            dsp_mw=_mw(row["dsp_w"]),
        )
        for row in _rows()
        if row["period_ns"]
    ]


def leakage_reports() -> list[LeakageReport]:
    """A Zynq counts only with its processor running, which leaks too, and warms the whole die."""
    return [
        LeakageReport(row["project"], device_of(row["part"]), float(row["junction_c"]), _mw(row["static_w"]))
        for row in _rows()
        if row["processor"] == "on" or not device_of(row["part"]).startswith(("7z", "zu", "k"))
    ]


def leakage_mw(device: str, reports: Sequence[LeakageReport]) -> float | None:
    """None with no report of this device: size alone misleads, as devices of unlike size share a die."""
    reported = [report.mw for report in reports if report.device == device]
    return median(reported) if reported else None


def device_of(part: str) -> str:
    """A part's name without its grades and package: 7z020, 7a35 or zu3eg."""
    found = re.match(r"x[caq](7[aksz]\d+|zu\d+[a-z]{2}|k\d+)", part.lower())
    return found[1] if found else part


def _rows() -> list[dict[str, str]]:
    with REPORTS.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _mw(watts: str) -> float:
    return 0.5 if watts == "<0.001" else 1000 * float(watts)
