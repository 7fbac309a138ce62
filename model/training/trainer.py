"""One step of training, and the state from which a run resumes."""

import copy
import math
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sonoflow.board.errors import SonoflowError
from sonoflow.model.evaluation.scoring import Scores
from sonoflow.model.networks.discriminators import create_discriminator
from sonoflow.model.networks.generators import watching_gates
from sonoflow.model.training.batches import Batch
from sonoflow.model.training.losses import cross_entropy, objective
from sonoflow.model.training.optimizers import create_optimizers, learning_rate
from sonoflow.model.training.processes import Team
from sonoflow.model.training.recipe import Recipe
from sonoflow.model.training.validation import Point

State = dict[str, Any]


class Candidate(NamedTuple):
    """Weights that the run may end with."""

    step: int
    shortfall: float
    weights: dict[str, Tensor]


class Trainer:
    """All that changes during a run. With the same batches, equal states stay equal."""

    def __init__(self, generator: nn.Module, recipe: Recipe, team: Team, *, scale: int, saved: State) -> None:
        """`saved` is empty, or what `state` gave in the run to resume."""
        self.recipe, self._team = recipe, team
        self.step: int = saved.get("step", 0)
        self.losses: list[float] = saved.get("losses", [])  # since the last validation
        self.curve = [Point(*point) for point in saved.get("curve", [])]
        self.best = Candidate(*saved["best"]) if saved.get("best") else None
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
            "best": self.best and tuple(self.best),
            "networks": [self.generator.state_dict(), self.discriminator.state_dict()],
            "optimizers": [optimizer.state_dict() for optimizer in (*self._optimizers, self._critic)],
        }

    def learn(self, batch: Batch) -> None:
        """One step of the generator and then, as in the papers, one of the discriminator."""
        recipe = self.recipe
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

    def record(self, scores: Scores) -> None:
        before, after = scores.input, scores.output
        self.curve.append(
            Point(self.step, fmean(self.losses), after.psnr, after.ssim, before.psnr, before.ssim)
        )
        self.losses.clear()

    def consider(self, shortfall: float) -> None:
        """Keeps today's weights unless earlier ones were better."""
        if self.best is None or shortfall <= self.best.shortfall:
            self.best = Candidate(self.step, shortfall, copy.deepcopy(self.generator.state_dict()))

    def finish(self) -> list[Point]:
        """Goes back to the best weights, and gives the curve up to them."""
        if self.best is None:
            return self.curve
        self.generator.load_state_dict(self.best.weights)
        return [point for point in self.curve if point.step <= self.best.step]

    def _descend(self, loss: Tensor, network: nn.Module, optimizers: list[torch.optim.Optimizer]) -> None:
        network.zero_grad()
        loss.backward(inputs=list(network.parameters()))
        self._team.synchronise(network)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(self.recipe, self.step)
            optimizer.step()
