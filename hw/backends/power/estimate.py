"""The core's power and energy for a frame, from its cells, its clock and how busy it is."""

from dataclasses import dataclass
from functools import cache

from sonoflow.hw.backends.power.energies import Energies, fit
from sonoflow.hw.backends.power.reports import device_of, dynamic_reports, leakage_mw, leakage_reports
from sonoflow.hw.boards.board import Board
from sonoflow.hw.boards.families import Family
from sonoflow.hw.boards.resources import Resources


@dataclass(frozen=True)
class PowerEstimate:
    core_mw: float  # dynamic, of the core's fabric alone
    static_mw: float | None  # the whole part's leakage, if there is a report of that device
    mj_per_frame: float  # of core_mw
    idle_mw: float  # the clock tree's part of core_mw, which is spent between frames too


def estimate_power(
    resources: Resources, board: Board, *, clock_mhz: float, fps: float, busy: float
) -> PowerEstimate:
    """`busy` is the share of cycles in which the core works, when it is given `fps` frames a second."""
    if not 0 <= busy <= 1:
        raise ValueError(f"busy must be 0 to 1, not {busy}.")
    if not (clock_mhz > 0 and fps > 0):
        raise ValueError(f"clock_mhz and fps must be above 0, not {clock_mhz} and {fps}.")
    energies = _fitted_energies(board.family)
    idle_mw = energies.clocks_mw(resources, clock_mhz)
    core_mw = idle_mw + busy * energies.switching_mw(resources, clock_mhz)
    return PowerEstimate(
        core_mw=core_mw,
        static_mw=leakage_mw(device_of(board.part), leakage_reports()),
        mj_per_frame=core_mw / fps,
        idle_mw=idle_mw,
    )


@cache
def _fitted_energies(family: Family) -> Energies:
    return fit(dynamic_reports(), family)
