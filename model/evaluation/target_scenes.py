"""Test objects, as in a tissue-mimicking phantom: wires, pairs of wires, cysts, lines and plain tissue.

Each probe has one 640×480 sheet. The top half holds the targets, and the bottom half plain tissue.
A raw probe has a second sheet with no reflector in it: thin layers above, and streaky tissue below.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sonoflow.board.tiling import Frame
from sonoflow.model.simulation.medium import Medium
from sonoflow.model.simulation.probe import Probe

Site = tuple[int, int]

SHEET = (480, 640)
# Rows and columns an odd number apart, so that targets fall on every phase of the networks' grid of eight.
WIRES, PAIRS, CYSTS, LINES = ([(row, 40 + 51 * n) for n in range(12)] for row in (30, 83, 140, 203))
PLAIN = (np.s_[264:456, 24:296], np.s_[264:456, 344:616])  # dim and bright, clear of their edges
TARGETS_GREY, PLAIN_GREYS = 125, (105, 160)
WIRE_DB, LINE_DB, CYST_DB = (21, 27), 21, -14  # against the tissue
CYST_RADIUS, LINE_LENGTH = 13, 26
PAIR_GAP = 1.5  # beam widths

LAYERS_GREY, LAYER_DB, LAYER_THICKNESS = 110, (22, 13, 25, 17, 20), (2.5, 3.5, 3, 2, 4)
# Each layer's row in every column.
LAYERS = [26 + 34 * n + (2 + 2 * n) * np.sin(2 * np.pi * np.arange(SHEET[1]) / 320 + n) for n in range(5)]
STREAKS, STREAK_GRAIN, STREAK_DB = np.s_[216:456, 24:616], (2.2, 5.5), 6

# What a beamformer gives, and so what the core should sharpen.
RAW_PROBES = (
    Probe(3.2, 6.4, focus=0.15, dynamic_range_db=58),
    Probe(2.1, 4.6, focus=0.9, dynamic_range_db=56),
    Probe(4.1, 8.6, focus=0.45, dynamic_range_db=54),
    Probe(2.8, 5.6, looks=2, focus=0.35, dynamic_range_db=58),
)
# What scanners make of it. These test only that nothing is invented or destroyed.
FILTERED_PROBES = (
    Probe(2.2, 4.1, looks=4, focus=0.6, dynamic_range_db=57),
    Probe(1.5, 2.7, looks=7, focus=0.7, dynamic_range_db=56),
    Probe(2.3, 4.7, looks=3, focus=0.4, smoothing=1, dynamic_range_db=58),
    Probe(1.8, 3.2, looks=5, smoothing=0.6, dynamic_range_db=55),
)


@dataclass(frozen=True)
class Scene:
    probe: Probe
    sheet: Frame
    layered: Frame | None  # the second sheet

    @property
    def pair_gap(self) -> int:
        return _pair_gap(self.probe)


@cache
def scenes(seed: int = 0, draw: int = 0) -> list[Scene]:
    """The verdict sees seed 0, and any other has beams of its own. Each draw has its own speckle."""
    rng, for_layers = (np.random.default_rng([seed, sheet, draw]) for sheet in range(2))
    made = []
    for named in RAW_PROBES + FILTERED_PROBES:
        probe = named.varied(rng) if seed else named
        sheet, layered = probe.saved(probe.speckled(_medium(probe, rng), rng)), None
        if named in RAW_PROBES:
            layered = probe.saved(probe.speckled(_layered_medium(probe, for_layers), for_layers))
        made.append(Scene(probe, sheet, layered))
    return made


def _pair_gap(probe: Probe) -> int:
    return round(PAIR_GAP * probe.beam)


def _medium(probe: Probe, rng: np.random.Generator) -> Medium:
    grey = np.full(SHEET, float(TARGETS_GREY))
    grey[SHEET[0] // 2 :] = np.repeat(PLAIN_GREYS, SHEET[1] // 2)
    medium = Medium.of_tissue(grey, probe.dynamic_range_db)
    tissue_db = float(10 * np.log10(medium.tissue[0, 0]))
    for site in WIRES:
        medium.add_point(site, tissue_db + rng.uniform(*WIRE_DB))
    for row, column in PAIRS:
        decibels = tissue_db + rng.uniform(*WIRE_DB)
        medium.add_point((row, column), decibels)
        # A quarter of a turn apart, their echoes neither add nor cancel.
        medium.add_point((row, column + _pair_gap(probe)), decibels, phase=np.pi / 2)
    for site in CYSTS:
        medium.add_disc(site, (CYST_RADIUS, CYST_RADIUS), CYST_DB)
    for site in LINES[::2]:
        medium.add_line(site, LINE_LENGTH, tissue_db + LINE_DB)
    return medium


def _layered_medium(probe: Probe, rng: np.random.Generator) -> Medium:
    medium = Medium.of_tissue(np.full(SHEET, float(LAYERS_GREY)), probe.dynamic_range_db)
    plain, above_the_streaks = medium.tissue[0, 0], np.s_[: STREAKS[0].start - 24]
    medium.add_streaks(STREAK_GRAIN, STREAK_DB, rng)
    medium.tissue[above_the_streaks] = plain
    for rows, thickness, decibels in zip(LAYERS, LAYER_THICKNESS, LAYER_DB, strict=True):
        medium.add_layer(np.arange(SHEET[0])[:, None] - rows, thickness, decibels)
    return medium
