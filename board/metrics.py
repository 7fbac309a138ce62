"""Measures of image quality, for 8-bit images."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame

PEAK = 255
SSIM_SIGMA = 1.5
SSIM_WINDOW = 11


def _require_same_size(image: Frame, reference: Frame) -> None:
    if image.shape != reference.shape:
        raise SonoflowError(
            f"Only images of one size compare, not shapes {image.shape} and {reference.shape}."
        )


def psnr(image: Frame, reference: Frame) -> float:
    """Peak signal-to-noise ratio in dB: infinite when the two are equal."""
    _require_same_size(image, reference)
    error = np.mean((image.astype(np.float64) - reference) ** 2)
    return float(10 * np.log10(PEAK**2 / error)) if error else float("inf")


def agreement(classes: Frame, reference: Frame) -> float:
    """The share of the pixels, 0 to 1, to which two class maps give the same class."""
    _require_same_size(classes, reference)
    return float(np.mean(classes == reference))


def _local_mean(image: NDArray[np.float64]) -> NDArray[np.float64]:
    weights = np.exp(-0.5 * ((np.arange(SSIM_WINDOW) - SSIM_WINDOW // 2) / SSIM_SIGMA) ** 2)
    weights /= weights.sum()
    for axis in (0, 1):
        image = np.einsum("...k,k->...", sliding_window_view(image, SSIM_WINDOW, axis), weights)
    return image


def ssim(image: Frame, reference: Frame) -> float:
    """Structural similarity, averaged over the channels and the Gaussian windows wholly inside the image."""
    _require_same_size(image, reference)
    height, width = image.shape[:2]
    if min(height, width) < SSIM_WINDOW:
        raise SonoflowError(f"SSIM needs at least {SSIM_WINDOW}×{SSIM_WINDOW} pixels, not {width}×{height}.")
    a, b = image.astype(np.float64), reference.astype(np.float64)
    mean_a, mean_b = _local_mean(a), _local_mean(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    covariance, variances = _local_mean(a * b) - product, _local_mean(a * a + b * b) - squares
    c1, c2 = (0.01 * PEAK) ** 2, (0.03 * PEAK) ** 2
    return float(np.mean((2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))))


def _entropy(values: NDArray[np.integer]) -> float:
    shares = np.bincount(values.ravel()) / values.size
    shares = shares[shares > 0]
    return float(-np.sum(shares * np.log2(shares)))


def mutual_information(image: Frame, reference: Frame) -> float:
    """In bits, from the joint histogram of all 256 grey levels."""
    _require_same_size(image, reference)
    return _entropy(image) + _entropy(reference) - _entropy(image.astype(np.intp) * (PEAK + 1) + reference)


def contrast_resolution(inside: Frame, outside: Frame) -> float:
    """|A - B| / (A + B) of two regions' mean grey levels."""
    a, b = float(inside.mean()), float(outside.mean())
    return abs(a - b) / (a + b) if a + b else 0.0


def cnr(inside: Frame, outside: Frame) -> float:
    """Contrast-to-noise ratio: |A - B| / sqrt(var A + var B) of two regions' grey levels."""
    contrast, noise = abs(inside.mean() - outside.mean()), np.sqrt(inside.var() + outside.var())
    return float(contrast / noise) if noise else float("inf") if contrast else 0.0


def gcnr(inside: Frame, outside: Frame, *, bins: int = 64) -> float:
    """Generalised contrast-to-noise ratio: one minus the overlap of two regions' histograms.

    A cyst has a few hundred pixels. Spread over 256 bins they would miss each other by chance.
    """
    a, b = (np.histogram(region, bins, (0, PEAK + 1))[0] / region.size for region in (inside, outside))
    return float(1 - np.minimum(a, b).sum())


def _width_above(profile: Frame, level: float) -> float:
    """Of the lobe round the maximum, interpolated between pixels. It ends where the profile does."""

    def reach(slope: NDArray[np.float64]) -> float:
        below = np.flatnonzero(slope < level)
        if not below.size:
            return len(slope) - 1
        first = below[0]
        return float(first - (level - slope[first]) / (slope[first - 1] - slope[first]))

    values, peak = profile.astype(np.float64), int(profile.argmax())
    return reach(values[peak::-1]) + reach(values[peak:])


def fwhm(profile: Frame, *, background: float = 0) -> float:
    """Full width of a peak halfway up from the background's grey level, in pixels."""
    peak = float(profile.max())
    return _width_above(profile, (peak + min(background, peak)) / 2)


def width_at_6db(profile: Frame, *, dynamic_range_db: float) -> float:
    """Full width of a peak at half its echo amplitude, in pixels of a log-compressed image."""
    return _width_above(profile, int(profile.max()) - PEAK * 20 * np.log10(2) / dynamic_range_db)
