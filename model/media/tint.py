"""Finds the colour map of a sepia or blue scan.

In a tinted scan, each brightness of the tissue has one colour, which changes smoothly from one brightness to
the next. Doppler flow and lettering lie off that curve.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.tiling import Frame

Colours = NDArray[np.int16]  # RGB along the last axis

CHROMA_NOISE = 8  # lossy compression leaves a grey pixel's channels up to this far apart
FAINTEST = 3  # a tint's channels are at least this far apart
DARKEST = 16  # below this level a tint cannot be seen
SPECKLE = (1, 48)  # the step from one pixel of tissue to the next: banners have none, and lettering more
STEP = 16  # how far a pixel may lie from the last level's colour, and still continue the curve
SAMPLES = 20_000
# Flow has smooth maps too, but vivid ones. So a vivid map is the tissue's only if little else could be.
VIVID, LEAST_SHARE, LEAST_SHARE_IF_VIVID = 0.7, 0.25, 0.9


@dataclass(frozen=True, eq=False)
class Tint:
    colours: Colours  # for each of the 256 levels of brightness
    tolerance: float  # how far compression has moved pixels off the curve


def spread(colours: Colours) -> NDArray[np.int16]:
    """How far apart the channels are: 0 for grey."""
    red, green, blue = np.moveaxis(colours, -1, 0)
    return np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)


def find_tint(colours: Colours, grey: Frame) -> Tint | None:
    steps = abs(np.diff(grey.astype(np.int16), axis=1, prepend=0))
    tissue = np.flatnonzero((grey >= DARKEST) & (steps >= SPECKLE[0]) & (steps <= SPECKLE[1]))
    tissue = tissue[:: len(tissue) // SAMPLES + 1]
    samples, levels = colours.reshape(-1, 3)[tissue], grey.ravel()[tissue]
    coloured = spread(samples) >= FAINTEST
    if coloured.sum() <= LEAST_SHARE * len(tissue):
        return None

    samples, levels = samples[coloured], levels[coloured]
    curve = _trace(samples, levels)
    misses = spread(samples - curve[levels])
    typical_miss = float(np.median(misses))
    strengths = spread(curve)[levels]
    if strengths.max() <= CHROMA_NOISE or typical_miss > min(CHROMA_NOISE, np.median(strengths) / 2):
        return None  # a codec's cast, or colours that follow no curve
    tint = Tint(curve, CHROMA_NOISE + 4 * typical_miss)
    on_curve = (misses <= tint.tolerance) & (misses < spread(samples)) & (strengths >= FAINTEST)
    vivid = np.median(spread(samples) / samples.max(axis=1)) > VIVID
    return tint if on_curve.sum() >= (LEAST_SHARE_IF_VIVID if vivid else LEAST_SHARE) * len(tissue) else None


def _trace(samples: Colours, levels: NDArray[np.uint8]) -> Colours:
    """Follows the colour up and down from the median brightness, and so never jumps to an overlay's."""
    chroma = samples - levels[:, None]
    start = int(np.percentile(levels, 50, method="lower"))
    found = {start: np.median(chroma[abs(levels.astype(int) - start) <= 2], axis=0)}
    for walk in (range(start + 1, 256), range(start - 1, 0, -1)):
        last = found[start]
        for level in walk:
            at_level = chroma[levels == level]
            near = at_level[spread(at_level - last) <= STEP]
            if len(near):
                last = found[level] = near.mean(axis=0)
    known = {0: np.zeros(3), 255: np.zeros(3)} | found  # black and white have no tint
    order, every = sorted(known), np.arange(256)
    curve = [np.interp(every, order, [known[level][channel] for level in order]) for channel in range(3)]
    return (np.transpose(curve) + every[:, None]).round().clip(0, 255).astype(np.int16)
