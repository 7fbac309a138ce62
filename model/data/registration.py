"""Checks that the two sides of each pair line up, and registers those that do not."""

from dataclasses import replace
from itertools import product

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, signal

from sonoflow.board.tiling import Frame
from sonoflow.model.data.scans import Scan
from sonoflow.model.simulation.tissue import enclosed

Plane = NDArray[np.float32]

SHRINK = 2  # the check needs no finer detail, and each side's speckle is its own
BAND = (1.2, 3.6)  # Gaussian sigmas in shrunk pixels: above the speckle, below the gain curve
BLACK = 3
SPARSE = 0.1  # with less of its echoes inside an outline, it shows targets in water, and all of it counts
TILES = 3
RELATED = 0.25  # the least correlation of a pair as it comes
RELATED_AFTER_WARP = 0.4  # a free warp finds some likeness in any two scans
TOLERANCE = 0.014  # the share of correlation that a clean pair may gain by moving its tiles
MESHES = (1, 2, 4)  # B-spline cells along a side, level by level
BLURS = (6, 3, 1.5)
SAMPLES = 10_000
LEAST_OVERLAP = 0.4


def _anatomy(low: Frame, high: Frame) -> tuple[Plane, Plane]:
    """Both sides without what unrelated scans share too: the outline, and the probe's level lines."""
    shrunk = np.array([Image.fromarray(side).reduce(SHRINK) for side in (low, high)], np.float32)
    fine, coarse = (ndimage.gaussian_filter(shrunk, (0, sigma, sigma), truncate=3) for sigma in BAND)
    echoes = fine[1] > BLACK
    inside = ndimage.minimum_filter(enclosed(echoes), 15)
    if (inside & echoes).sum() < SPARSE * echoes.sum():
        inside[:] = True
    detail = (fine - coarse) * inside
    levels = detail.sum(2, keepdims=True) / inside.sum(1, keepdims=True, dtype=np.float32).clip(min=1)
    a, b = detail - levels * inside
    return a, b


def _tile_sums(a: Plane, b: Plane) -> Plane:
    rows, columns = (np.arange(TILES) * length // TILES for length in a.shape)
    return np.add.reduceat(np.add.reduceat(a * b, columns, axis=1), rows, axis=0)


def lines_up(low: Frame, high: Frame, *, related: float = RELATED) -> bool:
    """Whether the sides show the same anatomy, and moving parts of one would not match it much better."""
    a, b = _anatomy(low, high)
    unmoved, perfect = _tile_sums(a, b).sum(), np.linalg.norm(a) * np.linalg.norm(b)
    if unmoved <= related * perfect:
        return False
    moved = [_tile_sums(a, np.roll(b, step, (0, 1))) for step in product((-1, 0, 1), repeat=2)]
    gain = np.max(moved, 0).sum() / unmoved - 1
    return bool(gain < TOLERANCE * (perfect / unmoved) ** 2)  # the noisier the pair, the more is chance


def _shift(low: Frame, high: Frame) -> tuple[float, float]:
    """As (x, y). An exhaustive search, because mutual information has a slope only near the answer."""
    a, b = _anatomy(low, high)
    match = signal.correlate(b, a, mode="same", method="fft")
    row, column = np.unravel_index(match.argmax(), match.shape)
    return float(SHRINK * (column - a.shape[1] // 2)), float(SHRINK * (row - a.shape[0] // 2))


def find_warp(low: Frame, high: Frame) -> Plane:
    """For each pixel of `low`, the row and the column at which `high` shows the same tissue."""
    fixed, moving = (sitk.GetImageFromArray(side.astype(np.float32)) for side in (low, high))
    shift = sitk.TranslationTransform(2, _shift(low, high))
    spline = sitk.BSplineTransformInitializer(fixed, [1, 1])
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)  # threads would sum in an order of their own
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1, SAMPLES / low.size), seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetShrinkFactorsPerLevel([1] * len(BLURS))
    method.SetSmoothingSigmasPerLevel(BLURS)
    method.SetOptimizerAsLBFGS2(numberOfIterations=25, solutionAccuracy=1e-5, lineSearchMaximumEvaluations=10)
    method.SetMovingInitialTransform(shift)
    method.SetInitialTransformAsBSpline(spline, scaleFactors=MESHES)
    method.Execute(fixed, moving)
    field = sitk.TransformToDisplacementField(sitk.CompositeTransform([shift, spline]), size=fixed.GetSize())
    right, down = np.moveaxis(sitk.GetArrayFromImage(field), -1, 0)
    return (np.indices(low.shape) + np.stack([down, right])).astype(np.float32)


def register(scan: Scan, low: Frame) -> Scan | None:
    """Warps the high side, so that the input keeps its speckle, and crops both to what they share."""
    try:
        warp = find_warp(low, scan.high)
    except RuntimeError:  # how ITK gives up: on a blank image, or with the sides moved apart
        return None
    height, width = low.shape
    rows = np.flatnonzero(((warp[0] >= 0) & (warp[0] <= height - 1)).all(axis=1))
    columns = np.flatnonzero(((warp[1] >= 0) & (warp[1] <= width - 1)).all(axis=0))
    if rows.size * columns.size < LEAST_OVERLAP * low.size:
        return None
    shared = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    warped = ndimage.map_coordinates(scan.high, warp, np.float32, mode="mirror")
    low, high = low[shared], warped[shared].round().clip(0, 255).astype(np.uint8)
    return replace(scan, low=low, high=high) if lines_up(low, high, related=RELATED_AFTER_WARP) else None
