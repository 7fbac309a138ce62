"""A picture of how well a simulated scanner matches the user's own."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sonoflow.model.networks.tone_curve import KNOTS
from sonoflow.model.simulation.handheld import PERCENTILES, HandheldFit, percentiles
from sonoflow.model.simulation.probe_fitting import ProbeFit
from sonoflow.model.simulation.texture import DISTANCES, SIDE, Windows, typical_roughness

SWATCHES = 6
PLAIN_GREY = 120


def draw_fit(fit: ProbeFit | HandheldFit, path: Path, *, show_scans: bool) -> None:
    """Unless `show_scans`, it holds no pixel of the user's: only their statistics, and made-up tissue."""
    if show_scans:
        strips = {"Your frames": fit.real[:SWATCHES], "The fit": fit.simulated[:SWATCHES]}
    else:
        plain = np.full((SIDE, SWATCHES * SIDE), PLAIN_GREY, np.uint8)
        strips = {"Plain tissue through the fit": fit.scanner.scan(plain, np.random.default_rng(0))[None]}
    plots = ["roughness", *(["percentiles", "tone"] if isinstance(fit, HandheldFit) else [])]
    figure = Figure(figsize=(11, 3.4 + 1.8 * len(strips)), layout="constrained")
    figure.suptitle(f"Fitted: {fit}", wrap=True, fontsize="medium")
    rows: list[Any] = [plots, *([title] * len(plots) for title in strips)]
    panels = figure.subplot_mosaic(rows, height_ratios=[2] + [1] * len(strips))
    for title, windows in strips.items():
        panels[title].imshow(np.hstack(list(windows)), cmap="gray", vmin=0, vmax=255)
        panels[title].set(title=title, xticks=[], yticks=[])
    _plot_roughness(panels["roughness"], fit.real, fit.simulated)
    if isinstance(fit, HandheldFit):
        _plot_greys(panels["percentiles"], panels["tone"], fit)
    figure.savefig(path)


def _plot_roughness(axes: Axes, real: Windows, simulated: Windows) -> None:
    for title, windows, style in (("Your frames", real, "-"), ("The fit", simulated, "--")):
        for values, direction, colour in zip(
            typical_roughness(windows), ("down", "across"), "bg", strict=True
        ):
            axes.plot(DISTANCES, values, f"{colour}.{style}", label=f"{title}, {direction}")
    axes.set(xlabel="distance, pixels", ylabel="roughness, grey levels")
    axes.legend(fontsize="small")


def _plot_greys(spread: Axes, tone: Axes, fit: HandheldFit) -> None:
    sides = (
        ("The cart", fit.cart, "k-"),
        ("The handheld", fit.real, "b-"),
        ("The fit", fit.simulated, "r--"),
    )
    for title, windows, style in sides:
        spread.plot(PERCENTILES, percentiles(windows), style, label=title)
    spread.set(xlabel="percentile", ylabel="grey level")
    spread.legend(fontsize="small")
    tone.plot(KNOTS, KNOTS, ":", color="grey")
    tone.plot(KNOTS, np.minimum(fit.scanner.tone.levels, 255), "b-")
    tone.set(xlabel="the handheld's grey", ylabel="the cart's grey")
