"""The verdict, on enhancers whose worth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from sonoflow.model.data.demo import demo_frames
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.background import Background
from sonoflow.model.evaluation.limits import Check, checks_of
from sonoflow.model.evaluation.tone import tone_of
from sonoflow.model.evaluation.verdict import harm_of, judge
from sonoflow.model.networks.architecture import DEFAULT
from sonoflow.model.networks.checkpoint import Description
from sonoflow.model.networks.runs import Run
from sonoflow.model.simulation.display import to_frame
from sonoflow.model.simulation.reduction import enlarge

GOOD_RECORD = Background(held_out_gain_db=5, own_pairs=True)


def names(checks):
    return {check.name for check in checks if not check.passed}


def darker(image):
    return to_frame(255 * (image / 255) ** 1.15)


@pytest.mark.parametrize(
    ("enhance", "scale", "background", "missed"),
    [
        (lambda image: image, 1, None, {"effect", "gain_db"}),
        (lambda image: image, 1, GOOD_RECORD, {"effect"}),
        (lambda image: to_frame(image + 1.0), 1, None, {"gain_db"}),
        (lambda image: enlarge(image, 4), 4, None, {"gain_db"}),
        (lambda image: enlarge(image, 4), 4, Background(-7), {"gain_db", "held_out_gain_db"}),
    ],
)
def test_passing_the_input_on_is_no_help_whatever_the_record_says(enhance, scale, background, missed):
    assert names(judge(enhance, scale=scale, background=background).misses) == missed


def test_a_blur_gains_and_still_fails_with_its_figures():
    verdict = judge(lambda image: to_frame(gaussian_filter(image / 1, 2)), background=Background(4))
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
    return replace(GOOD_RECORD, tone=tone_of(pairs))


def test_the_tone_of_pairs_is_their_curve(taught):
    assert taught.tone == pytest.approx(darker(np.linspace(0, 255, len(taught.tone))), abs=2)


def test_the_tone_that_pairs_taught_is_no_harm_but_any_other_change_is(taught):
    def harm(enhance, background):
        """These smooth nothing, so their blotches are on the limit, and rounding decides."""
        return names(checks_of(harm_of(enhance, 1, background, ()))) - {"blotch"}

    assert {"clean_db", "brightness", "flat"} <= harm(darker, GOOD_RECORD)
    assert harm(darker, taught) == harm(lambda image: image, taught) == set()
    assert "brightness" in harm(lambda image: darker(darker(image)), taught)
    assert "brightness" in harm(lambda image: to_frame(image + 12.0), taught)
    assert "lettering" in harm(lambda image: darker(gaussian_filter(image, 1)), taught)


def test_the_background_is_the_last_score_and_the_last_tone():
    def background(*history):
        return Background.of(Description(DEFAULT["unet"], history=tuple(map(Run.from_json, history))))

    simulated = {"way": "pairs simulated with random probes", "input_psnr": 26, "psnr": 20}
    paired = {"way": "your own pairs", "input_psnr": 26, "psnr": 30, "tone": [0, 100, 255]}
    assert background() == background({"steps": 1}) == Background(None, False, None)
    assert background(simulated) == Background(-6, False, None)
    assert background(paired, simulated) == Background(-6, True, (0, 100, 255))
    assert Background.from_json(background(paired).to_json()) == Background(4, True, (0, 100, 255))
