"""The simulator, against the physics of speckle and of apertures."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, uniform_filter
from scipy.signal import find_peaks, peak_widths
from support.training import degrade

from sonoflow.model.simulation.medium import Medium
from sonoflow.model.simulation.probe import Probe
from sonoflow.model.simulation.reduction import reduce

RAW = Probe(pulse=2.4, beam=4.8, looks=1, dynamic_range_db=60)
UNIFORM = np.full((256, 256), 150, np.uint8)
FWHM_PER_SIGMA = 2 * np.sqrt(2 * np.log(2))


def decibels(probe):
    return probe.scan(UNIFORM, np.random.default_rng(0))[8:-8, 8:-8] / 255 * 60 - 60


def water():
    return Medium.of_tissue(np.full((128, 256), -400.0), 60)


def test_one_look_has_the_spread_of_rayleigh_speckle_and_more_looks_calm_it():
    assert decibels(RAW).std() == pytest.approx(5.57, abs=0.2)
    assert decibels(replace(RAW, looks=4)).std() == pytest.approx(2.31, abs=0.15)


def test_no_probe_changes_local_brightness():
    steps = np.repeat(np.uint8([40, 180, 90]), 128) * np.ones((128, 1), np.uint8)
    for seed in range(12):
        change = degrade(steps, np.random.default_rng(seed)) - steps.astype(float)
        assert np.abs(uniform_filter(change, 64)).max() < 8


def test_tilt_turns_the_speckle():
    def grain(tilt, step):
        seen = decibels(replace(RAW, beam=7, tilt_degrees=tilt))
        return np.abs(seen - np.roll(seen, step, (0, 1))).mean()

    assert grain(0, (1, 0)) > 2 * grain(0, (0, 1))
    assert grain(90, (0, 1)) > 2 * grain(90, (1, 0))
    assert grain(45, (1, 1)) > 1.8 * grain(45, (1, -1))


def test_a_gaussian_beam_spreads_power_as_a_gaussian_filter_does():
    power = np.random.default_rng(0).random((40, 50))
    expected = gaussian_filter(power, np.array([3.5, 7]) / FWHM_PER_SIGMA / 2**0.5, mode="wrap")
    assert replace(RAW, pulse=3.5, beam=7).spread(power) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("focus", "side_lobe_db"), [(0.05, -13.3), (1, -26.5), (None, None)])
def test_a_wire_is_one_beam_wide_and_has_its_apertures_side_lobes(focus, side_lobe_db):
    medium = water()
    medium.add_point((64, 128), -6)
    amplitude = np.sqrt(replace(RAW, pulse=5, beam=9, focus=focus).reflected(medium))
    assert amplitude[64, 128] == pytest.approx(0.5, rel=0.01)
    assert peak_widths(amplitude[64], [128])[0] == pytest.approx(9, rel=0.02)
    assert peak_widths(amplitude[:, 128], [64])[0] == pytest.approx(5, rel=0.02)
    lobes = np.sort(find_peaks(amplitude[64] / 0.5, height=0.005)[1]["peak_heights"])[:-1]
    assert (20 * np.log10(lobes[-1]) if lobes.size else None) == pytest.approx(side_lobe_db, abs=0.5)


def test_a_broad_band_fills_the_nulls_between_side_lobes():
    medium = water()
    medium.add_point((64, 128), 0)
    narrow, broad = (
        replace(RAW, pulse=5, beam=8, focus=0.1, bandwidth=each).reflected(medium) for each in (0, 0.8)
    )
    skirt = np.s_[136:150]
    assert broad[:, skirt].sum(axis=0).min() > 10 * narrow[:, skirt].sum(axis=0).min()
    assert broad[64, 128] == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_line_is_as_bright_through_a_narrow_beam_as_through_a_wide_one(degrees):
    medium = water()
    medium.add_line((64, 128), 80, -10, degrees=degrees)
    for beam in (2.5, 9):
        power = replace(RAW, beam=beam, tilt_degrees=degrees).reflected(medium)
        assert 10 * np.log10(power[64, 128]) == pytest.approx(-10, abs=0.2)


@pytest.mark.parametrize("looks", [1, 4])
def test_the_expected_image_is_the_mean_of_many_speckled_ones(looks):
    medium, rng = Medium.of_tissue(np.full((48, 48), 120.0), 60), np.random.default_rng(0)
    medium.add_disc((14, 14), (8, 8), -15)
    medium.add_point((36, 30), -5)
    probe = replace(RAW, looks=looks, focus=0.3)
    error = np.mean([probe.speckled(medium, rng) for _ in range(400)], axis=0) - probe.expected(medium)
    assert abs(error.mean()) < 0.3 and error.std() < 1.6


def test_the_generator_decides_the_probe():
    first, again, other = (degrade(UNIFORM, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert first.dtype == np.uint8
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_reduction_leaves_out_the_ragged_edge():
    image = np.pad(UNIFORM[:40, :48], ((0, 3), (0, 2)))
    assert np.array_equal(reduce(image, 4), UNIFORM[:10, :12])
