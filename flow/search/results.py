"""Writes what a search found: the winner, a table, and a plot of quality against rate."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sonoflow.flow.search.candidates import LANES
from sonoflow.flow.search.contest import Entry
from sonoflow.flow.search.goal import Goal
from sonoflow.model.networks import checkpoint

TABLE, PLOT = "search.csv", "search.png"
MEASURES = {
    "shortfall from sharp and harmless (less is better)": attrgetter("shortfall"),
    "gain in dB on held-out patients": attrgetter("gain_db"),
}


def write_winner(winner: Entry, accepted_harm: str, out: Path) -> None:
    """The note of accepted harm goes with its last run. A build measures the verdict again all the same."""
    stored = checkpoint.read(winner.checkpoint)
    if accepted_harm:
        *earlier, last = stored.description.history
        history = (*earlier, replace(last, accepted_harm=accepted_harm))
        stored = replace(stored, description=replace(stored.description, history=history))
    checkpoint.write(stored, out)


def write_table(trials: Sequence[Entry], full_runs: Sequence[Entry], path: Path) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["network", "training", "macs_per_pixel", "calculated_fps", "gain_db", "shortfall"])
        for training, entries in (("brief", trials), ("full", full_runs)):
            for entry in entries:
                figures = f"{entry.fps:.1f}", f"{entry.gain_db:.2f}", f"{entry.shortfall:.3f}"
                table.writerow([entry.candidate, training, round(entry.candidate.macs), *figures])


def draw_plot(trials: Sequence[Entry], full_runs: Sequence[Entry], goal: Goal, path: Path) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    figure.suptitle(str(goal))
    series = [
        (f"{bits}, trained briefly", marker, [trial for trial in trials if trial.candidate.bits == bits])
        for bits, marker in zip(LANES, "so^", strict=True)
    ]
    series.append(("trained in full", "*", list(full_runs)))
    for axes, (label, height) in zip(figure.subplots(1, 2), MEASURES.items(), strict=True):
        for name, marker, entries in series:
            points = [(entry.fps, height(entry)) for entry in entries]
            axes.scatter(*np.reshape(points, (-1, 2)).T, s=60, marker=marker, label=name)
            for entry, point in zip(entries, points, strict=True):
                axes.annotate(str(entry.candidate), point, (8, -3), textcoords="offset points", fontsize=8)
        axes.axvline(goal.fps, color="grey", linestyle="--", label="the rate asked for")
        axes.margins(x=0.25, y=0.1)
        axes.set(xlabel="highest rate in fps (calculated)", ylabel=label)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=110)
