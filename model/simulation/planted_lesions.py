"""Plants small cysts and bright spots in a pair, so that training can see whether they survive."""

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.tiling import Frame
from sonoflow.model.simulation.degradation import Probe, to_frame, to_grey, to_power

FINDINGS_PER_PATCH = 3
CYST_DIAMETERS, SPOT_DIAMETERS = (5, 20), (2.5, 9)  # pixels
CONTRASTS = (25, 85)  # grey levels


def draw(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.float32]:
    """Ellipses of random size, place and contrast, as the grey levels to add."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    change = np.zeros(shape, np.float32)
    for _ in range(FINDINGS_PER_PATCH):
        sign, diameters = (-1, CYST_DIAMETERS) if rng.random() < 0.5 else (1, SPOT_DIAMETERS)
        height, width = np.exp(rng.uniform(*np.log(diameters)) + rng.normal(0, 0.12, 2)) / 2
        row, column = rng.uniform(0, shape)
        inside = ((rows - row) / height) ** 2 + ((columns - column) / width) ** 2 <= 1
        change[inside] = sign * rng.uniform(*CONTRASTS)
    return change


def plant(low: Frame, high: Frame, probe: Probe, rng: np.random.Generator) -> tuple[Frame, Frame]:
    """The same pair with findings in it. The speckle stays as it was, so they are the only difference."""
    planted = to_frame(high + draw(high.shape, rng))
    change = planted.astype(np.float32) - high
    # The beam spreads power, not grey levels: a spot grows and a cyst fills in from its edge.
    gain = probe.spread(to_power(255 + change, probe.dynamic_range_db))
    return to_frame(low + (to_grey(gain, probe.dynamic_range_db) - 255)), planted
