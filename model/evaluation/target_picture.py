"""Draws the targets before and after enhancement, with the profiles of a wire, a pair and a cyst."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sonoflow.model.evaluation import target_scenes as layout
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.evaluation.targets import REACH
from sonoflow.model.media.signature import SIGNATURE

SHOWN = np.s_[:300, 120:520]  # the four rows of targets, and some of the plain tissue below them
ROWS = {"wires": layout.WIRES, "pairs": layout.PAIRS, "cysts": layout.CYSTS, "lines": layout.LINES}
PROFILES = {"A wire": layout.WIRES, "A pair of wires": layout.PAIRS, "A cyst": layout.CYSTS}
COLOURS = {"Input": "tab:gray", "Output": "tab:blue"}


def draw_targets(enhance: Enhance, path: Path) -> None:
    """A PNG file. Each profile is the mean of a row's twelve targets, so none was picked for its looks."""
    sheet = layout.scenes()[0].sheet
    images = {"Input": sheet, "Output": enhance(sheet)}
    figure = Figure(figsize=(11, 6.8), layout="constrained")
    above, below = figure.subfigures(2, 1, height_ratios=(5, 3))
    for axes, (title, image) in zip(above.subplots(1, 2, sharey=True), images.items(), strict=True):
        axes.imshow(image[SHOWN], cmap="gray", vmin=0, vmax=255)
        axes.set(title=title, xticks=[])
        axes.set_yticks([sites[0][0] for sites in ROWS.values()], ROWS)
    offsets, plots = np.arange(-REACH, REACH + 1), below.subplots(1, len(PROFILES), sharey=True)
    for axes, (title, sites) in zip(plots, PROFILES.items(), strict=True):
        for name, image in images.items():
            profile = np.mean([image[row, column + offsets] for row, column in sites], axis=0)
            axes.plot(offsets, profile, color=COLOURS[name], label=name)
        axes.set(title=f"{title} (mean of {len(sites)})", xlabel="pixels across the beam", ylim=(0, 255))
    plots[0].set_ylabel("grey level")
    plots[-1].legend(frameon=False)
    figure.savefig(path, format="png", metadata={"Comment": SIGNATURE})
