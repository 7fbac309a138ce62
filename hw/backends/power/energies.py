"""The energy that each kind of cell takes in a cycle, and its fit to the reports."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from statistics import geometric_mean, median

import numpy as np
from scipy.optimize import least_squares

from sonoflow.hw.backends.power.reports import DynamicReport
from sonoflow.hw.boards.families import Family
from sonoflow.hw.boards.resources import Resources

BRAM36_IN_A_URAM = 8  # by their bits, as no report has a URAM
OUTLIER_ERROR = 0.3  # beyond this logarithm of a ratio, an error counts linearly and not squared


@dataclass(frozen=True)
class Energies:
    """Picojoules for one cell in one cycle, which is also microwatts for each MHz."""

    clock_per_lut: float
    clock_per_ff: float
    lut: float  # with the flip-flops and nets around it
    bram36: float
    dsp: float

    def clocks_mw(self, cells: Resources, mhz: float) -> float:
        return (self.clock_per_lut * cells.lut + self.clock_per_ff * cells.ff) * mhz / 1000

    def switching_mw(self, cells: Resources, mhz: float) -> float:
        memories = cells.bram36 + BRAM36_IN_A_URAM * cells.uram
        picojoules = self.lut * cells.lut + self.bram36 * memories + self.dsp * cells.dsp
        return picojoules * mhz / 1000

    def total_mw(self, cells: Resources, mhz: float) -> float:
        return self.clocks_mw(cells, mhz) + self.switching_mw(cells, mhz)


def fit(reports: Sequence[DynamicReport], family: Family) -> Energies:
    """The reports of UltraScale+ are too few for five figures, so they give one factor on the 7-series'."""
    energies = _fit_components([report for report in reports if report.family == "zynq7"])
    if family == "zynq7":
        return energies
    factor = geometric_mean(
        report.total_mw / energies.total_mw(report.cells, report.mhz)
        for report in reports
        if report.family == family
    )
    return Energies(*(factor * energy for energy in astuple(energies)))


def _fit_components(reports: Sequence[DynamicReport]) -> Energies:
    """Each component has its own fit, as the totals cannot tell apart cells that come together."""
    return Energies(
        *_fit_clocks(reports),
        lut=_median_energy((report.logic_mw, report.mhz, report.cells.lut) for report in reports),
        bram36=_median_energy((report.bram_mw, report.mhz, report.cells.bram36) for report in reports),
        dsp=_median_energy((report.dsp_mw, report.mhz, report.cells.dsp) for report in reports),
    )


def _median_energy(components: Iterable[tuple[float, float, float]]) -> float:
    """A median, because Vivado gives next to nothing for cells that it takes to be disabled."""
    return median(1000 * mw / mhz / count for mw, mhz, count in components if count)


def _fit_clocks(reports: Sequence[DynamicReport]) -> tuple[float, float]:
    """The non-negative energies for a LUT and a flip-flop that have the least relative error."""
    cells = np.array([(report.cells.lut, report.cells.ff) for report in reports])
    reported = np.array([1000 * report.clocks_mw / report.mhz for report in reports])
    fitted = least_squares(
        lambda energies: np.log(cells @ energies / reported),
        (0.01, 0.01),
        bounds=(0, np.inf),
        x_scale="jac",
        loss="soft_l1",
        f_scale=OUTLIER_ERROR,
    )
    return float(fitted.x[0]), float(fitted.x[1])
