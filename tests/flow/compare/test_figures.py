import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from sonoflow.flow.compare.figures import measure

EVERYWHERE = np.ones((120, 160), bool)
STEP = np.where(np.arange(160) < 80, 70.0, 170.0) * EVERYWHERE
NOISE = np.random.default_rng(0).normal(0, 12, (2, 120, 160))


def grey(values):
    return values.round().astype(np.uint8)


def test_they_tell_less_speckle_from_blur():
    views = [STEP + NOISE[0], STEP + NOISE[0] / 2 + 5, gaussian_filter(STEP + NOISE[0], 4)]
    before = [STEP + NOISE[1], STEP + NOISE[1] / 2 + 5, views[2]]
    source, calmer, blurred = measure(list(map(grey, views)), list(map(grey, before)), EVERYWHERE)
    assert (source.texture, calmer.texture) == pytest.approx((12, 6), rel=0.03)
    assert (source.flicker, calmer.flicker) == pytest.approx((12 * 2**0.5, 6 * 2**0.5), rel=0.03)
    assert (source.change, calmer.change) == pytest.approx((0, np.hypot(6, 5)), rel=0.03)
    assert calmer.brightness - source.brightness == pytest.approx(5, abs=0.2)
    assert calmer.steepness == pytest.approx(source.steepness, rel=0.05)
    assert blurred.steepness < source.steepness / 2


def test_surround_and_lettering_are_left_out():
    scan = grey(100 + NOISE[0])
    scan[:, :100], scan[40:50, 20:60] = 0, 255
    assert measure([scan], None, EVERYWHERE)[0].brightness == pytest.approx(100, abs=2)
    assert measure([scan[:, :100]], None, EVERYWHERE[:, :100]) is None
