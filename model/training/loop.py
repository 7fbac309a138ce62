"""The training loop, for float networks and quantized ones."""

import hashlib
import time
from dataclasses import replace
from itertools import chain
from pathlib import Path

import torch
from torch import nn
from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.architecture import Architecture
from sonoflow.model.networks.checkpoint import Checkpoint, Description
from sonoflow.model.networks.generators import create
from sonoflow.model.networks.inference import enhancer, load_float, weights_of
from sonoflow.model.simulation.fit_picture import draw_fit
from sonoflow.model.training.batches import Batches
from sonoflow.model.training.history import background_of, in_tone_of, record_of
from sonoflow.model.training.processes import is_leader, join_team
from sonoflow.model.training.recipe import Recipe, default_recipe, further_recipe
from sonoflow.model.training.trainer import State, Trainer
from sonoflow.model.training.validation import Point, Validation, draw_curves

SAVE_EVERY_S = 30
# With no real clean scan to remind it, a trained network would forget to leave other scanners' images alone.
GENTLE = 0.01
# As shares of a run. The weights are chosen among the last few, when the learning rate is near zero.
VALIDATIONS, CHOICES = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8), (0.88, 0.92, 0.96, 1)
FEWEST_STEPS_TO_VALIDATE, FEWEST_STEPS_TO_CHOOSE = 200, 1000


def _fingerprint(generator: nn.Module, training_set: TrainingSet, settings: object) -> str:
    """Names a run's saved state, so that only the same run resumes from it."""
    digest = hashlib.sha256(repr((checkpoint.FORMAT, generator, training_set.probe, settings)).encode())
    sides = (
        side for scan in training_set.training + training_set.validation for side in (scan.high, scan.low)
    )
    for array in chain(weights_of(generator).values(), sides):
        digest.update(b"none" if array is None else array.tobytes())
    return digest.hexdigest()[:16]


def _load_state(path: Path) -> State:
    if not path.exists():
        return {}
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch has many ways to say that a file is damaged
        raise SonoflowError(
            f"The saved state {path} is damaged. Delete it to train from the start."
        ) from None


def fit(
    generator: nn.Module,
    training_set: TrainingSet,
    *,
    recipe: Recipe,
    workdir: Path,
    show_scans: bool = False,
    label: str = "Training",
    choose: bool = True,
) -> list[Point]:
    """Trains any generator in place, resuming from `workdir`.

    It ends with the weights that are sharpest and do least harm on its validation, or without `choose` with
    the last step's. The curve that it returns ends at those weights.
    """
    if training_set.smoothed and not recipe.first_lessons:
        recipe = replace(recipe, learning_rate=GENTLE * recipe.learning_rate)
    choose = choose and training_set.scale == 1 and recipe.steps >= FEWEST_STEPS_TO_CHOOSE
    choices = {round(share * recipe.steps) for share in CHOICES if choose}
    validations = {round(share * recipe.steps) for share in VALIDATIONS}
    validations = (
        {step for step in validations if step >= FEWEST_STEPS_TO_VALIDATE} | choices | {recipe.steps}
    )
    with join_team() as team:
        leader = team.rank == 0
        saved = workdir / f"state-{_fingerprint(generator, training_set, (recipe, team.size))}.pt"
        state = team.from_leader(_load_state(saved) if leader else {})
        trainer = Trainer(generator, recipe, team, scale=training_set.scale, saved=state)
        if leader and state:
            tqdm.write(f"Resuming from step {trainer.step} of {recipe.steps}.")
        workdir.mkdir(parents=True, exist_ok=True)
        batches = Batches(training_set, recipe)
        held_out = Validation(training_set, show_scans=show_scans)

        def draw_pictures() -> None:
            held_out.draw_samples(enhancer(generator), workdir / "samples.png")
            draw_curves(trainer.curve, workdir)

        if leader:  # every picture is drawn afresh, so that none is left from a run that showed scans
            (workdir / "probe-fit.png").unlink(missing_ok=True)
            if training_set.fit:
                draw_fit(training_set.fit, workdir / "probe-fit.png", show_scans=show_scans)
            if trainer.curve:
                draw_pictures()
        last_save = time.monotonic()
        steps = range(trainer.step, recipe.steps)
        for step in (
            bar := tqdm(steps, label, recipe.steps, initial=steps.start, disable=None if leader else True)
        ):
            trainer.learn(batches.batch(step, rank=team.rank, device=team.device))
            due = trainer.step in validations
            if leader and due:
                trainer.record(scores := held_out.score(enhancer(generator)))
                if trainer.step in choices:
                    background = background_of(training_set, scores)
                    trainer.consider(held_out.shortfall(enhancer(generator), background))
                news = f"{scores.output.psnr:.2f} dB held out, from the input's {scores.input.psnr:.2f}"
                bar.set_postfix_str(news)
                if bar.disable:  # in a log, a line now and then serves better than a bar
                    print(f"{label}: step {trainer.step} of {recipe.steps}, {news}", flush=True)
                draw_pictures()
            if leader and (due or time.monotonic() - last_save > SAVE_EVERY_S):
                with checkpoint.replacing(saved) as temporary:
                    torch.save(trainer.state(), temporary)
                last_save = time.monotonic()
        curve = trainer.finish()
        if leader and curve != trainer.curve:
            tqdm.write(f"Keeping step {curve[-1].step}, which does best on the validation's test objects.")
            draw_pictures()
    generator.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return curve


def train(
    start: Architecture | Path,
    training_set: TrainingSet,
    out: Path,
    *,
    workdir: Path,
    recipe: Recipe | None = None,
    show_scans: bool = False,
) -> list[Point]:
    """Writes a float checkpoint. `start` is a new network, or a checkpoint to train further."""
    checkpoint.check_replaceable(out)
    if isinstance(start, Path):
        parent = in_tone_of(training_set, checkpoint.describe(start))
        generator = load_float(start, parent.architecture)
        recipe = recipe or further_recipe(parent.architecture)
    else:
        recipe = recipe or default_recipe(start)
        parent = in_tone_of(training_set, Description(start))
        generator = create(parent.architecture, seed=recipe.seed)
    curve = fit(generator, training_set, recipe=recipe, workdir=workdir, show_scans=show_scans)
    if is_leader():
        history = (*parent.history, record_of(recipe, training_set, curve, enhancer(generator)))
        checkpoint.write(
            Checkpoint(Description(parent.architecture, None, history), weights_of(generator), {}), out
        )
    return curve
