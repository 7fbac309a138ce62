"""When a DICOM file's frames were taken, and its pixels' size. Scanners say each in several ways."""

from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
from pydicom.dataset import Dataset
from pydicom.valuerep import DT

from sonoflow.model.media.dicom.stream import functional_groups
from sonoflow.model.media.picture import EVERYWHERE, Calibration, Window, aspect_of
from sonoflow.model.media.timing import typical_rate

FRAME_TIME = 0x0018_1063
CENTIMETRES = 3  # as a region's Physical Units


def frame_times(header: Dataset, count: int) -> list[float] | None:
    """In seconds from the first frame, where each frame has a time of its own and they make sense."""
    with suppress(ValueError, TypeError):
        times = _stated_times(header, count)
        if len(times) == count and times == sorted(times) and 0 < times[-1] < np.inf:
            return times
    return None


def _stated_times(header: Dataset, count: int) -> list[float]:
    steps = _numbers(header, "FrameTimeVector")
    if len(steps) >= count - 1 > 0 and header.get("FrameIncrementPointer") != FRAME_TIME:
        steps = steps if len(steps) < count else steps[1:count]  # the first is the first frame's own 0
        return [milliseconds / 1000 for milliseconds in accumulate(steps, initial=0.0)]
    groups = header.get("PerFrameFunctionalGroupsSequence") or []
    contents = [content for group in groups for content in group.get("FrameContentSequence") or []]
    stamps = [DT(each.FrameAcquisitionDateTime) for each in contents if each.get("FrameAcquisitionDateTime")]
    return [(stamp - stamps[0]).total_seconds() for stamp in stamps]


def frame_rate(header: Dataset, count: int) -> Fraction | None:
    if times := frame_times(header, count):
        return typical_rate(later - earlier for earlier, later in pairwise(times))
    periods = [milliseconds / 1000 for milliseconds in _numbers(header, "FrameTime")]
    for name in ("CineRate", "RecommendedDisplayFrameRate"):
        periods += [1 / rate for rate in _numbers(header, name) if rate]
    return next(filter(None, (typical_rate([period]) for period in periods)), None)


def pixel_aspect(header: Dataset, regions: list[Dataset]) -> Fraction:
    """`regions` are the B-mode ones, whose two axes are both lengths."""
    sides = [
        _numbers(header, "PixelAspectRatio"),
        *_spacings(header),
        *(_numbers(region, "PhysicalDeltaY") + _numbers(region, "PhysicalDeltaX") for region in regions),
    ]
    height, width = next((pair for pair in sides if len(pair) == 2 and all(pair)), (1, 1))
    return aspect_of(width, height)


def calibrations(header: Dataset, regions: list[Dataset]) -> tuple[Calibration, ...]:
    """The B-mode regions' own, or else the whole picture's. None if the picture has been resized since."""
    if any(_is_stale(region, header) for region in regions):
        return ()
    found = [
        Calibration(10 * abs(region.PhysicalDeltaX), 10 * abs(region.PhysicalDeltaY), window_of(region))
        for region in regions
        if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
        and region.get("PhysicalDeltaX")
        and region.get("PhysicalDeltaY")
    ] or [Calibration(pair[1], pair[0]) for pair in _spacings(header) if len(pair) == 2][:1]
    return tuple(each for each in found if each.is_plausible)


def window_of(region: Dataset) -> Window:
    if not region.get("RegionLocationMaxX1"):
        return EVERYWHERE
    return (
        slice(region.RegionLocationMinY0, region.RegionLocationMaxY1 + 1),
        slice(region.RegionLocationMinX0, region.RegionLocationMaxX1 + 1),
    )


def _is_stale(region: Dataset, header: Dataset) -> bool:
    """Whether it is of a larger picture. If it still ends at the right edge, rows were only cut off."""
    right, bottom = (region.get(f"RegionLocationMax{corner}") or 0 for corner in ("X1", "Y1"))
    return right > header.Columns or (bottom > header.Rows and right < header.Columns - 1)


def _spacings(header: Dataset) -> list[list[float]]:
    """Each is a pixel's height and width in mm, or empty."""
    measures = functional_groups(header, 0, "PixelMeasuresSequence")
    return [_numbers(holder, "PixelSpacing") for holder in (header, *measures)]


def _numbers(holder: Dataset, keyword: str) -> list[float]:
    return np.ravel(holder.get(keyword) or []).astype(float).tolist()
