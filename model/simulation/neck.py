"""A whole simulated scan for the demo: a carotid artery, lengthwise, under skin, fat and muscle."""

import numpy as np

from sonoflow.board.tiling import Frame
from sonoflow.model.simulation.medium import Medium
from sonoflow.model.simulation.probe import Probe

SHAPE = (480, 640)  # a larger frame stretches the anatomy, and a smaller one shows a corner of it
MARGIN = 16  # pixels, as a medium wraps round at its edges


def simulated_neck(probe: Probe, height: int, width: int, rng: np.random.Generator) -> Frame:
    zoom = np.maximum(np.divide((height, width), SHAPE), 1)
    rows, columns = (np.indices((height + 2 * MARGIN, width + 2 * MARGIN)) - MARGIN) / zoom[:, None, None]

    def at(row: int, column: int) -> tuple[float, float]:
        return round(row * zoom[0]) + MARGIN, round(column * zoom[1]) + MARGIN

    def below(depth: float, slope: float = 0, swell: float = 0) -> np.ndarray:
        return rows - depth - slope * (columns - SHAPE[1] / 2) - swell * np.sin(columns / 130 + depth)

    fat, muscle = below(55, 0.01, 5), below(175, 0.07, 7)
    near_wall, far_wall = below(232, 0.06, 4), below(345, 0.04, 5)
    lumen = (near_wall > 0) & (far_wall < 0)
    grey = np.select([fat < 0, muscle < 0, lumen], [112, 88, 108], 112) - 0.05 * rows
    medium = Medium.of_tissue(grey, probe.dynamic_range_db)
    medium.add_streaks((2.5, 14), 2.8, rng)
    medium.tissue[lumen] = medium.tissue.mean() / 150

    walls = [(near_wall + 5, 6, 17), (far_wall - 12, 7, 20), (far_wall - 1, 2, 12)]
    fasciae = [(below(6), 7, 16), (fat, 3, 19), (below(112, 0.11, 6), 2, 14), (muscle, 4, 20)]
    for depths, thickness, decibels in [*walls, *fasciae, (below(425, -0.05, 6), 3, 14)]:
        medium.add_layer(depths, thickness, decibels)
    medium.add_disc(at(395, 140), (15, 24), -18)  # a small cyst
    for row, column in ((200, 470), (200, 481), (398, 420), (85, 215)):  # calcifications
        if row < height and column < width:
            medium.add_point(at(row, column), -5, phase=rng.uniform(0, 2 * np.pi))
    return probe.saved(probe.speckled(medium, rng)[MARGIN:-MARGIN, MARGIN:-MARGIN])
