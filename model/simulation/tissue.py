"""Tells a scan's tissue from what its scanner put round it and over it: margins, banners and lettering.

Nothing here compares one frame's pixels with another's, so each export may have a size and layout of its own.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sonoflow.board.tiling import Frame
from sonoflow.model.sampling import spread_over
from sonoflow.model.simulation.display import Field

Mask = NDArray[np.bool_]

REACH = 25  # pixels. No echo keeps one grey for so far, and no line of text is so tall
FAINT = 0.02  # of a scanner's range of greys. What is no further above its noise floor has no echo
FRAMES_FOR_A_FLOOR = 40
SMALLEST_VIEW = 0.25  # of the largest. A smaller island is a logo, a body marker or a block of text
STROKE, STROKE_HEIGHT, STROKE_RIPPLE = 5, 60, 4  # a pen's stroke is narrower than the first, in pixels
LETTER = 12  # pixels round a stroke that belong to its letter
SMALLEST_CROP = 128  # pixels, which leaves room for a training view


def tissue_masks(frames: Sequence[Frame]) -> Iterator[Mask]:
    """For each of one scanner's frames, the pixels by which to compare it with another scanner.

    Black at the edge of the field of view cannot be told from a margin, and is left out with it. So is the
    scanner's noise floor, so that one whose black is noisy loses what one with a clean black loses.
    """
    faintest = _faintest_echo(spread_over(frames, FRAMES_FOR_A_FLOOR))
    for frame in frames:
        flat = _flat(frame)
        silent = ndimage.maximum_filter(~flat & (_local_means(frame, ~flat) < faintest), REACH)
        yield _large_islands(~flat & ~silent) & ~_lettering(frame)


def tissue_alone(frame: Frame) -> Frame:
    """Cropped to its field of view, with its lettering painted out and what is left of its margin black."""
    unlettered: Frame = np.where(_lettering(frame), ndimage.grey_opening(frame, STROKE), frame)
    inside = field_of_view(frame)
    # A saturated or very smooth echo can hold a flat run, but not a broad patch of them.
    unlettered[ndimage.grey_opening(_flat(unlettered) & ~inside, REACH // 2)] = 0
    return unlettered[_span(inside), _span(inside.T)]


def field_of_view(frame: Frame) -> Mask:
    """All but the margins and banners, and whatever is written on those."""
    return _large_islands(~_flat(frame))


def enclosed(echoes: Mask) -> Mask:
    """The pixels with an echo on all four sides."""
    inside = np.ones(echoes.shape, bool)
    for view, lit in ((inside, echoes), (inside.T, echoes.T)):
        view &= np.logical_or.accumulate(lit) & np.logical_or.accumulate(lit[::-1])[::-1]
    return inside


def _faintest_echo(frames: Sequence[Frame]) -> float:
    """The local mean below which these frames show only their scanner's noise."""
    ranges = [
        np.percentile(_local_means(frame, varied)[varied], [1, 99])
        for frame in frames
        if (varied := ~_flat(frame)).any()
    ]
    darkest, brightest = np.array(ranges or [np.zeros(2)]).T
    floor = np.percentile(darkest, 10)  # most frames may have echoes everywhere
    return float(floor + FAINT * (np.median(brightest) - floor))


def _local_means(frame: Frame, counted: Mask) -> Field:
    sums, counts = (ndimage.uniform_filter(each, REACH, np.float32) for each in (frame * counted, counted))
    return sums / counts.clip(1e-3)


def _large_islands(echoes: Mask) -> Mask:
    """With any black fluid that they enclose."""
    islands, _ = ndimage.label(ndimage.grey_opening(echoes, REACH, mode="constant"))
    areas = np.append(0, np.bincount(islands.ravel())[1:])
    return enclosed((areas > SMALLEST_VIEW * areas.max())[islands])


def _flat(frame: Frame) -> Mask:
    """The pixels in straight runs of one grey, as in a margin, or in a banner that is shaded one way."""
    down, across = (
        ndimage.maximum_filter(ndimage.morphological_gradient(frame, run) == 0, run)
        for run in ((REACH, 1), (1, REACH))
    )
    return down | across


def _lettering(frame: Frame) -> Mask:
    """Round thin upright strokes of one bright grey. A beam is too wide to draw those."""
    height = frame - ndimage.grey_opening(frame, (1, STROKE))
    ripple = ndimage.morphological_gradient(frame, (3, 1))
    stems = ndimage.minimum_filter((height >= STROKE_HEIGHT) & (ripple <= STROKE_RIPPLE), (2, 1))
    return ndimage.maximum_filter(stems, 2 * LETTER + 1)


def _span(inside: Mask) -> slice:
    """The rows that hold any of it."""
    lit = np.asarray(inside.any(axis=1))
    first, last = int(lit.argmax()), len(lit) - int(lit[::-1].argmax())
    return slice(max(0, min(first, last - SMALLEST_CROP)), max(last, SMALLEST_CROP))
