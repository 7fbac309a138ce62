"""The tone between two sides that do not line up, whatever their scanners drew round the tissue."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from sonoflow.model.data.scans import Data, Scan, Unpaired
from sonoflow.model.data.training_set import PoorFit, training_set_of
from sonoflow.model.simulation import handheld
from sonoflow.model.simulation.display import to_frame
from sonoflow.model.simulation.tissue import tissue_alone

PAIRS, DRAWS = 26, 8
GREYS = np.arange(30, 150, 5)  # of the cart's tissue


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """These windows settle the blur and the noise. The tone still takes them all."""
    monkeypatch.setattr(handheld, "WINDOWS_TO_FIT", 80)


def tissue(rng, shape=(128, 128)):
    """It grows darker with depth."""
    anatomy, grain = (gaussian_filter(rng.standard_normal(shape), sigma) for sigma in (5, 0.9))
    depth = np.linspace(15, -15, shape[0])[:, None]
    return to_frame(85 + depth + 28 * anatomy / anatomy.std() + 8 * grain / grain.std())


def through_a_handheld(high, tone, rng):
    return to_frame(tone(gaussian_filter(high / 1, (0.7, 1.3))) + rng.normal(0, 2.5, high.shape))


def learned(lows, highs):
    scans = [Scan(f"{n}.png", f"p{n}", high, declared=True) for n, high in enumerate(highs)]
    frames = [Unpaired(f"{n}.png", f"p{n}", low) for n, low in enumerate(lows)]
    sides = (Data(scans[part], frames[part], len(scans)) for part in (slice(2, None), slice(2)))
    return training_set_of(*sides, scale=1)


def error_of(curve, tone):
    return np.abs(curve(to_frame(tone(GREYS / 1))) - GREYS).max()


def exported(scans, rng):
    """As one scanner might save them: in margins of any width and grey, under a banner, with lettering."""
    grey, banner = rng.choice([0, 0, 16, 70, 255]), rng.choice([0, 20, 40])
    is_sector, is_shaded, is_lettered_over, is_jpeg = rng.random(4) < 0.4
    layouts = rng.integers(0, 50, (rng.choice([1, 4, PAIRS]), 2, 2))
    for number, scan in enumerate(scans):
        if is_sector:
            rows, columns = np.indices(scan.shape)
            scan = np.where(abs(columns - scan.shape[1] / 2) < 45 + rows / 3, scan, np.uint8(grey))
        margins = layouts[number % len(layouts)] + [[banner, 0], [0, 0]]
        framed = np.pad(scan, margins, constant_values=grey)
        framed[:banner] = np.linspace(110, 60 if is_shaded else 110, banner)[:, None]
        pen = ImageDraw.Draw(image := Image.fromarray(framed))
        if banner:
            pen.text((4, 3), f"CLINIC {rng.integers(10**6)} MI 1.{number} TIB 0.4", 255, font_size=13)
        for top in range(banner + 4, len(framed) - 12, 14) if margins[1, 0] > 30 else ():
            pen.text((2, top), f"G {rng.integers(99)}", 255 - int(grey), font_size=11)
        if is_lettered_over:
            pen.text((margins[1, 0] + 8, margins[0, 0] + 140), "LEFT LOBE", 255, font_size=14)
        image.save(file := io.BytesIO(), "JPEG" if is_jpeg else "PNG", quality=95)
        yield np.array(Image.open(file))


def test_the_curve_is_within_six_grey_levels_or_training_stops_and_most_draws_fit():
    errors = {}
    for seed in range(DRAWS):
        rng = np.random.default_rng(seed)
        black, white, gamma = rng.uniform([0, 190, 0.8], [12, 255, 1.3])

        def tone(grey, black=black, white=white, gamma=gamma):
            return black + (white - black) * (grey / 255) ** gamma

        highs, others = ([tissue(rng, (160, rng.integers(112, 160))) for _ in range(PAIRS)] for _ in range(2))
        lows = [through_a_handheld(other, tone, rng) for other in others]
        try:
            errors[seed] = error_of(learned(exported(lows, rng), exported(highs, rng)).tone_curve, tone)
        except PoorFit as stop:
            assert "too little tissue" in str(stop)
    assert len(errors) >= 0.75 * DRAWS and max(errors.values()) <= 6, errors


@pytest.fixture(scope="module")
def sides():
    rng = np.random.default_rng(0)
    lows = [through_a_handheld(tissue(rng), np.asarray, rng) for _ in range(PAIRS)]
    return lows, [tissue(rng) for _ in range(PAIRS)]


def test_a_black_margin_of_four_widths_is_neither_tone_nor_trained_on(sides):
    lows, highs = sides
    framed = [np.pad(high, ((30, 30), (50 + 10 * (n % 4), 50))) for n, high in enumerate(highs)]
    result = learned(lows, framed)
    assert error_of(result.tone_curve, np.asarray) <= 3
    for scan, high in zip(result.validation + result.training, highs, strict=True):
        assert np.array_equal(scan.high, high)


def test_the_tones_error_is_what_scans_of_unlike_brightness_leave_to_chance(sides):
    gains = np.linspace(5, 55, PAIRS)
    lows, highs = ([to_frame(scan + gain) for scan, gain in zip(side, gains, strict=True)] for side in sides)
    fit = learned(lows, highs).fit
    assert fit.tone_error == pytest.approx(gains.std() * (2 / PAIRS) ** 0.5, rel=0.3)
    assert f"± {fit.tone_error:.0f}," in str(fit)
    assert learned(*sides).fit.tone_error < fit.tone_error / 2


def test_lettering_over_tissue_is_painted_out_and_the_rest_stays(sides):
    plain = sides[1][0]
    ImageDraw.Draw(image := Image.fromarray(plain)).text((20, 100), "LEFT LOBE", 255, font_size=14)
    painted = tissue_alone(np.array(image))
    assert np.array(image).max() == 255 and painted.max() <= plain.max()
    assert np.array_equal(painted[:85], plain[:85])


def test_a_saturated_interface_at_the_edge_is_not_blacked_out(sides):
    scan = sides[1][0].copy()
    scan[10:13, :60] = 255
    assert np.array_equal(tissue_alone(scan), scan)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda high: high[:52, :52], "high-quality side shows too little tissue"),
        (lambda high: to_frame(2.5 * (high - 70.0)).clip(1) + high % 2, "black out or saturate"),
        (lambda high: to_frame(gaussian_filter(high / 1, 5) + high % 2), "speckle texture"),
    ],
)
def test_a_poor_fit_stops_training_with_its_cause(sides, spoil, cause):
    lows, highs = sides
    with pytest.raises(PoorFit, match=cause):
        learned(lows, map(spoil, highs))
