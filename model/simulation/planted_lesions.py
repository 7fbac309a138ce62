"""Small cysts and bright spots to plant in a pair, so that training can see whether they survive."""

import numpy as np

from sonoflow.model.simulation.chance import log_uniform
from sonoflow.model.simulation.display import Field, to_grey
from sonoflow.model.simulation.medium import Medium
from sonoflow.model.simulation.probe import Probe

PIXELS_PER_LESION = 1400
CYST_DIAMETERS, SPOT_DIAMETERS = (6, 20), (3, 9)  # pixels, or more where the beam could not show them
CONTRASTS_DB = (7, 17)


def draw_lesions(shape: tuple[int, ...], probe: Probe, rng: np.random.Generator) -> Field:
    """Ellipses of random size, place and contrast, as the factor by which the tissue's power changes."""
    medium = Medium.of_tissue(np.full(shape, 255.0), probe.dynamic_range_db)
    coarseness = max(1, probe.beam / 5)
    for _ in range(medium.tissue.size // round(PIXELS_PER_LESION * coarseness**2) + 1):
        sign, diameters = (-1, CYST_DIAMETERS) if rng.random() < 0.5 else (1, SPOT_DIAMETERS)
        down, across = coarseness * log_uniform(rng, *diameters) * rng.lognormal(0, 0.12, 2) / 2
        row, column = rng.uniform(0, shape)
        medium.add_disc((row, column), (down, across), sign * rng.uniform(*CONTRASTS_DB))
    return medium.tissue


def seen_through(probe: Probe, lesions: Field) -> Field:
    """The grey levels that they add. A beam spreads power, so a spot grows and a cyst fills in."""
    return to_grey(probe.spread(lesions), probe.dynamic_range_db) - 255
