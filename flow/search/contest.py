"""Trains the finalists briefly, and then the best of them in full."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

from sonoflow.board.errors import SonoflowError
from sonoflow.flow.search.candidates import LANES, Candidate, ladder
from sonoflow.flow.search.costing import Costing, largest_that_fit, meets
from sonoflow.flow.search.goal import Goal
from sonoflow.model.console import tell
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.training import loop
from sonoflow.model.training.recipe import Recipe, fine_tuning_recipe
from sonoflow.model.training.validation import Point
from sonoflow.quantize.finetune import fine_tune

FINALISTS_FOR_EACH_PRECISION = 2
TRIAL_SHARE = 0.1  # of the winner's steps
FINE_TUNING_SHARE = 1 / 3  # of a run's float steps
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
class Entry:
    """A candidate, trained and quantized."""

    candidate: Candidate
    folder: Path
    curve: list[Point]
    fps: float  # the highest that it can make of the first goal's frames

    @property
    def checkpoint(self) -> Path:
        return self.folder / QUANTIZED

    @property
    def gain_db(self) -> float:
        """Over the input, on held-out patients."""
        return self.curve[-1].psnr - self.curve[-1].input_psnr

    def __str__(self) -> str:
        return (
            f"{self.candidate} gains {self.gain_db:.2f} dB, and makes up to {self.fps:.1f} fps (calculated)"
        )


def choose_finalists(goals: Sequence[Goal], workdir: Path) -> list[Candidate]:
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
    return finalists


@dataclass(frozen=True)
class Contest:
    """Every run has a folder of its own in `workdir`, from which it resumes."""

    goals: Sequence[Goal]
    training_set: TrainingSet
    recipe: Recipe  # the winner's
    workdir: Path

    def trials(self, finalists: Sequence[Candidate]) -> list[Entry]:
        """The best first. All learn from the same batches, and are scored on the same held-out scans."""
        entries = []
        for number, candidate in enumerate(finalists, 1):
            tell(f"Trial {number} of {len(finalists)}: {candidate}.")
            entries.append(self._train(candidate, "trial", TRIAL_SHARE))
        return sorted(entries, key=lambda entry: -entry.gain_db)

    def winner(self, trials: Sequence[Entry]) -> Entry:
        """Trained weights may need more hardware than untrained ones, so each set is costed again."""
        for trial in trials:
            if meets(self.goals, trial.checkpoint):
                tell(f"Training {trial.candidate} in full.")
                entry = self._train(trial.candidate, "full", 1)
                if meets(self.goals, entry.checkpoint):
                    return entry
            tell(f"With its trained weights, {trial.candidate} no longer fits.")
        raise SonoflowError("No finalist fits once it is trained. Search again with a slightly higher --fps.")

    def _train(self, candidate: Candidate, kind: str, share: float) -> Entry:
        folder = self.workdir / f"{kind}-{str(candidate).replace(' ', '-')}"
        floating, quantized = folder / "float.safetensors", folder / QUANTIZED
        recipe = replace(self.recipe, steps=ceil(self.recipe.steps * share))
        loop.train(
            candidate.architecture, self.training_set, floating, workdir=folder / "float", recipe=recipe
        )
        usual = fine_tuning_recipe(candidate.architecture)
        tuning = replace(
            recipe,
            steps=ceil(recipe.steps * FINE_TUNING_SHARE),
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
        entry = Entry(candidate, folder, curve, self.goals[0].highest_fps(quantized))
        tell(f"{entry}.")
        return entry
