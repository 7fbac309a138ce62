"""Figures of a scan that need no reference image. The input alone decides where each is measured."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy import ndimage

from sonoflow.board.tiling import Frame

BLACK, WHITE = 8, 250  # beyond these lie the surround and lettering
PATCH = 9  # pixels across, over which texture is measured
LEAST_PIXELS = 100
INTERFACE_SIGMA = 2  # pixels of smoothing, after which interfaces are steeper than speckle
INTERFACE_PERCENTILE = 97


@dataclass(frozen=True)
class Figures:
    """In grey levels."""

    brightness: float  # the mean
    texture: float  # the median of the patches' standard deviations
    steepness: float  # the mean step from one pixel to the next, across the input's strongest interfaces
    change: float  # from the input, as a root mean square
    flicker: float | None  # the change from the frame before, as a root mean square


def measure(greys: list[Frame], before: list[Frame] | None, tissue: np.ndarray) -> list[Figures] | None:
    """Of the input, which comes first, and of each output. None if the frame shows too little tissue."""
    source = greys[0].astype(np.float32)
    lit = ndimage.uniform_filter(source, PATCH) > BLACK
    tissue = ndimage.minimum_filter(tissue & lit & (source < WHITE), PATCH)
    if tissue.sum() < LEAST_PIXELS:
        return None
    gradient = np.array(np.gradient(ndimage.gaussian_filter(source, INTERFACE_SIGMA)))
    slopes = np.hypot(*gradient)
    interfaces = tissue & (slopes >= np.percentile(slopes[tissue], INTERFACE_PERCENTILE))
    # Speckle slopes every way, so it cancels in the mean slope across an interface.
    across = gradient[:, interfaces] / slopes[interfaces].clip(1e-6)

    def rms(difference: np.ndarray) -> float:
        return float(np.sqrt(np.mean(difference[tissue] ** 2)))

    def figures(grey: np.ndarray, earlier: Frame | None) -> Figures:
        variances = ndimage.uniform_filter(grey**2, PATCH) - ndimage.uniform_filter(grey, PATCH) ** 2
        return Figures(
            brightness=float(grey[tissue].mean()),
            texture=float(np.sqrt(np.median(variances[tissue]).clip(0))),
            steepness=float((np.array(np.gradient(grey))[:, interfaces] * across).sum(axis=0).mean()),
            change=rms(grey - source),
            flicker=None if earlier is None else rms(grey - earlier),
        )

    return [
        figures(grey.astype(np.float32), before[place] if before else None)
        for place, grey in enumerate(greys)
    ]


def mean_of(frames: list[Figures]) -> Figures:
    flickers = [each.flicker for each in frames if each.flicker is not None]
    return Figures(
        brightness=fmean(each.brightness for each in frames),
        texture=fmean(each.texture for each in frames),
        steepness=fmean(each.steepness for each in frames),
        change=fmean(each.change for each in frames),
        flicker=fmean(flickers) if flickers else None,
    )
