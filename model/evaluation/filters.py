"""Classical speckle filters, each set to leave as much speckle as a model does, to show what it buys."""

from collections.abc import Callable
from functools import cache, partial
from statistics import fmean

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.optimize import brentq
from skimage.restoration import denoise_nl_means

from sonoflow.board.tiling import Frame
from sonoflow.model.evaluation import target_scenes as layout
from sonoflow.model.evaluation.targets import Reading, read_targets
from sonoflow.model.simulation.display import to_frame

Filter = Callable[[Frame, float], Frame]  # the number is the noise that it assumes, in grey levels

NOISES = (1, 120)
SAMPLE = np.s_[:128, :160]  # of each plain tissue, on which a filter is set


def lee(image: Frame, noise: float, *, window: int) -> Frame:
    """Lee's filter for additive noise, which speckle is after log compression."""
    grey = image.astype(np.float32)
    mean = uniform_filter(grey, window)
    variance = np.maximum(uniform_filter(grey**2, window) - mean**2, 1e-3)
    return to_frame(mean + np.maximum(1 - noise**2 / variance, 0) * (grey - mean))


def non_local_means(image: Frame, noise: float) -> Frame:
    return to_frame(denoise_nl_means(image.astype(np.float32), 5, 8, h=noise, preserve_range=True))


FILTERS: dict[str, list[Filter]] = {
    "Lee": [partial(lee, window=window) for window in (9, 13, 17, 23)],
    "non-local means": [non_local_means],
}


def read_filters(speckle_kept: float) -> dict[str, Reading]:
    """For each filter that can keep just this share of the speckle, the setting that resolves a pair best."""
    best = {}
    for name, variants in FILTERS.items():
        noises = {variant: _noise_that_keeps(speckle_kept, variant) for variant in variants}
        readings = [read_targets(partial(_run, each, noise)) for each, noise in noises.items() if noise]
        if readings:
            best[name] = max(readings, key=lambda reading: reading.pair_dip)
    return best


def _run(variant: Filter, noise: float, image: Frame) -> Frame:
    return variant(image, noise)


def _noise_that_keeps(share: float, variant: Filter) -> float | None:
    raw = [scene.sheet for scene in layout.scenes() if scene.layered is not None]
    tissues = [sheet[region][SAMPLE] for sheet in raw for region in layout.PLAIN]
    wanted = share * fmean(tissue.std() for tissue in tissues)

    @cache
    def excess(log_noise: float) -> float:
        return fmean(variant(tissue, np.exp(log_noise)).std() for tissue in tissues) - wanted

    least, most = np.log(NOISES)
    return float(np.exp(brentq(excess, least, most, xtol=0.01))) if excess(least) > 0 > excess(most) else None
