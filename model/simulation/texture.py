"""Measures of an image's grain, by which a simulated scanner is matched to a real one."""

import numpy as np
from numpy.typing import NDArray

from sonoflow.model.simulation.display import Field

Windows = NDArray[np.uint8]  # count × SIDE × SIDE

SIDE = 48
DISTANCES = (1, 2, 4, 8)


def roughness(windows: Windows) -> Field:
    """Mean second differences, by direction (down, across), then by distance, then by window."""
    grey = windows.astype(np.float32)
    return 0.01 + np.array(
        [
            [np.abs(view[:, 2 * n :] - 2 * view[:, n:-n] + view[:, : -2 * n]).mean((1, 2)) for n in DISTANCES]
            for view in (grey, grey.swapaxes(1, 2))
        ]
    )


def typical_roughness(windows: Windows) -> Field:
    """By direction and distance. A median ignores the windows with lettering."""
    return np.median(roughness(windows), axis=2)


def roughness_error(windows: Windows, reference: Windows) -> float:
    """Relative, as a root mean square."""
    return float(np.sqrt(np.mean(np.log(typical_roughness(windows) / typical_roughness(reference)) ** 2)))
