"""Prints the fitted energies, and tests the fit on other projects' reports.

python -m sonoflow.hw.backends.power.calibration
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median, quantiles
from typing import get_args

from sonoflow.hw.backends.power.energies import fit
from sonoflow.hw.backends.power.reports import (
    DynamicReport,
    LeakageReport,
    dynamic_reports,
    leakage_mw,
    leakage_reports,
)
from sonoflow.hw.boards.families import Family


@dataclass(frozen=True)
class HeldOutError:
    """Each ratio is an estimate over Vivado's figure, by a fit that saw nothing of that project."""

    ratios: list[float]

    @property
    def factors(self) -> list[float]:
        """Twice too high and twice too low are both 2."""
        return [max(ratio, 1 / ratio) for ratio in self.ratios]

    @property
    def median(self) -> float:
        return median(self.factors)

    @property
    def percentile_90(self) -> float:
        return quantiles(self.factors, n=10, method="inclusive")[-1]

    def __str__(self) -> str:
        return (
            f"{len(self.ratios)} reports, median factor {self.median:.2f}, "
            f"90th percentile {self.percentile_90:.2f}, ratios from {min(self.ratios):.2f} "
            f"to {max(self.ratios):.2f} with median {median(self.ratios):.2f}"
        )


def dynamic_error(reports: Sequence[DynamicReport], family: Family, *, idle: bool = False) -> HeldOutError:
    """Of all the dynamic power, or of the clocks' alone if `idle`."""
    ratios = []
    for report in reports:
        if report.family == family:
            energies = fit([other for other in reports if other.project != report.project], family)
            if idle:
                ratios.append(energies.clocks_mw(report.cells, report.mhz) / report.clocks_mw)
            else:
                ratios.append(energies.total_mw(report.cells, report.mhz) / report.total_mw)
    return HeldOutError(ratios)


def leakage_error(reports: Sequence[LeakageReport]) -> HeldOutError:
    """Over the devices that more than one project reports."""
    ratios = []
    for report in reports:
        estimate = leakage_mw(report.device, [other for other in reports if other.project != report.project])
        if estimate is not None:
            ratios.append(estimate / report.mw)
    return HeldOutError(ratios)


def main() -> None:
    reports, leakages = dynamic_reports(), leakage_reports()
    for family in get_args(Family):
        energies = ", ".join(f"{name} {pj:.3g}" for name, pj in asdict(fit(reports, family)).items())
        print(f"{family}, pJ a cycle: {energies}")
        print(f"  held-out dynamic power: {dynamic_error(reports, family)}")
        print(f"  held-out clock power: {dynamic_error(reports, family, idle=True)}")
    print(f"held-out leakage: {leakage_error(leakages)}")
    for device in sorted({report.device for report in leakages}):
        junction_c = median(report.junction_c for report in leakages if report.device == device)
        print(f"  {device}: {leakage_mw(device, leakages):.0f} mW at {junction_c:.0f} C")


if __name__ == "__main__":
    main()
