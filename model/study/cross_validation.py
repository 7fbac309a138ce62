"""Trains every method on every fold, and scores it on the patients that the fold holds out."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean

from torch import nn

from sonoflow.board.metrics import mutual_information
from sonoflow.board.tiling import Frame
from sonoflow.model.data.dataset import Split
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.folder import Score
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


def scan_figures(trials: list[Trial], outputs: list[Frame]) -> Figures:
    pairs = [(output, trial.reference) for output, trial in zip(outputs, trials, strict=True)]
    return asdict(Score.mean([Score.of(*pair) for pair in pairs])) | {
        "mutual_information": fmean(mutual_information(*pair) for pair in pairs)
    }


def phantom_figures(phantoms: Sequence[Phantom], enhance: Callable[[Frame], Frame]) -> Figures:
    return asdict(score(phantoms, [enhance(phantom.low) for phantom in phantoms])) if phantoms else {}


def cross_validate(
    methods: list[Method], splits: list[Split], *, scale: int, phantoms: Sequence[Phantom], workdir: Path
) -> list[Row]:
    """The first row has no network. Each run resumes by itself, so a finished one is only scored again."""
    untreated, rows = Row("Input" if scale == 1 else "Bicubic"), [Row(method.name) for method in methods]
    for fold, (training, held_out) in enumerate(splits, 1):
        training_set = TrainingSet(training, held_out, scale)
        trials = [central_trial(scan, training_set) for scan in training_set.scored]
        untreated.folds.append(
            scan_figures(trials, [trial.baseline for trial in trials])
            | phantom_figures(phantoms, lambda image: image)
        )
        for_curves = TrainingSet(
            training, training_set.scored[:PICTURES], scale
        )  # a few, as they choose nothing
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
            row.folds.append(
                scan_figures(trials, [enhance(trial.input) for trial in trials])
                | phantom_figures(phantoms, enhance)
            )
    return [untreated, *rows]
