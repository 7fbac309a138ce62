"""The training loop, for float networks and quantized ones."""

import hashlib
import math
import time
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.architecture import Architecture
from sonoflow.model.networks.checkpoint import Checkpoint, Description
from sonoflow.model.networks.discriminators import create_discriminator
from sonoflow.model.networks.generators import create, watching_gates
from sonoflow.model.networks.inference import enhancer, load_float, weights_of
from sonoflow.model.simulation.probe_fitting import draw_fit
from sonoflow.model.training.batches import Batch, Batches
from sonoflow.model.training.losses import cross_entropy, objective
from sonoflow.model.training.optimizers import create_optimizers, learning_rate
from sonoflow.model.training.processes import Team, is_leader, join_team
from sonoflow.model.training.recipe import Recipe, default_recipe, further_recipe
from sonoflow.model.training.validation import Point, Validation, draw_curves

State = dict[str, Any]

SAVE_EVERY_S = 30
VALIDATIONS = 10
FEWEST_STEPS_BETWEEN_VALIDATIONS = 200


class Trainer:
    """All that changes during a run. With the same batches, equal states stay equal."""

    def __init__(self, generator: nn.Module, recipe: Recipe, team: Team, *, scale: int, saved: State) -> None:
        """`saved` is empty, or what `state` gave in the run to resume."""
        self._recipe, self._team = recipe, team
        self.step: int = saved.get("step", 0)
        self.losses: list[float] = saved.get("losses", [])  # since the last validation
        self.curve = [Point(*point) for point in saved.get("curve", [])]
        self.generator = generator
        self.discriminator = create_discriminator(
            scale=scale, width=recipe.discriminator_width, projection=recipe.projection, seed=recipe.seed
        )
        # The weights come before the optimizers, because Brevitas makes new parameters when it loads.
        for index, network in enumerate((self.generator, self.discriminator)):
            if saved:
                network.load_state_dict(saved["networks"][index])
            network.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimizers = create_optimizers(generator, recipe)
        self._critic = torch.optim.Adam(self.discriminator.parameters(), fused=True)
        if saved:
            for optimizer, state in zip([*self._optimizers, self._critic], saved["optimizers"], strict=True):
                optimizer.load_state_dict(state)

    def state(self) -> State:
        return {
            "step": self.step,
            "losses": self.losses,
            "curve": [tuple(point) for point in self.curve],
            "networks": [self.generator.state_dict(), self.discriminator.state_dict()],
            "optimizers": [optimizer.state_dict() for optimizer in (*self._optimizers, self._critic)],
        }

    def learn(self, batch: Batch) -> None:
        """One step of the generator and then, as in the papers, one of the discriminator."""
        recipe = self._recipe
        early = self.step < recipe.norm_share * recipe.steps
        for module in self.generator.modules():
            is_norm = isinstance(module, nn.BatchNorm2d)
            module.training = not is_norm or (
                early and module.get_buffer("num_batches_tracked").item() < recipe.norm_steps
            )
        with (
            torch.autocast(self._team.device.type, torch.bfloat16, enabled=recipe.bfloat16),
            watching_gates(self.generator) as gates,
        ):
            output = self.generator(batch.low).float()
        loss = objective(
            output, gates, batch, recipe, first_lessons=self.step < recipe.first_lessons * recipe.steps
        )
        self.losses.append(loss.item())
        if not math.isfinite(self.losses[-1]):
            raise SonoflowError(
                f"Training diverged at step {self.step}. Lower the rate with --set learning_rate=RATE."
            )
        adversarial = recipe.adversarial and self.step + 1 > recipe.steps * (1 - recipe.adversarial_share)
        if adversarial:
            loss = loss + recipe.adversarial * cross_entropy(self.discriminator(batch.low, output), real=True)
        self._descend(loss, self.generator, self._optimizers)
        if adversarial:
            real, fake = (self.discriminator(batch.low, image) for image in (batch.high, output.detach()))
            loss = cross_entropy(real, real=True) + cross_entropy(fake, real=False)
            self._descend(loss, self.discriminator, [self._critic])
        self.step += 1

    def validate(self, held_out: Validation) -> str:
        """Adds a point to the curve, and gives its scores in words."""
        before, after = held_out.input, held_out.score(enhancer(self.generator))
        self.curve.append(
            Point(self.step, fmean(self.losses), after.psnr, after.ssim, before.psnr, before.ssim)
        )
        self.losses.clear()
        return f"{after.psnr:.2f} dB held out, from the input's {before.psnr:.2f}"

    def _descend(self, loss: Tensor, network: nn.Module, optimizers: list[torch.optim.Optimizer]) -> None:
        network.zero_grad()
        loss.backward(inputs=list(network.parameters()))
        self._team.synchronise(network)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(self._recipe, self.step)
            optimizer.step()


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
) -> list[Point]:
    """Trains any generator in place, resuming from `workdir`, and returns its validation curve.

    The last step's weights are kept, so validation chooses nothing and stays an honest estimate.
    """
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
        interval = max(recipe.steps // VALIDATIONS, FEWEST_STEPS_BETWEEN_VALIDATIONS)
        last_save = time.monotonic()
        steps = range(trainer.step, recipe.steps)
        for step in (
            bar := tqdm(steps, label, recipe.steps, initial=steps.start, disable=None if leader else True)
        ):
            trainer.learn(batches.batch(step, rank=team.rank, device=team.device))
            due = trainer.step % interval == 0 or trainer.step == recipe.steps
            if leader and due:
                scores = trainer.validate(held_out)
                bar.set_postfix_str(scores)
                if bar.disable:  # in a log, a line now and then serves better than a bar
                    print(f"{label}: step {trainer.step} of {recipe.steps}, {scores}", flush=True)
                draw_pictures()
            if leader and (due or time.monotonic() - last_save > SAVE_EVERY_S):
                with checkpoint.replacing(saved) as temporary:
                    torch.save(trainer.state(), temporary)
                last_save = time.monotonic()
    generator.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return trainer.curve


def record_of(recipe: Recipe, training_set: TrainingSet, curve: list[Point]) -> dict[str, Any]:
    """A run's entry in a checkpoint's history. It names no scan, patient or path."""
    return asdict(recipe) | {
        "way": training_set.way,
        "probe": training_set.probe and asdict(training_set.probe),
        "reference": training_set.reference,
        "input_psnr": round(curve[-1].input_psnr, 3),
        "psnr": round(curve[-1].psnr, 3),
        **training_set.sides.for_history(),
    }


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
        parent, generator = checkpoint.describe(start), load_float(start)
        recipe = recipe or further_recipe(parent.architecture)
    else:
        recipe = recipe or default_recipe(start)
        parent, generator = Description(start), create(start, seed=recipe.seed)
    curve = fit(generator, training_set, recipe=recipe, workdir=workdir, show_scans=show_scans)
    if is_leader():
        history = (*parent.history, record_of(recipe, training_set, curve))
        checkpoint.write(
            Checkpoint(Description(parent.architecture, None, history), weights_of(generator), {}), out
        )
    return curve
