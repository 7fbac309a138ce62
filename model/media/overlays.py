"""Tells a colour picture's tissue from what is drawn over it, such as Doppler flow."""

from functools import cached_property

import numpy as np
import scipy  # its parts load when they are first used, and a grey scan needs none
from numpy.typing import NDArray

from sonoflow.board.tiling import Frame
from sonoflow.model.media.tint import CHROMA_NOISE, find_tint, spread

Mask = NDArray[np.bool_]

FRINGE = 2  # this near to plain colour, a faint tint is the overlay's edge and not noise
OPAQUE = 40  # fainter colour is mostly what compression has smeared over the tissue
FADE = 6  # pixels over which the enhancement fades in, beside such a smear


class Overlays:
    def __init__(self, shown: NDArray[np.uint8], grey: Frame) -> None:
        self._grey, self._colours = grey, shown.astype(np.int16)
        self.tint = find_tint(self._colours, grey)
        self._stray = spread(self._colours)  # how far each pixel's colour is from any that tissue has
        self._plain = self._stray > CHROMA_NOISE
        if self.tint:
            miss = spread(self._colours - self.tint.colours[grey])
            self.tinted = miss <= self._stray + 1
            # Codecs keep colour at half the resolution, so a pixel may have its neighbourhood's.
            around = scipy.ndimage.uniform_filter(grey, 3)
            miss = np.minimum(miss, spread(self._colours - self.tint.colours[around]))
            self._plain &= miss > self.tint.tolerance
            self._stray = np.minimum(self._stray, miss)

    @cached_property
    def mask(self) -> Mask:
        return _grown(self._plain, FRINGE) & (self._stray > 0)

    def tissue(self) -> Frame:
        """The brightness, with the nearby tissue mirrored in where an overlay hides it.

        A network would take the overlay for an echo, and spread it or darken its surroundings.
        """
        hidden = _grown(self._stray > OPAQUE, 1) & self.mask
        if not hidden.any() or hidden.all():
            return self._grey
        here = np.array(np.nonzero(hidden))
        nearest = scipy.ndimage.distance_transform_edt(hidden, return_distances=False, return_indices=True)
        edge = nearest[:, hidden]
        mirrored = (2 * edge - here).clip(0, np.array(hidden.shape)[:, None] - 1)
        filled = self._grey.copy()
        filled[hidden] = self._grey[tuple(np.where(hidden[tuple(mirrored)], edge, mirrored))]
        return filled

    def painted(self, result: Frame) -> NDArray[np.uint8]:
        """The picture with its tissue at the brightness of `result`, which may be a multiple of its size.

        flow/compare/page/pixels.js does the same sum, for its strength slider.
        """
        scale = len(result) // len(self._grey)
        before, grey = enlarged(self._colours, scale), enlarged(self._grey, scale)
        change = result[..., None].astype(np.int16) - before
        if self.tint:
            along_tint = self.tint.colours[result] - self.tint.colours[grey]
            along_grey = (result.astype(np.int16) - grey)[..., None]
            change = np.where(enlarged(self.tinted, scale)[..., None], along_tint, along_grey)
        share = enlarged(self.share, scale) * (result != grey)
        return (before + change * share[..., None]).round().clip(0, 255).astype(np.uint8)

    @cached_property
    def share(self) -> NDArray[np.float32]:
        """Of the change. Smeared colour ends at the edges of a codec's blocks, which would show as seams."""
        compressed = (self._stray[~self.mask] > 0).any()
        if compressed and self.mask.any():
            return np.minimum(scipy.ndimage.distance_transform_edt(~self.mask) / FADE, 1).astype(np.float32)
        return (~self.mask).astype(np.float32)


def enlarged(pixels: NDArray, scale: int) -> NDArray:
    return pixels.repeat(scale, axis=0).repeat(scale, axis=1)


def _grown(mask: Mask, distance: int) -> Mask:
    return scipy.ndimage.maximum_filter(mask, size=2 * distance + 1) if mask.any() else mask
