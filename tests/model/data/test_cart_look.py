"""Learning a cart's look from two sides that do not line up."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from support.training import quick_recipe

from sonoflow.board.errors import UsageError
from sonoflow.board.metrics import psnr
from sonoflow.cli.api import build_accelerator
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.source import load_qonnx
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.model.data.scans import Data, Scan, Unpaired
from sonoflow.model.data.training_set import PoorFit, TrainingSet, training_set_of
from sonoflow.model.evaluation.folder import evaluate_folder
from sonoflow.model.evaluation.tone import LearnedTone
from sonoflow.model.evaluation.verdict import judge
from sonoflow.model.media.problems import Skipped
from sonoflow.model.networks.checkpoint import describe, locate
from sonoflow.model.networks.generators import watching_gates
from sonoflow.model.networks.inference import enhancer, float_enhancer, load_float
from sonoflow.model.networks.tone_curve import KNOTS, ToneCurve
from sonoflow.model.simulation.display import to_frame
from sonoflow.model.training.history import record_of
from sonoflow.model.training.loop import train
from sonoflow.model.training.recipe import Recipe, further_recipe
from sonoflow.model.training.validation import Point
from sonoflow.quantize.export import export
from sonoflow.quantize.finetune import fine_tune
from sonoflow.quantize.inference import brevitas_enhancer


def cart(seed, grain_size=0.9, grain_greys=9):
    rng = np.random.default_rng(seed)
    anatomy, grain = (gaussian_filter(rng.standard_normal((144, 144)), sigma) for sigma in (6, grain_size))
    return to_frame(110 + 38 * anatomy / anatomy.std() + grain_greys * grain / grain.std())


def handheld(high):
    """Shares no code with the model that is fitted."""
    noise = np.random.default_rng(high.sum()).normal(0, 2.5, high.shape)
    return to_frame(10 + 170 * (gaussian_filter(high / 255, (0.7, 1.5))) ** 1.2 + noise)


HIGHS, LOWS = [cart(n) for n in range(30)], [handheld(cart(100 + n)) for n in range(30)]


def two_sides(*, unregistered):
    scans = [Scan(f"{n}.png", f"p{n}", high, declared=True) for n, high in enumerate(HIGHS)]
    frames = [Unpaired(f"{n}.png", f"p{n}", low) for n, low in enumerate(LOWS)]
    sides = (Data(scans[part], frames[part], unregistered) for part in (slice(5, None), slice(5)))
    return training_set_of(*sides, scale=1)


@pytest.fixture(scope="module")
def training_set():
    return two_sides(unregistered=30)


@pytest.fixture(scope="module")
def checkpoint(training_set, tmp_path_factory):
    folder, start = tmp_path_factory.mktemp("cart"), locate("ssc-unet")
    recipe = quick_recipe(describe(start).architecture, steps=1, learning_rate=1e-6, norm_steps=0)
    train(start, training_set, folder / "float", workdir=folder, recipe=recipe)
    fine_tune(folder / "float", training_set, folder / "quantized", workdir=folder, recipe=recipe)
    return folder / "quantized"


def test_the_fit_finds_the_blur_the_noise_and_the_tone(training_set):
    fitted = training_set.probe
    assert fitted.blur == pytest.approx((0.7, 1.5), abs=0.2) and fitted.noise == pytest.approx(2.5, abs=0.3)
    greys = np.arange(60, 170, 10)
    assert fitted.tone(to_frame(10 + 170 * (greys / 255) ** 1.2)) == pytest.approx(greys, abs=4)
    assert "do not line up" in training_set.way
    assert training_set.reference.startswith("simulated pairs, not real ones")


def test_another_scanners_scans_teach_no_tone():
    with pytest.raises(PoorFit, match="No simulated probe"):  # it looks for a probe, and not for a tone
        two_sides(unregistered=0)


def test_a_models_tone_is_no_error_on_simulated_pairs(tmp_path):
    curve = ToneCurve.near(0.7 * KNOTS)
    Image.fromarray(HIGHS[0]).save(tmp_path / "anna.png")

    def toned(frame):
        return curve(frame)

    toned.scale = 1
    blind, allowed = (
        evaluate_folder(tmp_path, toned, Skipped(), tone=each) for each in (None, LearnedTone(curve=curve))
    )
    assert blind.output.psnr < blind.input.psnr - 3
    assert allowed.output.psnr == pytest.approx(allowed.input.psnr, abs=0.1) and "tone" in allowed.reference


def test_a_builds_report_shows_no_loss_for_a_models_tone(checkpoint, tmp_path):
    report = build_accelerator(
        "pynq-z2", model=checkpoint, frame=(96, 96), fps=100, out=tmp_path, until="compile"
    )
    quality = report["quality"]
    assert quality["int"]["psnr"] > quality["input"]["psnr"] - 1 and "tone" in quality["reference"]


def test_a_model_brings_unseen_frames_to_the_carts_greys_and_records_it(checkpoint, training_set):
    truth = cart(999)
    assert psnr(float_enhancer(checkpoint)(handheld(truth)), truth) > psnr(handheld(truth), truth) + 10
    likeness = describe(checkpoint).history[-1].likeness
    # Five patients on each side differ by chance, so the cart's own view of the frames is the best there is.
    truths = {low.tobytes(): cart(100 + n) for n, low in enumerate(LOWS)}
    _, best = training_set.likeness(lambda low: truths[low.tobytes()])
    assert likeness["output"]["greys"] == pytest.approx(best.greys, abs=1) and likeness["input"]["greys"] > 30


def test_a_cart_with_finer_grain_than_the_network_can_draw_does_not_jam_the_gate(tmp_path):
    highs = [cart(n, grain_size=(0.5, 1.2), grain_greys=20) for n in range(10)]
    scans = [Scan(str(n), str(n), high, gaussian_filter(high, (0.3, 1.5))) for n, high in enumerate(highs)]
    start, out = locate("ssc-unet"), tmp_path / "out"
    recipe = replace(further_recipe(describe(start).architecture), steps=300, patch=32)
    train(start, TrainingSet(scans, []), out, workdir=tmp_path, recipe=recipe)
    network = load_float(out, describe(out).architecture)
    with watching_gates(network) as gates:
        enhancer(network)(scans[0].low)
    assert gates[0][:, 1].mean() < 2  # 1 is wide open. With nothing to hold it, it passes 100


@pytest.mark.parametrize("loadable", [False, True])
def test_the_core_applies_the_curve_as_brevitas_does(checkpoint, tmp_path, loadable):
    export(checkpoint, tmp_path / "toned.onnx", width=64, height=64)
    graph = lower(load_qonnx(tmp_path / "toned.onnx"), loadable=loadable)
    every_grey = np.tile(np.arange(256, dtype=np.uint8), 16).reshape(64, 64)
    toned = describe(checkpoint).architecture.tone(every_grey)
    streams = IntegerModel(graph).streams(every_grey).values()
    assert any(np.array_equal(stream.ravel(), toned.ravel()) for stream in streams)
    frame = LOWS[0][:64, :64]
    assert psnr(IntegerModel(graph)(frame), brevitas_enhancer(checkpoint)(frame)) > 55


def test_the_carts_tone_is_no_harm_but_any_other_change_is():
    curve = ToneCurve.near(255 * (KNOTS / 220) ** 0.8)
    tone = LearnedTone(curve=curve)
    assert LearnedTone.from_json(tone.to_json()) == tone
    assert judge(curve, tone=tone).harm.brightness == 0
    assert judge(curve).harm.brightness > 20
    assert judge(lambda image: to_frame(curve(image) + 12.0), tone=tone).harm.brightness > 11


def test_a_checkpoint_does_not_lose_its_tone_to_other_scans(checkpoint, training_set, tmp_path):
    plain = TrainingSet(training_set.training, training_set.validation)
    with pytest.raises(UsageError, match="has a cart's tone"):
        train(checkpoint, plain, tmp_path / "out", workdir=tmp_path)


def test_held_out_frames_too_small_to_compare_do_not_cost_the_run(training_set):
    tiny = [replace(frame, low=frame.low[:20, :20]) for frame in training_set.held_out_frames]
    assert tiny and replace(training_set, held_out_frames=tiny).likeness(np.asarray) is None


def test_a_few_pairs_that_line_up_do_not_count_the_tone_twice(training_set):
    mixed = replace(training_set, training=[replace(training_set.training[0], low=LOWS[0])])
    run = record_of(Recipe(), mixed, Point(1, 0, 30, 1, 20, 1))
    assert run.had_own_pairs and run.tone is None


def test_a_curve_that_falls_is_refused():
    with pytest.raises(UsageError, match="rising levels"):
        replace(ToneCurve.near(KNOTS / 1), levels=tuple(KNOTS[::-1].tolist()))
