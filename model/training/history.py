"""Sums up a run of training, for the checkpoint and for the verdict."""

from dataclasses import asdict, replace

from sonoflow.board.errors import UsageError
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.evaluation.tone import Tone, tone_of
from sonoflow.model.networks.checkpoint import Description
from sonoflow.model.networks.runs import Run
from sonoflow.model.sampling import spread_over
from sonoflow.model.training.recipe import Recipe
from sonoflow.model.training.validation import Point, central_trial

PAIRS_FOR_TONE = 100


def record_of(recipe: Recipe, training_set: TrainingSet, kept: Point, enhance: Enhance | None = None) -> Run:
    """Given the trained network, it also measures how like the cart's the held-out frames have become."""
    likeness, tone = training_set.likeness(enhance) if enhance else None, _tone_of_pairs(training_set)
    return Run(
        recipe=asdict(recipe),
        kept_step=kept.step,
        way=training_set.way,
        had_own_pairs=bool(tone or training_set.tone_curve),
        probe=asdict(training_set.probe) if training_set.probe else None,
        tone=list(tone) if tone else None,
        likeness={"input": asdict(likeness[0]), "output": asdict(likeness[1])} if likeness else None,
        reference=training_set.reference if training_set.holds_out else None,
        input_psnr=round(kept.input_psnr, 3) if training_set.holds_out else None,
        psnr=round(kept.psnr, 3) if training_set.holds_out else None,
        sides=training_set.sides.for_history(),
    )


def in_tone_of(training_set: TrainingSet, description: Description) -> Description:
    """The network that learns from these scans. The layers behind a tone curve suit any other curve too."""
    if description.architecture.tone and not training_set.tone_curve:
        raise UsageError(
            "This checkpoint has a cart's tone, from two sides that do not line up. Train it further on such "
            "folders, or start again from the shipped weights."
        )
    return replace(description, architecture=replace(description.architecture, tone=training_set.tone_curve))


def _tone_of_pairs(training_set: TrainingSet) -> Tone | None:
    if training_set.scale > 1 or training_set.tone_curve:  # then any pairs that line up taught nothing
        return None
    pairs = [scan for scan in training_set.training if scan.paired]
    trials = (central_trial(scan, training_set) for scan in spread_over(pairs, PAIRS_FOR_TONE))
    return tone_of(trials) if pairs else None
