"""Watches over a run: scores it now and then, draws its progress, and chooses the weights to keep."""

from pathlib import Path

from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.evaluation.scoring import Scores
from sonoflow.model.evaluation.tone import LearnedTone
from sonoflow.model.networks.checkpoint import Description
from sonoflow.model.networks.inference import enhancer
from sonoflow.model.simulation.fit_picture import draw_fit
from sonoflow.model.training.history import record_of
from sonoflow.model.training.trainer import Trainer
from sonoflow.model.training.validation import Validation, draw_curves

# As shares of a run. The weights are chosen among the last few, when the learning rate is near zero.
VALIDATIONS, CHOICES = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8), (0.88, 0.92, 0.96, 1)
FEWEST_STEPS_TO_VALIDATE, FEWEST_STEPS_TO_CHOOSE = 200, 1000


class Supervisor:
    """Where several processes train one network, only the leader has one."""

    def __init__(
        self,
        trainer: Trainer,
        training_set: TrainingSet,
        workdir: Path,
        *,
        parent: Description | None,
        show_scans: bool,
    ) -> None:
        self._trainer, self._training_set = trainer, training_set
        self._workdir, self._parent = workdir, parent
        self._validation = Validation(training_set, show_scans=show_scans)
        steps = trainer.recipe.steps
        chooses = parent is not None and training_set.scale == 1 and steps >= FEWEST_STEPS_TO_CHOOSE
        self._choices = {round(share * steps) for share in CHOICES if chooses}
        early = {round(share * steps) for share in VALIDATIONS}
        self._due = {step for step in early if step >= FEWEST_STEPS_TO_VALIDATE} | self._choices | {steps}

        # Every picture is drawn afresh, so that none is left from a run that showed scans.
        workdir.mkdir(parents=True, exist_ok=True)
        (workdir / "probe-fit.png").unlink(missing_ok=True)
        if training_set.fit:
            draw_fit(training_set.fit, workdir / "probe-fit.png", show_scans=show_scans)
        if trainer.curve:
            self.draw_progress()

    def validate_if_due(self) -> Scores | None:
        trainer = self._trainer
        if trainer.step not in self._due:
            return None
        enhance = enhancer(trainer.generator)
        trainer.record(scores := self._validation.score(enhance))
        if self._parent and trainer.step in self._choices:
            # Judged as the checkpoint would be, if the run ended here.
            so_far = self._parent.after(record_of(trainer.recipe, self._training_set, trainer.curve[-1]))
            trainer.consider(self._validation.shortfall(enhance, LearnedTone.of(so_far)))
        self.draw_progress()
        return scores

    def draw_progress(self) -> None:
        self._validation.draw_samples(enhancer(self._trainer.generator), self._workdir / "samples.png")
        draw_curves(self._trainer.curve, self._workdir, self._training_set.scored_on)
