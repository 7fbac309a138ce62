"""Real ultrasound that belongs to no user, cut to suit a network: the frames that a build runs."""

import numpy as np

from sonoflow.board.tiling import Frame, Geometry
from sonoflow.model.data.demo import demo_cine, demo_frames
from sonoflow.model.data.scans import Scan
from sonoflow.model.data.trials import Trial


def demo_inputs(geometry: Geometry, count: int) -> list[Frame]:
    """Whole frames of tissue, as a handheld would give them. No two channels are alike, so a swap shows."""
    scale, channels = geometry.scale, geometry.channels_in
    highs = demo_frames(geometry.width * scale, geometry.height * scale, count * channels)
    planes = [_as_input(high, scale) for high in highs]
    return [interleave(planes[first : first + channels]) for first in range(0, len(planes), channels)]


def cine_inputs(geometry: Geometry) -> list[Frame]:
    size = geometry.width * geometry.scale, geometry.height * geometry.scale
    greys = [_as_input(middle(high, *size), geometry.scale) for high in demo_cine()]
    return [interleave([grey] * geometry.channels_in) for grey in greys]


def middle(image: Frame, width: int, height: int) -> Frame:
    top, left = max(0, image.shape[0] - height) // 2, max(0, image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


def interleave(planes: list[Frame]) -> Frame:
    return planes[0] if len(planes) == 1 else np.dstack(planes)


def _as_input(high: Frame, scale: int) -> Frame:
    return Trial.of(Scan("", "", high), scale).input
