"""Each figure is checked on an enhancer whose harm is known."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter, maximum_filter

from sonoflow.model.evaluation.harm import HIGHEST_DB, Harm, measure_harm
from sonoflow.model.evaluation.limits import checks_of
from sonoflow.model.media.change_meter import ChangeMeter
from sonoflow.model.simulation.display import to_frame

TISSUE = to_frame(120 + 200 * gaussian_filter(np.random.default_rng(0).standard_normal((170, 200)), 4))


def missed(harm):
    return [row.label for row in checks_of(harm) if not row.passed]


def test_changing_nothing_gains_nothing_harms_nothing_and_takes_eight_frames():
    sizes = []
    harm = measure_harm(lambda image: sizes.append(image.shape) or image, [TISSUE])
    assert harm == Harm(0, HIGHEST_DB, 0, 0, 0, 0, 1, 1, 1)
    assert missed(harm) == ["Gain on simulated probes"] and sizes == [(480, 640)] * 8


def test_halving_the_contrast_halves_findings_and_blotches():
    harm = measure_harm(lambda image: to_frame(image / 2 + 60), [TISSUE])
    assert (harm.cyst_kept, harm.spot_kept, harm.blotch) == pytest.approx((0.5, 0.5, 0.5), abs=0.02)
    assert harm.flat == pytest.approx(255 / 2 - 60, abs=0.5)


def test_a_darker_image_shows_in_every_measure_of_grey():
    harm = measure_harm(lambda image: to_frame(image - 10.0), [TISSUE])
    assert (harm.brightness, harm.beside_line, harm.flat) == pytest.approx((10, 10, 10))
    assert harm.clean_db == pytest.approx(20 * np.log10(255 / 10))
    assert "Change of local brightness" in missed(harm)


def test_a_blur_gains_and_ruins_lettering():
    harm = measure_harm(lambda image: to_frame(gaussian_filter(image / 1, 1.5)), [TISSUE])
    assert harm.gain_db > 2 and harm.lettering > 20 and harm.flat == 0
    assert "Change of lettering" in missed(harm)


def test_a_shadow_beside_a_line_is_seen_though_clean_scans_are_unharmed():
    harm = measure_harm(lambda image: to_frame(image - 30.0 * maximum_filter(image == 255, 11)), [TISSUE])
    assert (harm.beside_line, harm.brightness) == (30, 0)


def test_a_shadow_that_falls_beside_a_line_only_in_speckle_is_seen():
    def shadowed(image):
        line = np.broadcast_to((image == 255).all(axis=0), image.shape)
        speckled = np.diff(image.astype(int), axis=0).std() > 8
        return to_frame(image - 6.0 * speckled * maximum_filter(line, 11))

    clean_and_lined = np.insert(TISSUE, 100, 255, axis=1)
    assert np.array_equal(shadowed(clean_and_lined), clean_and_lined)
    assert measure_harm(shadowed, [TISSUE]).beside_line == pytest.approx(6, abs=0.1)


def test_an_enlargement_is_measured_against_bicubic():
    def brighter(image):
        return np.asarray(Image.fromarray(image).resize(4 * np.flip(image.shape), Image.BICUBIC)) + 5

    harm = measure_harm(brighter, [TISSUE], scale=4)
    assert harm.brightness == pytest.approx(5) and harm.gain_db < 0
    assert len(checks_of(harm)) == 2


def test_scans_with_no_tissue_give_no_figure_for_findings():
    harm = measure_harm(lambda image: image, [np.zeros((20, 30), np.uint8)])
    assert (harm.cyst_kept, harm.spot_kept) == (None, None)


def test_a_change_counts_as_next_to_nothing_whatever_the_black_surround():
    def remark(change):
        meter = ChangeMeter()
        meter.add(np.pad(TISSUE, 500), np.pad(TISSUE + change, 500))
        return meter.remark()

    assert "next to nothing to change (1.0 grey levels" in remark(1)
    assert remark(4) is None
    enlarged = ChangeMeter()
    enlarged.add(TISSUE, np.tile(TISSUE, (4, 4)))
    assert enlarged.remark() is None
