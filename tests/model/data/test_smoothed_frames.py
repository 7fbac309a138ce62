import numpy as np
from scipy.ndimage import uniform_filter
from scipy.stats import skew

from sonoflow.model.data.scans import Unpaired
from sonoflow.model.data.smoothed_frames import smoothed_frames
from sonoflow.model.simulation.probe import Probe


def deviation(tissue, side):
    """Of the detail that is finer than `side` pixels."""
    return (tissue - uniform_filter(tissue, side)).std()


def test_a_smoothed_frame_has_a_fine_grain_in_place_of_the_speckle_and_keeps_its_black():
    probe = Probe(4.7, 9.4, looks=1)
    low = probe.scan(np.full((256, 256), 120, np.uint8), np.random.default_rng(0))
    low[:, 160:] = 0
    (scan,) = smoothed_frames([Unpaired("anna_1.png", "anna", low)], probe)

    width = scan.high.shape[1]
    speckled, tissue = low[:, :128].astype(float), scan.high[:, : width // 2].astype(float)
    assert abs(tissue.mean() - 120) < 3
    assert skew(speckled, None) < -0.8 and skew(tissue, None) > -0.4  # the speckle's sharp nulls are gone
    assert deviation(tissue, 3) > 2
    assert not scan.high[:, -width // 4 :].any()
