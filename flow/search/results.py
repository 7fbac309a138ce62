"""Writes what a search found: the winner, a table, and a plot of quality against rate."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from matplotlib.figure import Figure

from sonoflow.flow.search.finalists import TrainedCandidate
from sonoflow.flow.search.goal import Goal
from sonoflow.model.networks import checkpoint

TABLE, PLOT = "search.csv", "search.png"
COLUMNS = ("network", "training", "macs_per_pixel", "calculated_fps", "gain_db", "shortfall", "gain_on")


def write_winner(winner: TrainedCandidate, accepted_harm: str, out: Path) -> None:
    """The note of accepted harm goes with its last run. A build measures the verdict again all the same."""
    stored = checkpoint.read(winner.checkpoint)
    if accepted_harm:
        *earlier, last = stored.description.history
        history = (*earlier, replace(last, accepted_harm=accepted_harm))
        stored = replace(stored, description=replace(stored.description, history=history))
    checkpoint.write(stored, out)


def write_table(
    trials: Sequence[TrainedCandidate], full_runs: Sequence[TrainedCandidate], path: Path
) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS)
        for training, runs in (("brief", trials), ("full", full_runs)):
            for run in runs:
                figures = f"{run.fps:.1f}", f"{run.gain_db:.2f}", f"{run.shortfall:.3f}"
                table.writerow([run.candidate, training, round(run.candidate.macs), *figures, run.scored_on])


def draw_plot(
    trials: Sequence[TrainedCandidate], full_runs: Sequence[TrainedCandidate], goal: Goal, path: Path
) -> None:
    """Each network has a colour. Most make nearly the same rate, so labels beside them would overlap."""
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    figure.suptitle(f"{goal}. A dot is a brief trial, and a star a full run.")
    colours = {trial.candidate: f"C{number}" for number, trial in enumerate(trials)}
    measures = {
        "shortfall in sharpness and harm (less is better)": attrgetter("shortfall"),
        f"gain in dB on {trials[0].scored_on}": attrgetter("gain_db"),
    }
    left, right = figure.subplots(1, 2)
    for axes, (label, height) in zip((left, right), measures.items(), strict=True):
        for trial in trials:
            axes.scatter(trial.fps, height(trial), c=colours[trial.candidate], label=str(trial.candidate))
        for run in full_runs:
            axes.scatter(run.fps, height(run), s=160, c=colours[run.candidate], marker="*")
        axes.axvline(goal.fps, color="grey", linestyle="--", label="the rate asked for")
        axes.set(xlabel="highest rate in fps (calculated)", ylabel=label)
    left.set_yscale("symlog", linthresh=0.05)  # a missed limit counts for far more than a missed aim
    left.set_ylim(0, 2 * max(0.05, *(run.shortfall for run in (*trials, *full_runs))))
    left.yaxis.set_major_formatter("{x:g}")
    figure.legend(*right.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)
