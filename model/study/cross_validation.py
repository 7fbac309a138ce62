"""Trains every method on every fold, and scores it on the patients that the fold holds out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean

import numpy as np
from torch import nn

from sonoflow.board.metrics import mutual_information
from sonoflow.model.data.split import Split
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.scoring import Enhance, Score, outcomes
from sonoflow.model.networks.inference import enhancer
from sonoflow.model.simulation.phantoms.pairs import Phantom
from sonoflow.model.simulation.phantoms.score import score
from sonoflow.model.study.methods import Method
from sonoflow.model.training.loop import fit
from sonoflow.model.training.validation import PICTURES, central_trial

Figures = dict[str, float]


@dataclass
class Row:
    name: str
    folds: list[Figures] = field(default_factory=list)
    network: nn.Module | None = None  # the last fold's


def scan_figures(trials: list[Trial], enhance: Enhance | None) -> Figures:
    """With no enhancer, those of the input itself."""
    if enhance is None:
        trials, enhance = [replace(trial, input=trial.baseline) for trial in trials], np.asarray
    results = list(outcomes(enhance, trials))
    return asdict(Score.mean([each.scores.output for each in results])) | {
        "mutual_information": fmean(mutual_information(each.image, each.trial.reference) for each in results)
    }


def phantom_figures(phantoms: Sequence[Phantom], enhance: Enhance) -> Figures:
    return asdict(score(phantoms, [enhance(phantom.low) for phantom in phantoms])) if phantoms else {}


def cross_validate(
    methods: list[Method], splits: list[Split], *, scale: int, phantoms: Sequence[Phantom], workdir: Path
) -> list[Row]:
    """The first row has no network. Each run resumes by itself, so a finished one is only scored again."""
    untreated, rows = Row("Input" if scale == 1 else "Bicubic"), [Row(method.name) for method in methods]
    for fold, (training, held_out) in enumerate(splits, 1):
        training_set = TrainingSet(training, held_out, scale)
        trials = [central_trial(scan, training_set) for scan in training_set.scored]
        untreated.folds.append(scan_figures(trials, None) | phantom_figures(phantoms, lambda image: image))
        for_curves = TrainingSet(training, training_set.scored[:PICTURES], scale)  # they choose nothing
        for method, row in zip(methods, rows, strict=True):
            row.network = method.untrained()
            fit(
                row.network,
                for_curves,
                recipe=method.recipe,
                workdir=workdir / method.name.lower().replace(",", "").replace(" ", "-") / f"fold-{fold}",
                label=f"Fold {fold} of {len(splits)}, {method.name}",
            )
            enhance = enhancer(row.network)
            row.folds.append(scan_figures(trials, enhance) | phantom_figures(phantoms, enhance))
    return [untreated, *rows]
