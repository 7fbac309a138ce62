"""The change of tone between the two sides of a user's pairs, which a model may make without doing harm."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import uniform_filter

from sonoflow.board.tiling import Frame
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.simulation.display import to_frame

Tone = tuple[int, ...]  # what evenly spaced greys become, from black to white

KNOTS = 18  # one for every 15 grey levels
BLOCK = 8  # pixels, over which speckle is averaged so that smoothing it does not count as tone


def tone_of(pairs: Iterable[Trial]) -> Tone:
    """The curve that gives the inputs' local means the percentiles of the references'."""
    means = [[_local_means(side) for side in (pair.input, pair.reference)] for pair in pairs]
    low, high = (np.percentile(np.concatenate(side), np.arange(1, 100)) for side in zip(*means, strict=True))
    greys = np.linspace(0, 255, KNOTS)
    return tuple(to_frame(np.maximum.accumulate(greys + np.interp(greys, low, high - low))).tolist())


def allowing(tone: Tone, enhance: Enhance) -> Enhance:
    """The enhancer without as much of its change as the tone explains.

    A pixel may go any part of the way to its toned grey, since a gated network tones what looks like its
    scanner's tissue, and leaves the rest alone.
    """
    greys = np.arange(256)
    shift = np.rint(np.interp(greys, np.linspace(0, 255, len(tone)), tone)) - greys

    def untoned(image: Frame) -> Frame:
        output, allowed = enhance(image).astype(np.float32), shift[image]
        return to_frame(output - np.clip(output - image, allowed.clip(max=0), allowed.clip(min=0)))

    return untoned


def _local_means(image: Frame) -> Frame:
    return uniform_filter(image, BLOCK)[::BLOCK, ::BLOCK].ravel()
