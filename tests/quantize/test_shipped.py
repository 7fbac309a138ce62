"""The shipped weights, on scans from scanners that they never saw."""

from functools import cache

import numpy as np
import pytest
from pydicom import examples
from scipy.ndimage import gaussian_filter, uniform_filter
from support.training import degrade

from sonoflow.board.metrics import psnr
from sonoflow.flow.engines.exports import export_name
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.scoring.verdict import verdict_on
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.model.data.demo import demo_scans
from sonoflow.model.evaluation.harm import SHADOW, measure_harm
from sonoflow.model.evaluation.limits import checks_of
from sonoflow.model.media.files import open_source
from sonoflow.model.networks.architecture import DEFAULT, SKIPS
from sonoflow.model.networks.checkpoint import SHIPPED, WEIGHTS, describe, locate
from sonoflow.model.networks.inference import float_enhancer
from sonoflow.model.simulation.display import to_frame
from sonoflow.model.simulation.probe import TYPICAL_PROBE
from sonoflow.quantize.inference import brevitas_enhancer

SAME_SIZE = [*SKIPS, "ssc-unet-small"]


@cache
def quantized(name):
    return brevitas_enhancer(locate(name))


@cache
def verdict(name):
    return verdict_on(ModelFile.find(name))


def whole_blocks(image):
    return image[: len(image) // 8 * 8, : image.shape[1] // 8 * 8]


def example(name):
    return next(open_source(examples.get_path(name)).pictures())


def change(name, image):
    return quantized(name)(image) - image.astype(float)


@pytest.fixture(scope="module")
def hearts():
    return [whole_blocks(scan.high) for scan in demo_scans()[:3]]


def mean_psnr(images, references):
    return np.mean(list(map(psnr, images, references)))


@pytest.mark.parametrize("name", SHIPPED)
def test_each_is_quantized_and_passes_its_verdict(name):
    description = describe(locate(name))
    assert description.quantized and verdict(name).misses == []
    if name in DEFAULT:
        assert description.architecture == DEFAULT[name]


@pytest.mark.parametrize(
    ("name", "width", "dip", "beading", "dots"),
    [("ssc-unet", 0.46, 1.55, 0.92, 1.2), *((name, 0.58, 1.15, 1.05, 3) for name in SAME_SIZE[1:])],
)
def test_each_narrows_a_wire_resolves_a_pair_and_keeps_a_layer_whole(name, width, dip, beading, dots):
    targets = verdict(name).targets
    before, after = targets.input, targets.output
    assert after.wire_width <= width * before.wire_width and after.pair_dip >= dip * before.pair_dip
    assert after.layer_height >= 0.92 * before.layer_height
    assert targets.invention.beading <= beading and targets.invention.dots <= dots


def test_the_default_model_takes_at_most_1350_macs_a_pixel():
    model = ModelFile.find(None)
    (exported,) = WEIGHTS.glob(f"exported/{export_name(model.path, 640, 480)}")
    assert lower_file(exported, model.pixel_range).useful_macs <= 1350 * 640 * 480


@pytest.mark.parametrize("name", SAME_SIZE)
def test_the_float_weights_undo_some_of_a_probes_harm(hearts, name):
    lows = [degrade(high, np.random.default_rng(seed)) for seed, high in enumerate(hearts)]
    assert mean_psnr(map(float_enhancer(locate(name)), lows), hearts) > mean_psnr(lows, hearts) + 1.5


@pytest.mark.parametrize("name", SAME_SIZE)
def test_each_gains_on_unknown_probes_within_the_limits_of_harm(name):
    harm = measure_harm(quantized(name))
    assert [row for row in checks_of(harm) if not row.passed] == []
    assert harm.gain_db > 2


def test_rdc_gan_beats_bicubic_and_keeps_its_brightness():
    harm = measure_harm(quantized("rdc-gan"), scale=4)
    assert harm.gain_db > 0.3 and harm.brightness <= 8


@pytest.mark.parametrize("name", SAME_SIZE)
@pytest.mark.parametrize("scan", ["jpeg2k", "palette_color", "ybr_color", "rgb_color"])
def test_a_real_scan_gets_no_shadow_beside_its_doppler_box_or_anywhere_else(name, scan):
    picture = example(scan)
    grey, colours = whole_blocks(picture.grey), whole_blocks(picture.shown)
    tissue = np.ptp(colours, axis=2) <= 8  # `enhance` puts the coloured pixels back
    assert np.abs(uniform_filter(change(name, grey) * tissue, SHADOW)).max() <= 6


@pytest.mark.parametrize("name", SAME_SIZE)
def test_a_flow_bar_gets_no_halo(hearts, name):
    image, yellow = hearts[0].copy(), 226
    image[96:104, 70:140] = yellow
    drift = change(name, image)[:, 70:140].mean(axis=1)
    assert np.abs(drift[84:116]).max() < 4


@pytest.mark.parametrize("name", SAME_SIZE)
def test_fine_grain_in_a_black_surround_keeps_its_grey(name):
    grain = gaussian_filter(np.random.default_rng(1).standard_normal((128, 128)), (0.3, 1.2))
    changed = change(name, np.pad(to_frame(50 + 9 * grain / grain.std()), 24))
    assert np.abs(changed[24:-24, 24:-24].mean()) < 1.5
    assert np.abs(uniform_filter(changed, 16)).max() < 5
    assert changed[:20].max() <= 1


@pytest.mark.parametrize("name", SAME_SIZE)
def test_a_scanners_own_lettering_and_calipers_are_unchanged(name):
    image = whole_blocks(example("palette_color").grey)
    measurement, calipers, indices = np.s_[84:104, 124:306], np.s_[282:310, 452:508], np.s_[6:54, 570:645]
    for window in (measurement, calipers, indices):
        ink = image[window] > 180
        assert ink.sum() > 20
        assert np.abs(change(name, image)[window][ink]).mean() < 2.5


def test_speckle_on_its_side_is_cleaned_as_well_as_upright(hearts):
    lows = [TYPICAL_PROBE.scan(high, np.random.default_rng(0)) for high in hearts]
    upright, sideways = (
        mean_psnr([turn(quantized("ssc-unet")(turn(low))) for low in lows], hearts) - mean_psnr(lows, hearts)
        for turn in (np.asarray, np.transpose)
    )
    assert sideways > 0.8 * upright > 1.5
