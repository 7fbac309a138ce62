from dataclasses import astuple, replace

import pytest

from sonoflow.hw.backends.power import calibration, estimate_power
from sonoflow.hw.backends.power.energies import fit
from sonoflow.hw.backends.power.reports import DynamicReport, dynamic_reports, leakage_reports
from sonoflow.hw.boards import SHIPPED_BOARDS, load_board
from sonoflow.hw.boards.resources import Resources

CORE = Resources(lut=20_000, ff=25_000, bram36=50, dsp=150)


def estimate(cells=CORE, board="pynq-z2", clock_mhz=100, fps=50, busy=1):
    return estimate_power(cells, load_board(board), clock_mhz=clock_mhz, fps=fps, busy=busy)


def exact_reports():
    """At 100 MHz, of 0.02 and 0.01 pJ for the clock, 0.1 for a LUT, 10 for a BRAM36 and 5 for a DSP."""
    return [
        DynamicReport("a", "zynq7", 100, Resources(lut=1000, ff=4000, bram36=2), 6, 10, 2, 0),
        DynamicReport("b", "zynq7", 100, Resources(lut=5000, ff=1000, dsp=8), 11, 50, 0, 4),
        DynamicReport("c", "zynq7", 100, Resources(lut=2000, ff=2000, bram36=4, dsp=2), 6, 20, 4, 1),
    ]


def test_the_fit_finds_the_energies_that_made_the_reports():
    assert astuple(fit(exact_reports(), "zynq7")) == pytest.approx((0.02, 0.01, 0.1, 10, 5), rel=1e-3)


def test_a_held_out_project_has_no_say_in_its_own_estimate():
    reports = exact_reports()
    twice_as_hungry = replace(reports[-1], project="d", family="zynqmp", mhz=50)
    alike = replace(reports[-1], project="e", family="zynqmp")
    error = calibration.dynamic_error([*reports, twice_as_hungry, alike], "zynqmp")
    assert error.ratios == pytest.approx([0.5, 2], rel=1e-3)


@pytest.mark.parametrize(("family", "median", "percentile_90"), [("zynq7", 1.6, 3), ("zynqmp", 1.6, 2.4)])
def test_the_held_out_error_of_dynamic_power_is_within_its_bounds(family, median, percentile_90):
    error = calibration.dynamic_error(dynamic_reports(), family)
    assert error.median < median
    assert error.percentile_90 < percentile_90


def test_the_held_out_error_of_leakage_is_within_its_bounds():
    assert calibration.leakage_error(leakage_reports()).percentile_90 < 1.15


def test_only_the_clock_tree_draws_power_between_frames():
    idle, half, full = (estimate(busy=busy) for busy in (0, 0.5, 1))
    assert 0 < idle.core_mw == idle.idle_mw == full.idle_mw < full.core_mw / 2
    assert half.core_mw == pytest.approx((idle.core_mw + full.core_mw) / 2)


def test_twice_the_clock_doubles_the_power_but_not_a_frames_energy():
    slow, fast = estimate(clock_mhz=50, fps=25), estimate(clock_mhz=100, fps=50)
    assert fast.core_mw == pytest.approx(2 * slow.core_mw)
    assert fast.mj_per_frame == pytest.approx(slow.mj_per_frame) == fast.core_mw / 50
    assert fast.static_mw == slow.static_mw


@pytest.mark.parametrize("kind", ["lut", "ff", "bram36", "uram", "dsp"])
def test_every_kind_of_cell_draws_power(kind):
    assert estimate(Resources(**{kind: 1000}), "kv260").core_mw > 0.1


@pytest.mark.parametrize("board", SHIPPED_BOARDS)
def test_every_shipped_board_has_an_estimate(board):
    power = estimate(board=board)
    assert 100 < power.core_mw < 1000
    if board == "xc7k160t":  # no report is of this device
        assert power.static_mw is None
    else:
        assert 50 < power.static_mw < 1000


@pytest.mark.parametrize("wrong", [{"busy": 1.5}, {"busy": -0.1}, {"fps": 0}, {"clock_mhz": 0}])
def test_an_impossible_load_is_refused(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} .*must be"):
        estimate(**wrong)
