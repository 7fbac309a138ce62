"""How well images of phantoms show their cysts and points."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sonoflow.board import metrics
from sonoflow.board.tiling import Frame
from sonoflow.model.simulation.phantoms.imaging import DYNAMIC_RANGE_DB, PIXEL_MM
from sonoflow.model.simulation.phantoms.pairs import Phantom
from sonoflow.model.simulation.phantoms.scenes import CORE, RING, Cyst, Point

PROFILE_REACH = 20  # pixels to either side of a point


@dataclass(frozen=True)
class Score:
    """Means over all cysts, and over all points."""

    gcnr: float
    contrast_resolution: float
    width_at_6db_mm: float
    fwhm_mm: float


def cyst_regions(image: Frame, cyst: Cyst) -> tuple[Frame, Frame]:
    distance = cyst.distance()
    return image[distance <= CORE], image[(distance >= RING[0]) & (distance <= RING[1])]


def lateral_profile(image: Frame, point: Point) -> Frame:
    """The brightest of the three rows round a point, since an enhancer may move its peak by a pixel."""
    rows = image[
        point.row - 1 : point.row + 2, point.column - PROFILE_REACH : point.column + PROFILE_REACH + 1
    ]
    return rows[np.argmax(rows[:, PROFILE_REACH])]


def score(phantoms: Sequence[Phantom], images: Sequence[Frame]) -> Score:
    """`images` has one view of each phantom: its low side, its high side, or an enhancer's output."""
    views = list(zip(phantoms, images, strict=True))
    regions = [cyst_regions(image, cyst) for phantom, image in views for cyst in phantom.cysts]
    points = [(lateral_profile(image, point), image) for phantom, image in views for point in phantom.points]
    return Score(
        fmean(metrics.gcnr(*pair) for pair in regions),
        fmean(metrics.contrast_resolution(*pair) for pair in regions),
        PIXEL_MM * fmean(metrics.width_at_6db(line, dynamic_range_db=DYNAMIC_RANGE_DB) for line, _ in points),
        PIXEL_MM * fmean(metrics.fwhm(line, background=float(np.median(image))) for line, image in points),
    )
