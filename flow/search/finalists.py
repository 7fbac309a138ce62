"""Trains the finalists briefly, and then the best of them in full, until one passes its verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from pathlib import Path

from sonoflow.board.errors import SonoflowError
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.scoring.verdict import failure_of
from sonoflow.flow.search.ancestry import inherited, parent_of
from sonoflow.flow.search.candidates import LANES, SHIPPED, Candidate, ladder
from sonoflow.flow.search.costing import Costing, largest_that_fit, meets
from sonoflow.flow.search.goal import Goal
from sonoflow.model.console import tell, tell_lines
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.evaluation.tone import LearnedTone
from sonoflow.model.networks import checkpoint
from sonoflow.model.training import loop
from sonoflow.model.training.recipe import TRAINING_STEPS_PER_QAT_STEP, Recipe, fine_tuning_recipe
from sonoflow.model.training.validation import Point, Validation
from sonoflow.quantize.finetune import fine_tune
from sonoflow.quantize.inference import brevitas_enhancer

FINALISTS_FOR_EACH_PRECISION = 2
MOST_FULL_RUNS = 3
TRIAL_SHARE = 0.1  # of a full run's steps
# Fine-tuning follows the float training's recipe in all but these.
FINE_TUNINGS_OWN = (
    "seed",
    "learning_rate",
    "norm_steps",
    "first_lessons",
    "movement",
    "adversarial",
    "bfloat16",
)
QUANTIZED = "quantized.safetensors"


@dataclass(frozen=True)
class TrainedCandidate:
    """A candidate, trained and quantized."""

    candidate: Candidate
    folder: Path
    curve: list[Point]
    fps: float  # the highest that it can make of the first goal's frames
    shortfall: float  # from sharp and harmless, on training's own test objects. Less is better
    scored_on: str  # whose scans the curve is of, in words

    @property
    def checkpoint(self) -> Path:
        return self.folder / QUANTIZED

    @property
    def gain_db(self) -> float:
        """Over the input."""
        return self.curve[-1].psnr - self.curve[-1].input_psnr

    @cached_property
    def failure(self) -> str:
        """Its failed verdict in words, or nothing."""
        return failure_of(ModelFile.find(self.checkpoint))

    def __str__(self) -> str:
        return (
            f"{self.candidate} has a shortfall of {self.shortfall:.3f}, gains {self.gain_db:.2f} dB "
            f"on {self.scored_on}, and makes up to {self.fps:.1f} fps (calculated)"
        )


def choose_finalists(goals: Sequence[Goal], workdir: Path) -> list[Candidate]:
    """The largest that fit at each precision, and the widest shipped shape that does, for its head start."""
    tell(f"Costing networks for {' and '.join(map(str, goals))}.")
    costing = Costing(goals, workdir)
    finalists = [
        candidate
        for bits in LANES
        for candidate in largest_that_fit(ladder(bits), costing.fits, FINALISTS_FOR_EACH_PRECISION)
    ]
    if not finalists:
        smallest = min((ladder(bits)[0] for bits in LANES), key=lambda candidate: candidate.macs)
        raise SonoflowError(
            f"No network makes {' and '.join(map(str, goals))}, not even {smallest}. Lower --fps, or use "
            "a smaller --frame, a faster --clock or a larger board."
        )
    shipped = next(filter(costing.fits, SHIPPED.values()), None)
    return [*finalists, shipped] if shipped and shipped not in finalists else finalists


def shipped_that_fits(goals: Sequence[Goal]) -> str | None:
    """The widest of the shipped networks, which pass their verdicts, that meets the goals as it is."""
    return next((name for name in SHIPPED if meets(goals, checkpoint.locate(name))), None)


@dataclass(frozen=True)
class FinalistTrainer:
    """Every run has a folder of its own in `workdir`, from which it resumes."""

    goals: Sequence[Goal]
    training_set: TrainingSet
    recipe: Recipe  # of a full run
    workdir: Path

    def trials(self, finalists: Sequence[Candidate]) -> list[TrainedCandidate]:
        """The best first. All learn from the same batches, and are scored on the same images."""
        trials = []
        for number, candidate in enumerate(finalists, 1):
            tell(f"Trial {number} of {len(finalists)}: {candidate}, starting from {parent_of(candidate)}.")
            trials.append(self._train(candidate, "trial", TRIAL_SHARE))
        return sorted(trials, key=lambda trained: (trained.shortfall, -trained.gain_db))

    def full_runs(self, trials: Sequence[TrainedCandidate], *, accept_harm: bool) -> list[TrainedCandidate]:
        """Those that meet the goals. They end with the winner, if one passes or its harm is accepted."""
        runs = []
        for trained in self._trained_in_full(trials):
            runs.append(trained)
            if accept_harm or not trained.failure:
                break
            tell_lines(trained.failure)
            if len(runs) == MOST_FULL_RUNS:
                break
        return runs

    def _trained_in_full(self, trials: Sequence[TrainedCandidate]) -> Iterator[TrainedCandidate]:
        """Trained weights may need more hardware than untrained ones, so each set is costed again."""
        for trial in trials:
            if meets(self.goals, trial.checkpoint):
                tell(f"Training {trial.candidate} in full.")
                trained = self._train(trial.candidate, "full", 1)
                if meets(self.goals, trained.checkpoint):
                    yield trained
                    continue
            tell(f"With its trained weights, {trial.candidate} no longer fits.")

    def _train(self, candidate: Candidate, kind: str, share: float) -> TrainedCandidate:
        folder = self.workdir / f"{kind}-{str(candidate).replace(' ', '-')}"
        start, floating = folder / "start.safetensors", folder / "float.safetensors"
        quantized = folder / QUANTIZED
        recipe = replace(self.recipe, steps=ceil(self.recipe.steps * share))
        checkpoint.write(inherited(candidate), start)
        loop.train(start, self.training_set, floating, workdir=folder / "float", recipe=recipe)
        usual = fine_tuning_recipe(candidate.architecture)
        tuning = replace(
            recipe,
            steps=ceil(recipe.steps / TRAINING_STEPS_PER_QAT_STEP),
            **{name: getattr(usual, name) for name in FINE_TUNINGS_OWN},
        )
        curve = fine_tune(
            floating,
            self.training_set,
            quantized,
            workdir=folder / "quantized",
            recipe=tuning,
            precision=candidate.precision,
        )
        tone = LearnedTone.of(checkpoint.describe(quantized))
        shortfall = Validation(self.training_set).shortfall(brevitas_enhancer(quantized), tone)
        fps = self.goals[0].highest_fps(quantized)
        trained = TrainedCandidate(candidate, folder, curve, fps, shortfall, self.training_set.scored_on)
        tell(f"{trained}.")
        return trained
