"""Makes the pairs that a network learns from: an input, and the image that it should give for it.

The best answer to a real scan as the target is a blur, since the network cannot know that scan's speckle.
So a simulated view's target holds only what the input can tell:

    target = expected + keep × (input − expected) + sharpening × (sharp − expected)

`expected` is the input without its speckle, and `sharp` is the same through a narrower beam. The less speckle
an input has, the more of it is kept, and the sharpening fades with it, so a filtered image is left alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, maximum_filter, uniform_filter

from sonoflow.board.tiling import Frame
from sonoflow.model.data.scans import Scan
from sonoflow.model.simulation.chance import log_uniform
from sonoflow.model.simulation.display import Field, to_frame
from sonoflow.model.simulation.handheld import Handheld
from sonoflow.model.simulation.markings import annotation, surround
from sonoflow.model.simulation.medium import (
    LAYER_DB,
    Medium,
    add_random_features,
    plain_tissue,
    scanned_tissue,
)
from sonoflow.model.simulation.planted_lesions import draw_lesions, seen_through
from sonoflow.model.simulation.probe import TYPICAL_PROBE, Probe
from sonoflow.model.simulation.reduction import reduce
from sonoflow.model.training.recipe import Recipe

Window = tuple[slice, slice]

BLACK = 12  # a mean grey level below which a window is mostly outside the sector
SHARPER_PULSE = 0.75
SHARPER_LINE_ENDS = 0.7  # a network that learns to trim a line's ends fully also trims real interfaces
FULL_SHARPENING_KEEP = 0.6  # a view that keeps more of its speckle is sharpened less
CALM_SLOPE, CALM_GREY = 1, 40  # plain tissue changes less from pixel to pixel, and is brighter than this
STANDS_OUT = 30  # grey levels above the tissue round it, from which a structure counts fully
CLEAR_OF_INK = 2  # pixels round lettering that stay as they are, so that no digit changes its outline


@dataclass(frozen=True)
class View:
    low: Frame
    high: Frame
    emphasis: Frame  # how many times each pixel of the target counts
    calm: Frame  # 1 where the target is known to be plain tissue, and otherwise 0
    scattering: Frame  # 1 where the tissue, plain or not, is known to have no reflector
    # Where lesions may be planted, which is in speckled tissue with no markings: the two sides' beams.
    beams: tuple[Probe, Probe] | None = None

    @classmethod
    def of(cls, low: Frame, high: Frame, beams: tuple[Probe, Probe] | None = None) -> "View":
        return cls(low, high, np.ones_like(high), np.zeros_like(high), np.zeros_like(high), beams)

    def window(self, top: int, left: int, side: int, *, mirrored: bool = False) -> "View":
        """`top` and `left` count the input's pixels, and `side` the target's."""
        scale = len(self.high) // len(self.low)

        def cut(image: Frame, zoom: int) -> Frame:
            row, column, length = top * zoom, left * zoom, side // scale * zoom
            return image[row : row + length, column : column + length][:, :: -1 if mirrored else 1]

        high, emphasis, calm, scattering = (
            cut(image, scale) for image in (self.high, self.emphasis, self.calm, self.scattering)
        )
        return View(cut(self.low, 1), high, emphasis, calm, scattering, self.beams)

    def with_lesions(self, rng: np.random.Generator) -> "View":
        """The speckle stays as it was, so the lesions are the only difference."""
        assert self.beams is not None
        lesions = draw_lesions(self.high.shape, self.beams[0], rng)
        seen, wanted = (seen_through(beam, lesions) for beam in self.beams)
        low, high, clear = to_frame(self.low + seen), to_frame(self.high + wanted), np.abs(seen) < 1
        return replace(self, low=low, high=high, calm=self.calm * clear, scattering=self.scattering * clear)

    def with_annotations(self, count: int, rng: np.random.Generator) -> "View":
        low, high = self.low, self.high
        for _ in range(count):
            ink = annotation(high.shape, rng)
            low = ink.over(low)
            high = np.where(maximum_filter(ink.cover > 0, 2 * CLEAR_OF_INK + 1), low, high)
        return View(low, high, self.emphasis, np.zeros_like(high), np.zeros_like(high))


class Views:
    """Draws views of twice a patch's side, of each kind in the recipe's shares."""

    def __init__(
        self, scans: list[Scan], recipe: Recipe, *, scale: int, probe: Probe | Handheld | None
    ) -> None:
        self._scans, self._recipe, self._scale, self._probe = scans, recipe, scale, probe
        self._side = 2 * recipe.patch

    def draw(self, rng: np.random.Generator) -> View:
        view = self._unmarked(self._scans[rng.integers(len(self._scans))], rng)
        return _marked(view, rng) if rng.random() < self._recipe.marked_share else view

    def _unmarked(self, scan: Scan, rng: np.random.Generator) -> View:
        recipe, whole, chance = self._recipe, scan.high, rng.random()
        window = _lit_window(whole, self._side, rng)
        if self._scale > 1:
            return _reduced_view(whole[window], self._scale)
        partner, fitted = scan.low, self._probe
        set_aside = partner is not None and rng.random() < recipe.paired_share
        if chance < recipe.clean_share and not set_aside:
            return _clean_view(_as_another_scanner(whole, window, rng), recipe)
        if set_aside or chance >= recipe.clean_share + recipe.probe_share:  # the user's own scanner, if known
            if isinstance(fitted, Handheld):
                low = fitted.tone(fitted.varied(rng).scan(whole[window], rng))
                return _paired_view(low, whole[window], recipe)
            if partner is not None:
                return _paired_view(partner[window], whole[window], recipe)
            if fitted is not None:
                return self._through(fitted.varied(rng), whole, window, rng)
        if recipe.beam_line_share and rng.random() < recipe.beam_line_share:
            return self._through(Probe.on_beam_lines(rng), whole, window, rng)
        return self._through(Probe.random(rng), whole, window, rng)

    def _through(self, probe: Probe, whole: Frame, window: Window, rng: np.random.Generator) -> View:
        recipe = self._recipe
        if rng.random() < recipe.plain_share:
            tissue = plain_tissue((self._side, self._side), rng)
        else:
            tissue = scanned_tissue(_as_another_scanner(whole, window, rng), rng)
        medium = Medium.of_tissue(tissue, probe.dynamic_range_db)
        add_random_features(medium, probe.beam, probe.tilt_degrees, rng)
        return simulated_view(medium, probe, recipe, rng)


def simulated_view(medium: Medium, probe: Probe, recipe: Recipe, rng: np.random.Generator) -> View:
    speckled, expected = probe.speckled(medium, rng), probe.expected(medium)
    speckle = speckled - expected
    keep = float(np.clip(recipe.least_texture / speckle.std(), recipe.keep, 1))
    sharpening = min(1, (1 - keep) / (1 - FULL_SHARPENING_KEEP))
    sharper = _sharpened(probe, recipe.sharper_beam)
    lines = _sharpened(probe, SHARPER_LINE_ENDS).reflected(replace(medium, points=0 * medium.points))
    sharp = np.maximum(sharper.expected(medium), probe.shown(lines))
    target = expected + keep * speckle + sharpening * (sharp - expected)
    low, reflected = probe.saved(speckled), probe.reflected(medium)
    slopes = sum(np.abs(expected - np.roll(expected, 1, axis)) for axis in (0, 1))
    calm = ((maximum_filter(slopes, 5) < CALM_SLOPE) & (expected > CALM_GREY)).astype(np.uint8)
    if keep == 1:
        return replace(View.of(low, low), calm=calm)
    from_reflectors = reflected / (reflected + medium.tissue)
    from_layers = np.clip(np.log10(medium.raised) * 10 / LAYER_DB[0] - 0.3, 0, 1)
    emphasis = 1 + np.maximum(recipe.emphasis * from_reflectors, recipe.layer_emphasis * from_layers)
    scattering = (from_reflectors < 0.5).astype(np.uint8)
    beams = (probe, sharper) if sharpening == 1 else None
    return View(low, to_frame(target), to_frame(emphasis), calm, scattering, beams)


def _clean_view(scan: Frame, recipe: Recipe) -> View:
    """Its bright structures look like wires, and get narrowed unless they count as much as wires do."""
    view = View.of(scan, scan)
    if not recipe.clean_emphasis:
        return view
    grey = scan.astype(np.float32)
    bright = np.clip((gaussian_filter(grey, 1.5) - gaussian_filter(grey, 8)) / STANDS_OUT, 0, 1)
    return replace(view, emphasis=to_frame(1 + recipe.clean_emphasis * bright))


def _reduced_view(high: Frame, scale: int) -> View:
    low = reduce(high, scale)
    return View.of(low, high[: low.shape[0] * scale, : low.shape[1] * scale])


def _paired_view(low: Frame, high: Frame, recipe: Recipe) -> View:
    """The target is the high side itself, with a share of the low side's speckle where that is strong."""
    difference = low - gaussian_filter(high.astype(np.float32), 1)
    speckle = difference - uniform_filter(difference, 15)
    keep = recipe.paired_keep * float(np.clip(speckle.std() / recipe.least_texture - 1, 0, 1))
    # The true beams are unknown, so a lesion need only stay as it is seen.
    beams = TYPICAL_PROBE, TYPICAL_PROBE
    return View.of(low.copy(), to_frame(high + keep * speckle), beams)


def _sharpened(probe: Probe, share: float) -> Probe:
    return replace(probe, pulse=SHARPER_PULSE * probe.pulse, beam=share * probe.beam, focus=None)


def _lit_window(image: Frame, side: int, rng: np.random.Generator) -> Window:
    """`side` pixels across, or as much as there is. It tries a few times to avoid a black one."""
    height, width = (min(side, length) for length in image.shape)
    for _ in range(4):
        top, left = rng.integers(len(image) - height + 1), rng.integers(image.shape[1] - width + 1)
        window = np.s_[top : top + height, left : left + width]
        if image[window].mean() > BLACK:
            break
    return window


def _as_another_scanner(scan: Frame, window: Window, rng: np.random.Generator) -> Frame:
    """The window at another gain, zoom and tilt, as in a sector's flank or on a beamformer's lines."""
    rows, columns = window
    seen: Field | Frame = scan[window]
    if rng.random() < 0.65:
        turn = np.radians(rng.choice([0, 90, rng.uniform(-90, 90)], p=[0.2, 0.1, 0.7]))
        zoom = log_uniform(rng, 0.65, 1.5) if rng.random() < 0.5 else 1
        matrix = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) / zoom
        size = np.array(seen.shape[::-1])
        origin = (columns.start, rows.start) + size / 2 - matrix @ size / 2
        turned = Image.fromarray(scan).transform(
            tuple(size),
            Image.Transform.AFFINE,
            np.column_stack([matrix, origin]).ravel().tolist(),
            Image.Resampling.BICUBIC,
        )
        seen = np.asarray(turned)
    return to_frame(seen * np.float32(rng.uniform(0.75, 1.6) if rng.random() < 0.65 else 1))


def _marked(view: View, rng: np.random.Generator) -> View:
    """With a sector's surround, a few annotations, or both, drawn alike on the two sides."""
    chance = rng.random()
    if chance < 0.5:
        outside = surround(view.high.shape, rng)
        view = replace(view, low=outside.over(view.low), high=outside.over(view.high))
    count = int(rng.integers(1, 5))
    return view.with_annotations(count if chance > 0.3 else 0, rng)
