"""What a DICOM frame itself shows of how its colours are stored. Their labels are often wrong."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sonoflow.model.media.tint import CHROMA_NOISE, spread

# So much of a frame, and so many times more than the other way, must be grey to show that it is RGB or YBR.
LEAST_GREY_SHARE, LEAST_GREY_RATIO = 0.2, 10
LEAST_ROUGHNESS_RATIO = 1.4  # by which a frame must contradict its Planar Configuration


def jpeg_is_ybr(encoded: bytes) -> bool | None:
    """What the decoder will give, where the JPEG stream itself settles that."""
    with Image.open(io.BytesIO(encoded), formats=["JPEG"]) as jpeg:
        if "adobe_transform" in jpeg.info:
            return False  # Pillow obeys this marker, and gives RGB
        samplings = {component[1:3] for component in getattr(jpeg, "layer", [])}
    return True if len(samplings) > 1 else None  # only colour differences are kept at a lower resolution


def greys_are_ybr(frame: NDArray) -> bool | None:
    """Much of any scan is grey or black, which is three equal values in RGB, and ends in 128, 128 in YBR."""
    values = frame.astype(np.int16)
    as_rgb = spread(values) <= CHROMA_NOISE
    as_ybr = (abs(values[..., 1:] - 128) <= CHROMA_NOISE // 2).all(axis=-1)
    only_rgb, only_ybr = (as_rgb & ~as_ybr).mean(), (as_ybr & ~as_rgb).mean()
    least, most = sorted((only_rgb, only_ybr))
    is_clear = frame.itemsize == 1 and most > max(LEAST_GREY_SHARE, LEAST_GREY_RATIO * least)
    return bool(only_ybr > only_rgb) if is_clear else None


def in_true_order(by_pixel: NDArray, *, labelled_by_plane: bool) -> NDArray:
    """Of a frame that was read as if interleaved. In the wrong order, speckle turns into coloured noise."""
    by_plane = by_pixel.reshape(3, *by_pixel.shape[:2]).transpose(1, 2, 0)
    labelled, other = (by_plane, by_pixel) if labelled_by_plane else (by_pixel, by_plane)
    return other if LEAST_ROUGHNESS_RATIO * _roughness(other) < _roughness(labelled) else labelled


def _roughness(frame: NDArray) -> float:
    """How much the values change from pixel to pixel, times how much the colour does, in RGB or in YBR."""
    here = frame[:-1, :-1:8].astype(np.int32)
    steps = np.stack([frame[1:, :-1:8] - here, frame[:-1, 1::8] - here])
    in_colour = min(abs(np.diff(steps)).sum(), 2 * abs(steps[..., 1:]).sum())
    return float(abs(steps).sum()) * (1 + float(in_colour))
