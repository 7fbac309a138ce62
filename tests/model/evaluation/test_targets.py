"""Each figure is checked on an enhancer whose effect is known."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from sonoflow.model.evaluation.filters import read_filters
from sonoflow.model.evaluation.target_scenes import RAW_PROBES, scenes
from sonoflow.model.evaluation.targets import count_dots, measure_targets, read_targets
from sonoflow.model.simulation.display import to_frame


def test_changing_nothing_reads_the_beams_and_invents_nothing():
    targets = measure_targets(lambda image: image)
    assert targets.output == targets.input
    assert targets.input.wire_width == pytest.approx(np.mean([probe.beam for probe in RAW_PROBES]), rel=0.05)
    assert (targets.invention.patchiness, targets.invention.flicker) == (0, 0)
    assert targets.invention.texture >= 8 and 3 < targets.invention.false_point < 4.6


def test_halving_the_contrast_halves_every_figure_in_grey_levels():
    targets = measure_targets(lambda image: to_frame(image / 2 + 60))
    width, *greys, length, height, gaps = np.divide(astuple(targets.output), astuple(targets.input))
    assert [*greys, height, gaps] == pytest.approx([0.5] * 6, abs=0.02)
    assert width > 1.2 and length == pytest.approx(1, abs=0.02)


def test_a_blur_widens_wires_merges_pairs_and_leaves_wax():
    targets = measure_targets(lambda image: to_frame(gaussian_filter(image / 1, 2)))
    assert targets.output.wire_width > 1.1 * targets.input.wire_width
    assert targets.output.pair_dip < 0.3 * targets.input.pair_dip
    assert targets.invention.texture < 4


def test_a_fixed_pattern_flickers_a_dot_is_false_and_uneven_smoothing_is_patchy():
    rows, columns = np.indices((480, 640))
    checked = measure_targets(lambda image: to_frame(image + 3.0 * ((rows + columns) % 2)))
    assert checked.invention.flicker == pytest.approx(3, abs=0.05)
    dotted = measure_targets(lambda image: to_frame(image + 70.0 * (np.hypot(rows - 350, columns - 150) < 2)))
    assert dotted.invention.false_point > 7
    uneven = measure_targets(lambda image: np.where(rows < 360, image, gaussian_filter(image, 2)))
    assert uneven.invention.patchiness > 0.5


def test_sharpening_every_grain_beads_the_layers_and_draws_dots():
    def sharpened(image):
        return to_frame(image + 1.5 * (image - gaussian_filter(image / 1, (0, 3))))

    def smoothed_along(image):
        return to_frame(gaussian_filter(image / 1, (0, 5)))

    def grains_as_points(image):
        calm = gaussian_filter(image / 1, 3)
        return to_frame(np.where(image > calm + 45, image, calm))

    beaded, whole = (measure_targets(each).invention for each in (sharpened, smoothed_along))
    assert beaded.beading > 1.3 and measure_targets(grains_as_points).invention.dots > 10
    assert whole.beading < 0.8 and whole.dots == 0


def test_a_dot_is_counted_and_a_short_line_in_any_direction_is_not():
    tissue = np.full((200, 200), 100, np.uint8)
    tissue[20:23, 20:23] = tissue[60, 50:59] = tissue[100:109, 30] = 160
    tissue[np.arange(150, 157), np.arange(150, 157)] = 160
    assert count_dots(tissue) == 1


def test_the_classical_filters_leave_the_speckle_that_was_asked_and_narrow_no_wire():
    source, filters = read_targets(lambda image: image), read_filters(0.4)
    assert list(filters) == ["Lee", "non-local means"]
    for reading in filters.values():
        assert reading.speckle / source.speckle == pytest.approx(0.4, abs=0.03)
        assert reading.wire_width > 0.9 * source.wire_width
    assert read_filters(1.2) == {}


def test_trainings_validation_shares_no_beam_with_the_verdicts_scenes():
    assert not {scene.probe for scene in scenes(0)} & {scene.probe for scene in scenes(1)}
