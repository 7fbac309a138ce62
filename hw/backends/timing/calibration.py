"""Fits the allowances of delays.py to paths that Vivado routed, and tests the fit on other projects' paths.

    python -m sonoflow.hw.backends.timing.calibration

vivado_paths.csv has the numbers of each path, and the public report that they were read from. `cells` lists
arc:ns and `nets` lists loads:ns. docs/timing.md says how the paths were chosen.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from pathlib import Path
from statistics import mean, median

from scipy.optimize import least_squares

from sonoflow.hw.backends.timing.delays import DELAYS, Delays

PATHS = Path(__file__).with_name("vivado_paths.csv")
OUTLIER_ERROR = 0.1  # beyond this share of a path's delay, an error counts linearly and not squared


@dataclass(frozen=True)
class RoutedPath:
    project: str
    ns: float  # the shortest period that it allows
    clocking_ns: float
    cells: list[tuple[str, float]]
    loads: list[int]  # of each net that leaves its slice

    def estimate(self, delays: Delays) -> float:
        # No core of ours has a path through a DSP, so those arcs have no figure but the report's.
        logic = sum(ns if arc == "inside_dsp" else getattr(delays, arc) for arc, ns in self.cells)
        return logic + sum(map(delays.routing, self.loads)) + delays.clocking


def routed_paths(family: str) -> list[RoutedPath]:
    def pairs(text: str) -> list[list[str]]:
        return [word.split(":") for word in text.split()]

    with PATHS.open(encoding="utf-8", newline="") as file:
        return [
            RoutedPath(
                project=row["project"],
                ns=float(row["period_ns"]) - float(row["slack_ns"]),
                clocking_ns=float(row["clocking_ns"]),
                cells=[(arc, float(ns)) for arc, ns in pairs(row["cells"])],
                loads=[int(loads) for loads, _ in pairs(row["nets"])],
            )
            for row in csv.DictReader(file)
            if row["family"] == family
        ]


def fit(paths: Sequence[RoutedPath], cells: Delays) -> Delays:
    """`cells`, with the allowances that best give the paths' whole delays."""
    clocking = mean(path.clocking_ns for path in paths)

    def allowing(routing: Sequence[float]) -> Delays:
        return replace(cells, net=routing[0], net_per_doubling=routing[1], clocking=clocking)

    def errors(routing: Sequence[float]) -> list[float]:
        delays = allowing(routing)
        return [log(path.estimate(delays) / path.ns) for path in paths]

    return allowing(least_squares(errors, (0.5, 0.2), bounds=(0, 5), loss="soft_l1", f_scale=OUTLIER_ERROR).x)


def held_out_errors(paths: Sequence[RoutedPath], cells: Delays) -> list[float]:
    """Each path's estimate over its real delay, less one, by a fit that saw nothing of its project."""
    errors = []
    for project in sorted({path.project for path in paths}):
        delays = fit([path for path in paths if path.project != project], cells)
        errors += [path.estimate(delays) / path.ns - 1 for path in paths if path.project == project]
    return errors


def reported_cell_delays(paths: Sequence[RoutedPath]) -> dict[str, float]:
    arcs = [cell for path in paths for cell in path.cells]
    return {name: median(ns for arc, ns in arcs if arc == name) for name in sorted(dict(arcs))}


def main() -> None:
    for family, cells in DELAYS.items():
        paths = routed_paths(family)
        fitted, errors = fit(paths, cells), held_out_errors(paths, cells)
        sizes = [abs(error) for error in errors]
        print(f"{family}: {len(paths)} paths from {len({path.project for path in paths})} projects")
        print(
            f"  net={fitted.net:.3f}, net_per_doubling={fitted.net_per_doubling:.3f}, "
            f"clocking={fitted.clocking:.3f}"
        )
        print(
            f"  held-out error: median {median(sizes):.0%}, mean {mean(sizes):.0%}, "
            f"bias {mean(errors):+.0%}, from {min(errors):+.0%} to {max(errors):+.0%}"
        )
        print(f"  more than 15% too short: {sum(error < -0.15 for error in errors)} paths")
        medians = ", ".join(f"{arc} {ns:.3f}" for arc, ns in reported_cell_delays(paths).items())
        print(f"  median cell delays in the reports: {medians}")


if __name__ == "__main__":
    main()
