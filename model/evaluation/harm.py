"""Measures what an enhancer gains on unknown probes, and what it harms, on sheets of test images.

A sheet is a 640×480 mosaic of twelve tiles, so that an engine that always computes a whole frame runs
only eight times for twelve scans. Needs no torch.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, fields
from statistics import fmean

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, uniform_filter

from sonoflow.board.metrics import psnr
from sonoflow.board.tiling import Frame
from sonoflow.model.data.scans import TILE, tile_of
from sonoflow.model.evaluation.limits import LEAST_GAIN_DB, at_least, at_most
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.simulation.display import Field, to_frame
from sonoflow.model.simulation.markings import Marking, Pen, drawn, font
from sonoflow.model.simulation.probe import TYPICAL_PROBE, Probe
from sonoflow.model.simulation.reduction import enlarge, reduce

Mask = NDArray[np.bool_]

ROWS, COLUMNS = 3, 4
SHEET = (ROWS * TILE, COLUMNS * TILE)
TILES = [
    np.s_[row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE]
    for row in range(ROWS)
    for column in range(COLUMNS)
]
MOST_SCANS = 5 * len(TILES)
REACH = 32  # how far a tile's neighbours can affect it
SHADOW = 32  # pixels across. A narrower window would count a sharpened reflector as a shadow
HIGHEST_DB = 50.0  # a smaller error cannot be seen, and an infinite figure would swamp a mean

# From raw speckle to heavy averaging, fine to coarse, upright to sideways, and compressed.
PROBES = (
    Probe(1.7, 3.8, focus=0.6, dynamic_range_db=58),
    Probe(2.6, 4.7, looks=2, focus=0.2, tilt_degrees=20, dynamic_range_db=52),
    Probe(1.2, 2.1, looks=4),
    Probe(2.4, 5.0, looks=3, tilt_degrees=90),
    Probe(3.3, 6.8, looks=7, focus=0.9, tilt_degrees=-10, dynamic_range_db=48),
    Probe(1.9, 4.0, looks=4, tilt_degrees=-45, dynamic_range_db=60, jpeg_quality=70),
)
CAPTIONS = ("2.47 mm", "TIB 0.6 MI 1.3", "PRF 4.0kHz", "D 86% G 59")
FONT = "DejaVuSans-Oblique"  # training draws in other fonts
CYST, SPOT = (12, -50), (4, 60)  # the diameter in pixels, and the contrast in grey levels
SITE = 41  # a finding's square. It is odd, so that findings fall on every phase of the networks' grid
TISSUE_GREYS = (60, 180)  # in which a finding is neither clipped nor lost
FLAT_GREYS = {0: 0, COLUMNS - 1: 25, len(TILES) - COLUMNS: 140, len(TILES) - 1: 255}  # by corner tile


@dataclass(frozen=True)
class Harm:
    """A figure is None where it cannot apply, as most cannot to a model that enlarges."""

    gain_db: float | None = at_least(LEAST_GAIN_DB, "Gain on simulated probes", "dB", noise=0.03)
    clean_db: float | None = at_least(42, "PSNR of an enhanced clean scan", "dB")
    brightness: float | None = at_most(8, "Change of local brightness", "grey levels")
    lettering: float | None = at_most(2.5, "Change of lettering", "grey levels")
    beside_line: float | None = at_most(4, "Change beside a white line", "grey levels", noise=0.25)
    flat: float | None = at_most(1, "Change of a flat area", "grey levels")
    cyst_kept: float | None = at_least(0.9, "Contrast that a cyst keeps", noise=0.01)
    spot_kept: float | None = at_least(0.8, "Contrast that a bright spot keeps", noise=0.012)
    blotch: float | None = at_most(1, "Blotches in uniform tissue, against the input's", noise=0.02)


def measure_harm(enhance: Enhance, scans: Sequence[Frame] = (), *, scale: int = 1, draw: int = 0) -> Harm:
    """`scans` are clean, and at most MOST_SCANS are used. With none, pydicom's examples serve."""
    if not scans:
        from sonoflow.model.data.demo import demo_scans

        scans = [scan.high for scan in demo_scans()]
    tiles = [tile_of(scan) for scan in scans[:MOST_SCANS]]
    sheets = [
        _sheet([tiles[(first + index) % len(tiles)] for index in range(len(TILES))])
        for first in range(0, len(tiles), len(TILES))
    ]
    if scale > 1:
        return _harm_of_enlarging(enhance, sheets, scale)

    outputs = [enhance(sheet) for sheet in sheets]
    rng = np.random.default_rng(draw)
    cyst_kept, spot_kept = _findings_kept(enhance, sheets, rng)
    flat, blotch = _flat_and_blotch(enhance, rng)
    lows = [_through_probes(sheet, number, rng) for number, sheet in enumerate(sheets)]
    restored = [enhance(low) for low in lows]
    # Beside a line, a clean scan should stay as it is, and speckle should come out as it does with no line.
    lined = zip(sheets + lows, sheets + restored, strict=True)
    return Harm(
        gain_db=fmean(map(_mean_psnr, restored, sheets)) - fmean(map(_mean_psnr, lows, sheets)),
        clean_db=fmean(map(_mean_psnr, outputs, sheets)),
        brightness=max(map(_brightness, outputs, sheets)),
        lettering=fmean(_lettering(enhance, sheet, rng) for sheet in sheets),
        beside_line=max(_beside_lines(enhance, sheet, wanted) for sheet, wanted in lined),
        flat=flat,
        cyst_kept=cyst_kept,
        spot_kept=spot_kept,
        blotch=blotch,
    )


def _harm_of_enlarging(enhance: Enhance, sheets: list[Frame], scale: int) -> Harm:
    """Against the bicubic enlargement of the same small image."""
    gains, brightness = [], []
    for sheet in (each[: SHEET[0] // scale * scale, : SHEET[1] // scale * scale] for each in sheets):
        small = reduce(sheet, scale)
        bicubic = enlarge(small, scale)
        output = enhance(small)
        gains.append(_mean_psnr(output, sheet) - _mean_psnr(bicubic, sheet))
        brightness.append(_brightness(output, bicubic))
    no_figures = dict.fromkeys(figure.name for figure in fields(Harm))
    return Harm(**no_figures | {"gain_db": fmean(gains), "brightness": max(brightness)})


def _sheet(tiles: list[Frame]) -> Frame:
    return np.block([tiles[row * COLUMNS : (row + 1) * COLUMNS] for row in range(ROWS)])


def _change(output: Frame, source: Frame) -> Field:
    return output.astype(np.float32) - source


def _mean_psnr(output: Frame, reference: Frame) -> float:
    return fmean(min(psnr(output[tile], reference[tile]), HIGHEST_DB) for tile in TILES)


def _brightness(output: Frame, source: Frame) -> float:
    """The change of a local mean, at the 99.9th percentile of the worst tile."""
    drift = np.abs(uniform_filter(_change(output, source), SHADOW))
    return max(float(np.percentile(drift[tile], 99.9)) for tile in TILES)


def _through_probes(sheet: Frame, number: int, rng: np.random.Generator) -> Frame:
    probes = [PROBES[(number + index) % len(PROBES)] for index in range(len(TILES))]
    return _sheet([probe.scan(sheet[tile], rng) for probe, tile in zip(probes, TILES, strict=True)])


def _lettering(enhance: Enhance, sheet: Frame, rng: np.random.Generator) -> float:
    """The mean change of text and the two pixels round it, over black, clean tissue and speckle."""

    def write(pen: Pen) -> None:
        for index, (rows, columns) in enumerate(TILES):
            pen.fontmode = "L" if index % 2 else "1"
            for line, caption in enumerate(CAPTIONS):
                corner = (columns.start + 6 + index, rows.start + 14 + 35 * line)
                pen.text(corner, caption, fill=255, font=font(FONT, 10 + 2 * ((line + index) % 4)))

    speckled = TYPICAL_PROBE.scan(sheet[2 * TILE :], rng)
    ink = Marking(drawn(SHEET, write), grey=240)
    lettered = ink.over(np.vstack([np.zeros_like(speckled), sheet[TILE : 2 * TILE], speckled]))
    near = binary_dilation(ink.cover > 0, iterations=2)
    return float(np.abs(_change(enhance(lettered), lettered))[near].mean())


def _beside_lines(enhance: Enhance, sheet: Frame, wanted: Frame) -> float:
    """The largest error of a column's mean, 3 to 12 pixels from a line down the whole sheet."""
    lines = np.arange(COLUMNS) * (TILE + 1) + TILE // 2
    lined = sheet.copy()
    lined[:, lines] = 255
    beside = lines[:, None] + np.r_[-12:-2, 3:13]
    return float(np.abs(_change(enhance(lined), wanted).mean(axis=0)[beside]).max())


def _discs(diameter: int, parity: int) -> Mask:
    """On the black or the white squares of a chessboard of sites."""
    (row, down), (column, right) = (np.divmod(index, SITE) for index in np.indices(SHEET))
    inside = np.hypot(down - SITE // 2 - 0.5, right - SITE // 2 - 0.5) <= diameter / 2
    return inside & ((row + column) % 2 == parity) & (row < SHEET[0] // SITE) & (column < SHEET[1] // SITE)


def _patchwork_of_tissue(sheet: Frame, rng: np.random.Generator) -> Frame | None:
    """Every site is a piece of the sheet's tissue, so that even dark scans hold many findings."""
    around = uniform_filter(sheet, 16)
    middles = np.argwhere((TISSUE_GREYS[0] <= around) & (around <= TISSUE_GREYS[1]))
    if not len(middles):
        return None
    pieces = sliding_window_view(np.pad(sheet, SITE // 2, "symmetric"), (SITE, SITE))
    chosen = rng.choice(middles, [side // SITE + 1 for side in SHEET])
    return np.block([[pieces[tuple(middle)] for middle in row] for row in chosen])[: SHEET[0], : SHEET[1]]


def _findings_kept(enhance: Enhance, sheets: list[Frame], rng: np.random.Generator) -> list[float | None]:
    """A finding's effect on the output over its effect on the input, with the same speckle."""
    before, after = np.zeros(2), np.zeros(2)
    cysts, spots = _discs(CYST[0], 0), _discs(SPOT[0], 1)
    for sheet in sheets:
        if (tissue := _patchwork_of_tissue(sheet, rng)) is None:
            continue
        plain, planted = (
            TYPICAL_PROBE.scan(scene, deepcopy(rng))
            for scene in (tissue, to_frame(tissue + CYST[1] * cysts + SPOT[1] * spots))
        )
        seen, shown = _change(planted, plain), _change(enhance(planted), enhance(plain))
        before += seen[cysts].sum(), seen[spots].sum()
        after += shown[cysts].sum(), shown[spots].sum()
    return [float(kept / whole) if whole else None for kept, whole in zip(after, before, strict=True)]


def _flat_and_blotch(enhance: Enhance, rng: np.random.Generator) -> tuple[float, float]:
    """The corner tiles are of one grey each, and the others are uniform tissue under speckle."""
    tissue = [index for index in range(len(TILES)) if index not in FLAT_GREYS]
    greys = FLAT_GREYS | dict(zip(tissue, np.linspace(*TISSUE_GREYS, len(tissue)), strict=True))
    tiles = [np.full((TILE, TILE), greys[index], np.uint8) for index in range(len(TILES))]
    sheet = _sheet([TYPICAL_PROBE.scan(tile, rng) if n in tissue else tile for n, tile in enumerate(tiles)])
    output = enhance(sheet)

    corners = np.ones(SHEET, bool)
    corners[TILE - REACH : REACH - TILE] = corners[:, TILE - REACH : REACH - TILE] = False

    def blotch(image: Frame) -> float:
        """The largest deviation of a cyst-sized mean."""
        means = uniform_filter(image.astype(np.float32), CYST[0])
        middles = [means[TILES[index]][REACH:-REACH, REACH:-REACH] for index in tissue]
        return fmean(np.abs(middle - middle.mean()).max() for middle in middles)

    return float(np.abs(_change(output, sheet))[corners].max()), blotch(output) / blotch(sheet)
