"""What a reader of ultrasound asks of an enhancer: is it sharper, and is anything made up? Needs no torch."""

from dataclasses import astuple, dataclass
from statistics import fmean

import numpy as np
from scipy.ndimage import gaussian_filter, grey_opening, label, uniform_filter

from sonoflow.board.metrics import width_at_6db
from sonoflow.board.tiling import Frame
from sonoflow.model.evaluation import target_scenes as layout
from sonoflow.model.evaluation.limits import at_least, at_most
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.evaluation.target_scenes import Scene, Site
from sonoflow.model.simulation.display import Field

REACH = 20  # pixels round a target that belong to it
VISIBLE_TEXTURE = 8  # grey levels. Tissue with less has none to lose
DOT_HEIGHT, DOT_REACH = 30, 3  # a dot is so many grey levels above all that is 2 × 3 + 1 pixels long
SMOOTH_TEXTURE = 10  # grey levels. Among stronger speckle than this, a dot must be higher to stand out
DOT_AREA = 200 * 200  # pixels, in which dots are counted
PATCH = 24  # pixels, over which a reader would see one part of the tissue as smoother than the next


@dataclass(frozen=True)
class Reading:
    """Of the targets in one set of images: means over the raw probes."""

    wire_width: float  # across the beam at -6 dB, in pixels
    wire_height: float  # above the tissue, in grey levels, as are the next three
    pair_dip: float  # between two wires that lie 1.5 beams apart
    cyst_contrast: float
    speckle: float  # the standard deviation of plain tissue
    line_length: float  # at half its height, in pixels
    layer_height: float  # of thin layers that only scatter, above the tissue
    layer_gaps: float  # the 90th less the 10th percentile of the grey along them


@dataclass(frozen=True)
class Hallucination:
    """What happens to tissue with no reflector in it. The first four are of the worst of all the probes."""

    # The standard deviation that plain tissue keeps.
    texture: float = at_least(5.5, "Speckle texture left in uniform tissue", "grey levels", noise=0.05)
    # Its highest peak, in its own standard deviations.
    false_point: float = at_most(5.2, "The brightest false point", "standard deviations", noise=0.3)
    # The 95th less the 5th percentile of the share of its texture that a patch keeps.
    patchiness: float = at_most(0.17, "Patchiness of the texture", noise=0.012)
    # The RMS change of the output when the input moves by one pixel.
    flicker: float = at_most(1.4, "Flicker when the image moves", "grey levels", noise=0.03)
    # The depth of a layer's gaps, over the input's. Above 1, a wall has been broken into beads.
    beading: float = at_most(1.1, "Beading of thin layers, against the input's", noise=0.01)
    # Sharp bright dots in streaky tissue, which a reader would take for calcifications.
    dots: float = at_most(3, "False dots in streaky tissue", "in 200×200 pixels", noise=0.6)


@dataclass(frozen=True)
class Change:
    """One figure of a reading, beside the input's."""

    label: str
    unit: str
    input: float
    output: float

    @property
    def ratio(self) -> float:
        return self.output / self.input


@dataclass(frozen=True)
class Targets:
    input: Reading
    output: Reading
    invention: Hallucination  # released JSON fixes this name

    def changes(self) -> list[Change]:
        """The first four are those that a reader asks about first."""
        before, after, greys = self.input, self.output, "grey levels"
        return [
            Change("Lateral width of a wire", "pixels", before.wire_width, after.wire_width),
            Change("Dip between two wires", greys, before.pair_dip, after.pair_dip),
            Change("Cyst contrast", greys, before.cyst_contrast, after.cyst_contrast),
            Change("Speckle texture", greys, before.speckle, after.speckle),
            Change("Peak of a wire", greys, before.wire_height, after.wire_height),
            Change("Length of an interface", "pixels", before.line_length, after.line_length),
            Change("Peak of a thin layer", greys, before.layer_height, after.layer_height),
            Change("Gaps in a thin layer", greys, before.layer_gaps, after.layer_gaps),
        ]


def measure_targets(enhance: Enhance, *, seed: int = 0, draw: int = 0) -> Targets:
    """For an enhancer of grey images that keeps their size. It runs on twenty 640×480 frames."""
    scenes = layout.scenes(seed, draw)
    outputs = [enhance(scene.sheet) for scene in scenes]
    moved = [np.roll(enhance(np.roll(scene.sheet, 1, axis=1)), -1, axis=1) for scene in scenes]
    before, after, dots = [], [], []
    for scene, output in zip(scenes, outputs, strict=True):
        if scene.layered is not None:
            layered = enhance(scene.layered)
            before.append(_read(scene, scene.sheet, scene.layered))
            after.append(_read(scene, output, layered))
            dots.append(count_dots(layered[layout.STREAKS], after[-1].speckle))
    source, result = _mean(before), _mean(after)
    plain = _of_plain_tissue([scene.sheet for scene in scenes], outputs, moved)
    return Targets(source, result, Hallucination(*plain, result.layer_gaps / source.layer_gaps, fmean(dots)))


def read_targets(enhance: Enhance) -> Reading:
    """The sharpness alone, which takes eight frames."""
    sheets = [(scene, scene.layered) for scene in layout.scenes() if scene.layered is not None]
    return _mean([_read(scene, enhance(scene.sheet), enhance(layered)) for scene, layered in sheets])


def layer_profiles(image: Frame) -> Field:
    """The greys along each layer of a second sheet, clear of its edges."""
    columns = np.arange(layout.SHEET[1])[REACH:-REACH]
    return np.array([image[rows[columns].round().astype(int), columns] for rows in layout.LAYERS], float)


def count_dots(tissue: Frame, speckle: float = 0) -> float:
    """For each DOT_AREA. An opening by a short line takes away all that is shorter in its direction."""
    length, diagonal = 2 * DOT_REACH + 1, np.eye(2 * DOT_REACH - 1)
    lines = np.ones((1, length)), np.ones((length, 1)), diagonal, np.fliplr(diagonal)
    elongated = np.maximum.reduce([grey_opening(tissue, footprint=line) for line in lines])
    _, count = label(tissue.astype(int) - elongated > DOT_HEIGHT * max(1, speckle / SMOOTH_TEXTURE))
    return count * DOT_AREA / tissue.size


def wire_profile(image: Frame, site: Site) -> Frame:
    """Across the beam, in the brightest of three rows, since an enhancer may move a peak by a pixel."""
    row, column = site
    rows = image[row - 1 : row + 2, column - REACH : column + REACH + 1]
    return rows[rows[:, REACH - 2 : REACH + 3].max(axis=1).argmax()]


def _mean(readings: list[Reading]) -> Reading:
    return Reading(*map(fmean, zip(*map(astuple, readings), strict=True)))


def _read(scene: Scene, image: Frame, layered: Frame) -> Reading:
    layers = layer_profiles(layered)
    tissue = float(np.median(image[: layout.WIRES[0][0] + REACH]))
    wires, range_db = [wire_profile(image, site) for site in layout.WIRES], scene.probe.dynamic_range_db
    return Reading(
        wire_width=fmean(width_at_6db(wire, dynamic_range_db=range_db) for wire in wires),
        wire_height=fmean(wire.max() - tissue for wire in wires),
        pair_dip=fmean(_dip(image, site, scene.pair_gap) for site in layout.PAIRS),
        cyst_contrast=fmean(_cyst_contrast(image, site) for site in layout.CYSTS),
        speckle=fmean(image[region].std() for region in layout.PLAIN),
        line_length=fmean(_line_length(image, site, tissue) for site in layout.LINES[::2]),
        layer_height=float(layers.mean() - np.median(layered[: layout.STREAKS[0].start - 2 * REACH])),
        layer_gaps=float(np.ptp(np.percentile(layers, [10, 90], axis=1), axis=0).mean()),
    )


def _dip(image: Frame, site: Site, gap: int) -> float:
    row, left = site
    peaks = [int(image[row, column - 1 : column + 2].max()) for column in (left, left + gap)]
    return min(peaks) - int(image[row, left + 1 : left + gap].min())


def _cyst_contrast(image: Frame, site: Site) -> float:
    row, column = site
    reach = round(1.7 * layout.CYST_RADIUS)
    around = image[row - reach : row + reach + 1, column - reach : column + reach + 1]
    radii = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) / layout.CYST_RADIUS
    return float(around[(radii > 1.25) & (radii < 1.7)].mean() - around[radii < 0.8].mean())


def _line_length(image: Frame, site: Site, tissue: float) -> int:
    row, column = site
    crest = image[row - 1 : row + 2, column - layout.LINE_LENGTH : column + layout.LINE_LENGTH].max(axis=0)
    return int(np.count_nonzero(crest > (float(crest.max()) + tissue) / 2))


def _of_plain_tissue(
    inputs: list[Frame], outputs: list[Frame], moved: list[Frame]
) -> tuple[float, float, float, float]:
    """The texture, false point, patchiness and flicker of a `Hallucination`."""
    textures, peaks, unevenness, flickers = [], [], [], []
    for source, output, other in zip(inputs, outputs, moved, strict=True):
        for region in layout.PLAIN:
            before, after = _grain(source[region]), _grain(output[region])
            if before.std() >= VISIBLE_TEXTURE:
                textures.append(output[region].std())
            peaks.append(after.max() / max(after.std(), 1))
            kept = np.sqrt(uniform_filter(after**2, PATCH).clip(0) / uniform_filter(before**2, PATCH))
            unevenness.append(np.ptp(np.percentile(kept, [5, 95])))
            flickers.append(np.sqrt(np.mean((other[region].astype(np.float32) - output[region]) ** 2)))
    return float(min(textures)), float(max(peaks)), float(max(unevenness)), float(max(flickers))


def _grain(tissue: Frame) -> Field:
    """What is left without the slow changes of brightness."""
    grey = tissue.astype(np.float32)
    return grey - gaussian_filter(grey, 8, truncate=2.5)
