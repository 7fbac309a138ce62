"""The verdict, on enhancers whose worth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from sonoflow.model.data.demo import demo_frames
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.harm import Harm, measure_harm
from sonoflow.model.evaluation.limits import Check, checks_of
from sonoflow.model.evaluation.targets import Hallucination, Reading, Targets
from sonoflow.model.evaluation.tone import LearnedTone, tone_of
from sonoflow.model.evaluation.verdict import judge
from sonoflow.model.networks.architecture import DEFAULT
from sonoflow.model.networks.checkpoint import Description
from sonoflow.model.networks.runs import Run
from sonoflow.model.networks.tone_curve import KNOTS, ToneCurve
from sonoflow.model.simulation.display import to_frame
from sonoflow.model.simulation.reduction import enlarge


def names(checks):
    return {check.name for check in checks if not check.passed}


def darker(image):
    return to_frame(255 * (image / 255) ** 1.15)


@pytest.mark.parametrize(
    ("enhance", "scale", "missed"),
    [
        (lambda image: image, 1, {"effect", "gain_db"}),
        (lambda image: to_frame(image + 1.0), 1, {"gain_db"}),
        (lambda image: enlarge(image, 4), 4, {"gain_db"}),
    ],
)
def test_passing_the_input_on_is_no_help(enhance, scale, missed):
    assert names(judge(enhance, scale=scale).misses) - {"blotch"} == missed  # which rounding decides


@pytest.mark.parametrize(
    ("shown", "as_greys", "fails"),
    [((42, 255), (4, 255), True), ((0, 110), (0, 255), True), ((12, 180), (0, 255), False)],
    ids=["blacks out", "saturates", "stretches"],
)
def test_a_tone_curve_that_loses_tissue_fails(shown, as_greys, fails):
    curve = ToneCurve.near(np.interp(KNOTS, shown, as_greys))
    assert ("tone_contrast" in names(judge(curve, tone=LearnedTone(curve=curve)).misses)) == fails


@pytest.mark.parametrize(
    ("spots", "draws", "passed"),
    [([0.95], 1, True), ([0.6], 1, False), ([0.79, *[0.85] * 7], 2, True), ([0.81, *[0.79] * 7], 8, False)],
)
def test_a_figure_near_its_limit_is_a_mean_over_more_draws(monkeypatch, spots, draws, passed):
    asked, reading = [], Reading(*[1] * 8)
    sound = Targets(reading, reading, Hallucination(7, 3.5, 0.1, 1, 0.8, 0.5))

    def measure_harm(*_, draw=0):
        asked.append(draw)
        return Harm(3, 48, 3, 0, 0, 0, 1, spots[draw], 0.6)

    monkeypatch.setattr("sonoflow.model.evaluation.verdict.measure_harm", measure_harm)
    monkeypatch.setattr("sonoflow.model.evaluation.verdict.measure_targets", lambda *_, **__: sound)
    verdict = judge(darker)
    assert (asked, verdict.passed) == (list(range(draws)), passed)
    assert verdict.harm.spot_kept == pytest.approx(np.mean(spots[:draws]))


def test_a_blur_gains_and_still_fails_with_its_figures():
    verdict = judge(lambda image: to_frame(gaussian_filter(image / 1, 2)))
    assert verdict.harm.gain_db > 1 and not verdict.passed
    assert {"texture", "lettering", "clean_db"} <= names(verdict.misses)
    assert f"lettering: {verdict.harm.lettering:.2f} grey levels, and must be at most 2.5" in str(verdict)
    assert verdict.excess > verdict.harm.lettering / 2.5 - 1


@pytest.mark.parametrize(
    ("value", "is_floor", "passed", "excess"),
    [(8, True, True, 0), (6, True, False, 0.25), (8, False, True, 0), (12, False, False, 0.5)],
)
def test_a_miss_says_by_how_much(value, is_floor, passed, excess):
    check = Check("name", value, "label", "", 8, is_floor)
    assert (check.passed, check.excess) == (passed, excess)
    assert not replace(check, value=float("nan")).passed


@pytest.fixture(scope="module")
def taught():
    """By pairs whose high side is darker, and whose low side has noise."""
    rng = np.random.default_rng(0)
    scenes = [to_frame(gain * frame) for frame in demo_frames(200, 200, 1) for gain in (1.0, 2.0, 4.0)]
    lows = [to_frame(scene + rng.normal(0, 4, scene.shape)) for scene in scenes]
    pairs = [Trial(low, low, darker(scene)) for low, scene in zip(lows, scenes, strict=True)]
    return LearnedTone(tone_of(pairs))


def test_the_tone_of_pairs_is_their_curve(taught):
    assert taught.of_pairs == pytest.approx(darker(np.linspace(0, 255, len(taught.of_pairs))), abs=2)


def test_the_tone_that_pairs_taught_is_no_harm_but_any_other_change_is(taught):
    def harm(enhance, tone):
        """These smooth nothing, so they gain nothing, and their blotches are on the limit."""
        return names(checks_of(measure_harm(tone.left_out_of(enhance)))) - {"blotch", "gain_db"}

    assert {"clean_db", "brightness", "flat"} <= harm(darker, LearnedTone())
    assert harm(darker, taught) == harm(lambda image: image, taught) == set()
    assert "brightness" in harm(lambda image: darker(darker(image)), taught)
    assert "brightness" in harm(lambda image: to_frame(image + 12.0), taught)
    assert "lettering" in harm(lambda image: darker(gaussian_filter(image, 1)), taught)


def test_the_learned_tone_is_the_last_that_pairs_taught_and_travels_as_json():
    def tone(*history):
        return LearnedTone.of(Description(DEFAULT["unet"], history=history))

    taught = LearnedTone((0, 100, 255))
    assert tone() == tone(Run()) == LearnedTone()
    assert tone(Run(tone=[0, 50, 255]), Run(tone=[0, 100, 255]), Run()) == taught
    assert LearnedTone.from_json(taught.to_json()) == taught
    released = '{"held_out_gain_db": 4, "own_pairs": true, "tone": [0, 100, 255], "curve": null}'
    assert LearnedTone.from_json(released) == taught
