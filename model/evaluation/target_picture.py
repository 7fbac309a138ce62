"""Draws the targets before and after enhancement, with the profiles of some of them."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sonoflow.model.evaluation import target_scenes as layout
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.evaluation.targets import REACH, layer_profiles
from sonoflow.model.media.signature import SIGNATURE

COLUMNS = np.s_[120:520]
# The four rows of targets, and below them two layers and some streaks from the second sheet.
TARGET_ROWS, LAYER_ROWS, STREAK_ROWS = np.s_[:230], np.s_[8:80], np.s_[220:290]
ROWS = {"wires": layout.WIRES, "pairs": layout.PAIRS, "cysts": layout.CYSTS, "lines": layout.LINES}
LABELS = {name: sites[0][0] for name, sites in ROWS.items()} | {"layers": 266, "streaks": 337}
PROFILES = {"A wire": layout.WIRES, "A pair of wires": layout.PAIRS, "A cyst": layout.CYSTS}
COLOURS = {"Input": "tab:gray", "Output": "tab:blue"}


def draw_targets(enhance: Enhance, path: Path) -> None:
    """A PNG file. A target's profile is the mean of a row of twelve, so none was picked for its looks."""
    scene = layout.scenes()[0]
    assert scene.layered is not None
    images = {"Input": (scene.sheet, scene.layered), "Output": (enhance(scene.sheet), enhance(scene.layered))}
    figure = Figure(figsize=(11, 7.6), layout="constrained")
    above, below = figure.subfigures(2, 1, height_ratios=(2, 1))
    for axes, (title, (sheet, layered)) in zip(
        above.subplots(1, 2, sharey=True), images.items(), strict=True
    ):
        shown = np.vstack([sheet[TARGET_ROWS], layered[LAYER_ROWS], layered[STREAK_ROWS]])[:, COLUMNS]
        axes.imshow(shown, cmap="gray", vmin=0, vmax=255)
        axes.set(title=title, xticks=[])
        axes.set_yticks(list(LABELS.values()), list(LABELS))
    offsets, (*plots, along) = np.arange(-REACH, REACH + 1), below.subplots(1, len(PROFILES) + 1, sharey=True)
    for name, (sheet, layered) in images.items():
        for axes, (title, sites) in zip(plots, PROFILES.items(), strict=True):
            profile = np.mean([sheet[row, column + offsets] for row, column in sites], axis=0)
            axes.plot(offsets, profile, color=COLOURS[name])
            axes.set(title=f"{title} (mean of {len(sites)})", xlabel="pixels across the beam", ylim=(0, 255))
        along.plot(layer_profiles(layered)[0, 100:250], color=COLOURS[name], label=name)
    along.set(title="The first layer", xlabel="pixels along it")
    along.legend(frameon=False)
    plots[0].set_ylabel("grey level")
    figure.savefig(path, format="png", metadata={"Comment": SIGNATURE})
