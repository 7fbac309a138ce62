"""Writes what a search found: the winner, a table, and a plot of quality against rate."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from sonoflow.flow.search.candidates import LANES
from sonoflow.flow.search.contest import Entry
from sonoflow.flow.search.goal import Goal
from sonoflow.model.networks import checkpoint

TABLE, PLOT = "search.csv", "search.png"


def write_winner(winner: Entry, accepted_harm: str, out: Path) -> None:
    """The note of accepted harm goes with its last run. A build measures the verdict again all the same."""
    stored = checkpoint.read(winner.checkpoint)
    if accepted_harm:
        *earlier, last = stored.description.history
        history = (*earlier, replace(last, accepted_harm=accepted_harm))
        stored = replace(stored, description=replace(stored.description, history=history))
    checkpoint.write(stored, out)


def write_table(trials: Sequence[Entry], winner: Entry, path: Path) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["network", "training", "macs_per_pixel", "calculated_fps", "gain_db"])
        for training, entry in [*(("brief", trial) for trial in trials), ("full", winner)]:
            table.writerow(
                [
                    entry.candidate,
                    training,
                    round(entry.candidate.macs),
                    f"{entry.fps:.1f}",
                    f"{entry.gain_db:.2f}",
                ]
            )


def draw_plot(trials: Sequence[Entry], winner: Entry, goal: Goal, path: Path) -> None:
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for bits, marker in zip(LANES, "so^", strict=True):
        if entries := [trial for trial in trials if trial.candidate.bits == bits]:
            rates, gains = [entry.fps for entry in entries], [entry.gain_db for entry in entries]
            axes.scatter(rates, gains, marker=marker, label=f"{bits}, trained briefly")
    axes.scatter(
        winner.fps, winner.gain_db, s=180, c="black", marker="*", label="the winner, trained in full"
    )
    for entry in (*trials, winner):
        position = entry.fps, entry.gain_db
        axes.annotate(str(entry.candidate), position, xytext=(8, -3), textcoords="offset points", fontsize=8)
    axes.axvline(goal.fps, color="grey", linestyle="--", label="the rate asked for")
    axes.margins(x=0.2, y=0.1)
    axes.set(
        title=str(goal),
        xlabel="highest rate in fps (calculated)",
        ylabel="gain in dB on held-out patients",
    )
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    figure.savefig(path, dpi=110)
