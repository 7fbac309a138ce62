"""Ultrasound that belongs to no user, cut to suit a network: the frames that a build runs and shows."""

import numpy as np
from PIL import Image, ImageOps

from sonoflow.board.tiling import Frame, Geometry
from sonoflow.model.data.demo import demo_cine, demo_frames
from sonoflow.model.data.scans import Scan
from sonoflow.model.data.trials import Trial
from sonoflow.model.simulation.display import to_frame
from sonoflow.model.simulation.neck import simulated_neck
from sonoflow.model.simulation.probe import Probe
from sonoflow.model.simulation.reduction import reduce

HANDHELD, CART = Probe(2.8, 5.8, focus=0.4, bandwidth=0.6), Probe(2.4, 4.4, looks=6)
CINE_SIZE = (416, 368)  # twice the heart's own
HEART_BLACK, HEART_GAMMA = 3, 0.62  # its scanner showed it very dark


def demo_inputs(geometry: Geometry, count: int) -> list[Frame]:
    """Tissue in every pixel, for the proofs. No two channels are alike, so a swap shows."""
    scale, channels = geometry.scale, geometry.channels_in
    highs = demo_frames(geometry.width * scale, geometry.height * scale, count * channels)
    planes = [Trial.of(Scan("", "", high), scale).input for high in highs]
    return [interleave(planes[first : first + channels]) for first in range(0, len(planes), channels)]


def origin_of_pictures(geometry: Geometry) -> str:
    change = f"reduced {geometry.scale}×" if geometry.scale > 1 else "degraded by a simulated handheld probe"
    return (
        "Frame 0 is a simulated carotid artery, and shows no person. Frame 1 and the clip are a real heart "
        f"from pydicom's examples, which was enlarged, brightened and then {change}."
    )


def still_inputs(geometry: Geometry) -> list[Frame]:
    """Whole pictures to look at, in which no two channels are alike."""
    rng, scale, channels = np.random.default_rng(0), geometry.scale, geometry.channels_in
    size = geometry.width * scale, geometry.height * scale
    necks = [simulated_neck(HANDHELD if scale == 1 else CART, size[1], size[0], rng) for _ in range(channels)]
    hearts = [_heart_as_input(heart, size, scale, rng) for heart in demo_cine()[:channels]]
    return [interleave([reduce(neck, scale) for neck in necks]), interleave(hearts)]


def cine_inputs(geometry: Geometry) -> list[Frame]:
    rng, scale = np.random.default_rng(0), geometry.scale
    size = min(CINE_SIZE[0], geometry.width * scale), min(CINE_SIZE[1], geometry.height * scale)
    greys = [_heart_as_input(heart, size, scale, rng) for heart in demo_cine()]
    return [interleave([grey] * geometry.channels_in) for grey in greys]


def middle(image: Frame, width: int, height: int) -> Frame:
    top, left = max(0, image.shape[0] - height) // 2, max(0, image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


def interleave(planes: list[Frame]) -> Frame:
    return planes[0] if len(planes) == 1 else np.dstack(planes)


def _heart_as_input(heart: Frame, size: tuple[int, int], scale: int, rng: np.random.Generator) -> Frame:
    brightened = to_frame(255 * (np.maximum(heart / 1 - HEART_BLACK, 0) / 255) ** HEART_GAMMA)
    high = np.array(ImageOps.pad(Image.fromarray(brightened), size, Image.Resampling.BICUBIC))
    return reduce(high, scale) if scale > 1 else np.where(high > 0, HANDHELD.scan(high, rng), high)
