"""The training loop, for float networks and quantized ones."""

import time
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn
from tqdm import tqdm

from sonoflow.model.console import tell
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.architecture import Architecture
from sonoflow.model.networks.checkpoint import Checkpoint, Description
from sonoflow.model.networks.generators import create
from sonoflow.model.networks.inference import enhancer, load_float, weights_of
from sonoflow.model.training.batches import Batches
from sonoflow.model.training.history import in_tone_of, record_of
from sonoflow.model.training.processes import is_leader, join_team
from sonoflow.model.training.recipe import Recipe, default_recipe, further_recipe
from sonoflow.model.training.resuming import load_state, save_state, state_file
from sonoflow.model.training.supervisor import Supervisor
from sonoflow.model.training.trainer import Trainer
from sonoflow.model.training.validation import Point

SAVE_EVERY_S = 30


def fit(
    generator: nn.Module,
    training_set: TrainingSet,
    *,
    recipe: Recipe,
    workdir: Path,
    parent: Description | None = None,
    show_scans: bool = False,
    label: str = "Training",
) -> list[Point]:
    """Trains any generator in place, resuming from `workdir`, and returns the curve up to the weights kept.

    Given the `parent` that describes the generator, it keeps the weights that are sharpest and do least harm
    on its validation. Otherwise it keeps the last step's.
    """
    with join_team() as team:
        leader = team.rank == 0
        saved = state_file(workdir, generator, training_set, (recipe, team.size))
        state = team.from_leader(load_state(saved) if leader else {})
        trainer = Trainer(generator, recipe, team, scale=training_set.scale, saved=state)
        batches = Batches(training_set, recipe)
        if leader:
            supervisor = Supervisor(trainer, training_set, workdir, parent=parent, show_scans=show_scans)
            if state:
                tqdm.write(f"Resuming from step {trainer.step} of {recipe.steps}.")
        last_save, steps = time.monotonic(), range(trainer.step, recipe.steps)
        bar = tqdm(steps, label, recipe.steps, initial=steps.start, disable=None if leader else True)
        for step in bar:
            trainer.learn(batches.batch(step, rank=team.rank, device=team.device))
            if not leader:
                continue
            if scores := supervisor.validate_if_due():
                news = (
                    f"{scores.output.psnr:.2f} dB on {training_set.scored_on}, from {scores.input.psnr:.2f}"
                )
                bar.set_postfix_str(news)
                if bar.disable:  # in a log, a line now and then serves better than a bar
                    print(f"{label}: step {trainer.step} of {recipe.steps}, {news}", flush=True)
            if scores or time.monotonic() - last_save > SAVE_EVERY_S:
                save_state(trainer.state(), saved)
                last_save = time.monotonic()
        curve = trainer.finish()
        if leader and curve != trainer.curve:
            tqdm.write(f"Keeping step {curve[-1].step}, which does best on simulated test objects.")
            supervisor.draw_progress()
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
    checkpoint.check_output(out)
    if isinstance(start, Path):
        parent = in_tone_of(training_set, checkpoint.describe(start).in_float())
        generator = load_float(start, parent.architecture)
        recipe = suited_to(training_set, recipe or further_recipe(parent.architecture))
    else:
        recipe = recipe or default_recipe(start)
        parent = in_tone_of(training_set, Description(start))
        generator = create(parent.architecture, seed=recipe.seed)
    curve = fit(generator, training_set, recipe=recipe, workdir=workdir, parent=parent, show_scans=show_scans)
    if is_leader():
        run = record_of(recipe, training_set, curve[-1], enhancer(generator))
        checkpoint.write(Checkpoint(parent.after(run), weights_of(generator), {}), out)
    return curve


def suited_to(training_set: TrainingSet, recipe: Recipe) -> Recipe:
    """With no clean scan to remind them, trained weights forget to leave other scanners' images alone.

    So they learn slowly. The halo loss then only darkens the tissue beside lines, and is cut by as much.
    """
    if not training_set.smoothed:
        return recipe
    share = recipe.rate_without_scans
    tell(f"With no real high-quality scan, the weights learn at {share:g} of the rate.")
    return replace(recipe, learning_rate=share * recipe.learning_rate, halos=share * recipe.halos)
