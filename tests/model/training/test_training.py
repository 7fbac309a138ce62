import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support.training import TINY_RDC, TINY_UNET, quick_recipe, smooth_scans

from sonoflow.board.errors import SonoflowError
from sonoflow.board.metrics import psnr
from sonoflow.model.data.scans import FrameStore, Scan
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.evaluation.tone import LearnedTone
from sonoflow.model.networks.architecture import PAPER
from sonoflow.model.networks.checkpoint import describe, read
from sonoflow.model.networks.generators import create
from sonoflow.model.networks.inference import float_enhancer
from sonoflow.model.training import loop
from sonoflow.model.training.optimizers import orthogonalised
from sonoflow.model.training.resuming import state_file
from sonoflow.model.training.validation import Validation
from sonoflow.quantize.finetune import fine_tune
from sonoflow.quantize.inference import brevitas_enhancer
from sonoflow.quantize.precision import Precision

SCANS, HELD_OUT = smooth_scans(6), smooth_scans(2, seed=1)
CPU = torch.device("cpu")


def run(folder, start, recipe, scans=SCANS, stage=loop.train):
    scale = (describe(start) if isinstance(start, Path) else start).scale
    stage(
        start, TrainingSet(scans, HELD_OUT, scale), folder / "out.safetensors", recipe=recipe, workdir=folder
    )
    return folder / "out.safetensors"


def test_training_denoises_unseen_scans_and_shows_its_progress(tmp_path):
    out = run(
        tmp_path,
        TINY_UNET,
        quick_recipe(TINY_UNET, steps=250, learning_rate=0.01, probe_share=0, clean_share=0.1, paired_keep=0),
    )
    scan = HELD_OUT[0]
    assert psnr(float_enhancer(out)(scan.low), scan.high) > psnr(scan.low, scan.high) + 4
    curve = np.genfromtxt(tmp_path / "curves.csv", delimiter=",", names=True)
    assert list(curve["step"]) == [200, 250]
    assert curve["loss"][1] < curve["loss"][0]
    for picture in ("curves.png", "samples.png"):
        assert np.asarray(Image.open(tmp_path / picture)).std() > 5


@pytest.mark.parametrize("quantized", [False, True])
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, monkeypatch, capsys, quantized):
    recipe = quick_recipe(TINY_UNET, adversarial=1, adversarial_share=0.7)
    start = run(tmp_path / "float", TINY_UNET, recipe) if quantized else TINY_UNET
    stage = fine_tune if quantized else loop.train
    whole = run(tmp_path / "whole", start, recipe, stage=stage)

    def interrupted(trainer, batch, learn=loop.Trainer.learn):
        if trainer.step == 4:
            raise KeyboardInterrupt
        learn(trainer, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SAVE_EVERY_S", 0)
        patch.setattr(loop.Trainer, "learn", interrupted)
        run(tmp_path / "resumed", start, recipe, stage=stage)
    assert not (tmp_path / "resumed/out.safetensors").exists()
    assert run(tmp_path / "resumed", start, recipe, stage=stage).read_bytes() == whole.read_bytes()
    assert "Resuming from step 4 of 6" in capsys.readouterr().out


def test_a_quantized_checkpoint_scores_what_its_training_reported(tmp_path):
    recipe, out = quick_recipe(TINY_UNET, norm_steps=3), tmp_path / "quantized.safetensors"
    training_set = TrainingSet(SCANS, HELD_OUT)
    curve = fine_tune(run(tmp_path, TINY_UNET, recipe), training_set, out, recipe=recipe, workdir=tmp_path)
    assert Validation(training_set).score(brevitas_enhancer(out)).output.psnr == pytest.approx(
        curve[-1].psnr, abs=0.01
    )
    recorded = describe(out).history[-1]
    assert recorded.psnr == pytest.approx(curve[-1].psnr, abs=0.001)
    assert recorded.input_psnr == pytest.approx(np.mean([psnr(s.low, s.high) for s in HELD_OUT]), abs=0.001)
    assert read(out).quantized_weights["bottleneck.1.num_batches_tracked"] == 3


def test_a_fine_tuning_that_is_thrown_away_excuses_nothing_in_the_verdict(tmp_path):
    recipe, lone = quick_recipe(TINY_UNET, steps=1), smooth_scans(6, paired=False)
    start = run(tmp_path / "float", TINY_UNET, recipe, lone)
    on_pairs = run(tmp_path / "pairs", start, recipe, stage=fine_tune)
    assert LearnedTone.of(describe(on_pairs)).is_a_change
    for stage in (fine_tune, loop.train):
        again = describe(run(tmp_path / stage.__name__, on_pairs, recipe, lone, stage))
        assert len(again.history) == 3 and not LearnedTone.of(again).is_a_change


def test_only_trained_weights_slow_down_without_real_scans_and_their_history_says_so(tmp_path):
    recipe = quick_recipe(TINY_UNET, steps=1, halos=400)
    frames_alone = TrainingSet(SCANS, HELD_OUT, smoothed=True)
    loop.train(TINY_UNET, frames_alone, tmp_path / "new", recipe=recipe, workdir=tmp_path)
    loop.train(tmp_path / "new", frames_alone, tmp_path / "further", recipe=recipe, workdir=tmp_path)
    rates = [run.recipe["learning_rate"] for run in describe(tmp_path / "further").history]
    assert rates == [recipe.learning_rate, recipe.learning_rate / 100]
    assert [run.recipe["halos"] for run in describe(tmp_path / "further").history] == [400, 4]


def test_a_scan_that_changes_sides_starts_another_run(tmp_path):
    network, scans = create(TINY_UNET), SCANS + HELD_OUT
    assert len({state_file(tmp_path, network, TrainingSet(scans[:n], scans[n:]), None) for n in (5, 6)}) == 2


def test_another_seed_other_scans_or_an_adversary_make_another_run(tmp_path):
    recipe = quick_recipe(TINY_UNET, steps=2, adversarial=0)
    runs = [
        (recipe, SCANS),
        (recipe, smooth_scans(6, paired=False)),
        (replace(recipe, seed=1), SCANS),
        (replace(recipe, adversarial=1), SCANS),
    ]
    kernels = [read(run(tmp_path, TINY_UNET, *each)).float_weights["decoders.2.weight"] for each in runs]
    assert len({kernel.tobytes() for kernel in kernels}) == len(runs)


@pytest.mark.parametrize("architecture", [PAPER["unet"], PAPER["rdc-gan"], TINY_RDC], ids=str)
def test_the_papers_networks_train_and_train_further(tmp_path, architecture):
    recipe = quick_recipe(architecture, steps=1, batch=2)
    first = run(tmp_path / "first", architecture, recipe)
    second = run(tmp_path / "second", first, recipe)
    assert describe(second).architecture == architecture
    assert len(describe(second).history) == 2
    before, after = read(first).float_weights, read(second).float_weights
    assert all(0 < np.abs(after[key] - before[key]).max() < 0.02 for key in before if before[key].ndim == 4)


def test_divergence_stops_the_run_and_writes_no_checkpoint(tmp_path):
    with pytest.raises(SonoflowError, match="diverged at step"):
        run(tmp_path, TINY_UNET, quick_recipe(TINY_UNET, learning_rate=1e30))
    assert not (tmp_path / "out.safetensors").exists()


def test_a_work_folder_shows_the_users_scans_only_when_asked(tmp_path):
    def shows_the_scan(**options):
        training_set, recipe = TrainingSet(SCANS, HELD_OUT), quick_recipe(TINY_UNET, steps=1)
        loop.train(TINY_UNET, training_set, tmp_path / "out", recipe=recipe, workdir=tmp_path, **options)
        return np.array_equal(np.asarray(Image.open(tmp_path / "samples.png"))[:64, :72], HELD_OUT[0].low)

    assert shows_the_scan(show_scans=True)
    assert not shows_the_scan()  # the same run again, which has no step left to take


def test_memory_does_not_grow_with_the_scans(tmp_path):
    def peak(count):
        store, (scan,) = FrameStore(), smooth_scans(1)
        sides = [np.tile(side, (8, 8)) for side in (scan.high, scan.low)]
        scans = [Scan(f"p{n}", f"p{n}", *map(store.put, sides)) for n in range(count)]
        tracemalloc.start()
        run(tmp_path / str(count), TINY_UNET, quick_recipe(TINY_UNET, steps=1), scans)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    run(tmp_path, TINY_UNET, quick_recipe(TINY_UNET, steps=1))  # so that imports and caches are not counted
    assert peak(100) < 1.2 * peak(10)


@pytest.mark.parametrize("shape", [(12, 50), (50, 12)])
def test_orthogonalising_evens_out_the_singular_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1, shape[1])
    assert (torch.linalg.svdvals(orthogonalised(matrix)) - 1).abs().max() < 0.35


def test_frames_alone_keep_a_quantized_checkpoints_rounding_until_its_bits_change(tmp_path):
    recipe, frames_alone = quick_recipe(TINY_UNET, steps=1), TrainingSet(SCANS, HELD_OUT, smoothed=True)
    start = run(tmp_path, TINY_UNET, recipe)
    rounded = run(tmp_path / "rounded", start, replace(recipe, steps=8, learning_rate=0.03), stage=fine_tune)

    def distance(name, **options):
        fine_tune(rounded, frames_alone, tmp_path / name, recipe=recipe, workdir=tmp_path, **options)
        before, after = (read(path).quantized_weights for path in (rounded, tmp_path / name))
        return max(abs(after[key] - before[key]).max() for key in before if key.endswith(".weight"))

    assert distance("same") < 0.001 and distance("narrower", precision=Precision(weights=4)) > 0.01
