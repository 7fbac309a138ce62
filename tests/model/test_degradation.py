from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, uniform_filter

from sonoflow.model.simulation.degradation import TYPICAL_PROBE, Probe, degrade, reduce
from sonoflow.model.simulation.planted_lesions import plant

RAW = Probe(pulse_length=1, beam_width=2, looks=1, dynamic_range_db=60)
UNIFORM = np.full((256, 256), 150, np.uint8)


def decibels(probe):
    return probe.scan(UNIFORM, np.random.default_rng(0))[8:-8, 8:-8] / 255 * 60 - 60


def test_one_look_has_the_spread_of_rayleigh_speckle_and_more_looks_calm_it():
    assert decibels(RAW).std() == pytest.approx(5.57, abs=0.2)
    assert decibels(replace(RAW, looks=4)).std() == pytest.approx(2.31, abs=0.15)


def test_no_probe_changes_local_brightness():
    steps = np.repeat(np.uint8([40, 180, 90]), 128) * np.ones((128, 1), np.uint8)
    for seed in range(12):
        change = degrade(steps, np.random.default_rng(seed)) - steps.astype(float)
        assert np.abs(uniform_filter(change, 64)).max() < 6


def test_tilt_turns_the_speckle():
    def grain(tilt, step):
        seen = decibels(replace(RAW, beam_width=3, tilt_degrees=tilt))
        return np.abs(seen - np.roll(seen, step, (0, 1))).mean()

    assert grain(0, (1, 0)) > 2 * grain(0, (0, 1))
    assert grain(90, (0, 1)) > 2 * grain(90, (1, 0))
    assert grain(45, (1, 1)) > 1.8 * grain(45, (1, -1))


def test_a_beam_spreads_power_as_a_gaussian_filter_does():
    power = np.random.default_rng(0).random((40, 50))
    expected = gaussian_filter(power, np.array([1.5, 3]) / 2**0.5)
    assert replace(RAW, pulse_length=1.5, beam_width=3).spread(power) == pytest.approx(expected, abs=1e-3)


def test_side_lobes_lie_off_the_axis_and_do_not_sharpen_the_main_lobe():
    point = np.zeros((41, 41))
    point[20, 20] = 1
    wide = replace(RAW, beam_width=4, side_lobe_distance=3)
    plain, rippled = (probe.spread(point)[20] for probe in (wide, replace(wide, ripple=0.3)))
    added = rippled / rippled[20] - plain / plain[20]
    assert added[[8, 32]].min() > 0.05
    assert added[14:27] == pytest.approx(0, abs=1e-3)


def test_the_generator_decides_the_probe():
    first, again, other = (degrade(UNIFORM, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert first.dtype == np.uint8
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_reduction_leaves_out_the_ragged_edge():
    image = np.pad(UNIFORM[:40, :48], ((0, 3), (0, 2)))
    assert np.array_equal(reduce(image, 4), UNIFORM[:10, :12])


def test_findings_show_on_both_sides_and_leave_the_speckle_alone():
    high = UNIFORM[:96, :96]
    low = degrade(high, np.random.default_rng(0))
    signs = set()
    for seed in range(8):
        seen, true = plant(low, high, TYPICAL_PROBE, np.random.default_rng(seed))
        seen, true = seen.astype(int) - low, true.astype(int) - high
        assert np.corrcoef(seen.ravel(), true.ravel())[0, 1] > 0.6
        assert (seen == 0).mean() > 0.8
        signs |= set(np.sign(true).ravel())
    assert signs == {-1, 0, 1}
