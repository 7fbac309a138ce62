"""What the page needs of one frame to show it as `enhance --strength` would write it, at any strength."""

from dataclasses import dataclass

import numpy as np

from sonoflow.board.tiling import Frame
from sonoflow.flow.compare.models import Mixing, Model
from sonoflow.flow.compare.planes import Plane, pack
from sonoflow.model.media.picture import Picture


@dataclass(frozen=True)
class Colouring:
    """How a new grey level becomes a colour, in a frame that has a tint or overlays. See `Overlays`."""

    shares: list[float]  # the few distinct shares of the change that its pixels take
    share_of_pixel: Plane  # a place in that list
    tint: list[list[int]] | None  # the colour of each grey level
    is_tinted: Plane | None


@dataclass(frozen=True)
class PageFrame:
    input: Plane
    outputs: list[Plane]  # one for each model, at full strength
    levels: list[int] | None  # what each grey level shows once it is stored, if the file cannot hold them all
    colouring: Colouring | None


def output_of(picture: Picture, model: Model) -> Frame:
    """The finished picture, or with `Mixing.GREY` the grey levels that the page mixes and then colours."""
    if model.mixing is not Mixing.GREY:
        return picture.enhanced(model.enhancer).shown
    overlays, output = picture.overlays, picture.grey.copy()
    output[picture.window] = model.enhancer(overlays.tissue() if overlays else picture.scan)
    return np.where(tissue_of(picture), output, picture.grey)


def tissue_of(picture: Picture) -> np.ndarray:
    """Which pixels a grey network may change."""
    tissue = picture.inside.copy()
    if picture.overlays:
        tissue[picture.window] &= ~picture.overlays.mask
    return tissue


def page_frame(picture: Picture, outputs: list[Frame]) -> PageFrame:
    every = np.arange(256, dtype=np.uint8)
    levels = picture.tone.shown(picture.tone.stored(every).astype(picture.pixels.dtype))
    return PageFrame(
        input=pack(picture.shown),
        outputs=[pack(output, picture.grey) for output in outputs],
        levels=None if (levels == every).all() else levels.tolist(),
        colouring=_colouring(picture),
    )


def _colouring(picture: Picture) -> Colouring | None:
    if not (overlays := picture.overlays):
        return None

    def in_frame(window: np.ndarray) -> Plane:
        whole = np.zeros_like(picture.grey)
        whole[picture.window] = window
        return pack(whole)

    shares = np.unique(overlays.share)
    return Colouring(
        shares=shares.tolist(),
        share_of_pixel=in_frame(np.searchsorted(shares, overlays.share)),
        tint=overlays.tint.colours.tolist() if overlays.tint else None,
        is_tinted=in_frame(overlays.tinted) if overlays.tint else None,
    )
