"""What a probe looks at: tissue that scatters at random, and reflectors that do not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from sonoflow.board.tiling import Frame
from sonoflow.model.simulation.chance import coloured_noise, log_uniform
from sonoflow.model.simulation.display import Field, to_power

Amplitudes = NDArray[np.complex64]
Place = tuple[float, float]  # a row and a column

AREA = 128 * 128  # the counts of a random medium's features are for so many pixels
MOST_DISCS, MOST_POINTS, MOST_LINES = 3, 5, 2
MOST_LAYERS, LAYERED_SHARE, STREAKY_SHARE = 3, 0.7, 0.35
# Above the tissue. A fainter point cannot be told from a bright grain of a streak's speckle.
POINT_DB, LINE_DB, LAYER_DB = (19, 62), (12, 32), (8, 27)
BRIGHTEST_DB = 2.0  # a reflector just saturates the screen, at most


@dataclass(frozen=True)
class Medium:
    """Each array says how bright its kind of feature looks through any beam, where white is one."""

    tissue: Field  # the mean power of its speckle
    points: Amplitudes  # the amplitude at the peak of a lone reflector's echo
    lines: Amplitudes  # the amplitude along a long reflector that lies across the beam
    # The factor by which layers and streaks have raised `tissue`. They are bright, but they only scatter,
    # so their speckle is a row of grains that look like points and are not.
    raised: Field

    @classmethod
    def of_tissue(cls, grey: Field, dynamic_range_db: float) -> "Medium":
        tissue = to_power(grey.astype(np.float32), dynamic_range_db)
        nothing = np.zeros(grey.shape, np.complex64)
        return cls(tissue, nothing, nothing.copy(), np.ones_like(tissue))

    def add_disc(self, centre: Place, radii: tuple[float, float], decibels: float) -> None:
        """A cyst if `decibels` is negative, and otherwise a nodule."""
        rows, columns = np.ogrid[: self.tissue.shape[0], : self.tissue.shape[1]]
        inside = np.hypot((rows - centre[0]) / radii[0], (columns - centre[1]) / radii[1]) <= 1
        self.tissue[inside] *= 10 ** (decibels / 10)

    def add_layer(self, depths: Field, thickness: float, decibels: float) -> None:
        """A wall or a fascia, where `depths`, each pixel's distance below its middle, is near zero."""
        cover = np.clip((thickness + 1) / 2 - np.abs(depths), 0, 1)
        self.brighten(1 + cover * (10 ** (decibels / 10) - 1))

    def add_streaks(self, grain: tuple[float, float], decibels: float, rng: np.random.Generator) -> None:
        """As in muscle or fat. `grain` is a sigma down and across, and `decibels` a standard deviation."""
        self.brighten(10 ** (decibels / 10 * coloured_noise(self.tissue.shape, grain, rng)))

    def brighten(self, factor: Field) -> None:
        self.tissue[:] *= factor
        self.raised[:] *= factor

    def add_point(self, place: Place, decibels: float, *, phase: float = 0) -> None:
        _deposit(self.points, np.array([place]), 10 ** (decibels / 20) * np.exp(1j * phase))

    def add_line(self, centre: Place, length: int, decibels: float, *, degrees: float = 0) -> None:
        """`degrees` is the tilt of the beam that would meet it square on."""
        along = np.array([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
        places = centre + np.outer(np.arange(length) - length // 2, along)
        _deposit(self.lines, places, 10 ** (decibels / 20))


def _deposit(field: Amplitudes, places: Field, amplitude: complex) -> None:
    """Shares each reflector among the four pixels round it. A medium wraps round at its edges."""
    corners = np.floor(places).astype(int)
    for step in np.ndindex(2, 2):
        shares = (1 - np.abs(corners + step - places)).prod(axis=1)
        np.add.at(field, tuple(((corners + step) % field.shape).T), amplitude * shares)


def plain_tissue(shape: tuple[int, ...], rng: np.random.Generator) -> Field:
    """In grey levels: one grey, with now and then a slow swell."""
    darkest, brightest = (5, 90) if rng.random() < 0.3 else (20, 195)  # phantoms have wires in faint tissue
    grey = np.full(shape, rng.uniform(darkest, brightest), np.float32)
    if rng.random() < 0.5:
        swell = Image.fromarray(coloured_noise((6, 4), (0, 0), rng))
        grey += rng.uniform(0, 12) * np.asarray(swell.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))
    return grey


def scanned_tissue(scan: Frame, rng: np.random.Generator) -> Field:
    """A real scan's anatomy, without the finest of its own speckle, which no other probe would see."""
    return gaussian_filter(scan.astype(np.float32), rng.uniform(0.6, 1.2))


def add_random_features(medium: Medium, beam: float, degrees: float, rng: np.random.Generator) -> None:
    """Streaks, layers, cysts, nodules, wires and interfaces, to suit a beam of that width and tilt."""
    shape = medium.tissue.shape

    def count(most: int) -> int:
        return int(rng.integers(round(most * medium.tissue.size / AREA) + 1))

    def anywhere() -> Place:
        return int(rng.integers(shape[0])), int(rng.integers(shape[1]))

    def level(place: Place, above: tuple[float, float]) -> float | None:
        """None where the tissue is too bright for a reflector to stand out."""
        tissue_db = 10 * np.log10(medium.tissue[int(place[0]), int(place[1])])
        lowest, highest = tissue_db + above[0], min(tissue_db + above[1], BRIGHTEST_DB)
        return rng.uniform(lowest, highest) if lowest < highest else None

    if rng.random() < STREAKY_SHARE:
        thickness = rng.uniform(1.3, 3)
        grain = thickness, thickness * rng.uniform(1, 4)
        medium.add_streaks(grain if abs(degrees) < 45 else grain[::-1], rng.uniform(3, 8), rng)
    for _ in range(count(MOST_LAYERS) if rng.random() < LAYERED_SHARE else 0):
        _add_random_wall(medium, anywhere(), degrees, rng)
    for _ in range(count(MOST_DISCS)):
        radius = log_uniform(rng, max(3, 0.7 * beam), 26)
        radii = radius * rng.uniform(0.75, 1.25), radius * rng.uniform(0.75, 1.25)
        decibels = -log_uniform(rng, 6, 32) if rng.random() < 0.8 else rng.uniform(5, 14)
        medium.add_disc(anywhere(), radii, decibels)
    for _ in range(count(MOST_POINTS)):
        if (point_db := level(place := anywhere(), POINT_DB)) is not None:
            medium.add_point(place, point_db)
            if rng.random() < 0.35:  # a neighbour that the beam only just tells from it
                turn, gap = np.radians(degrees + rng.normal(0, 8)), beam * rng.uniform(1.2, 2.2)
                beside = place[0] - round(gap * np.sin(turn)), place[1] + round(gap * np.cos(turn))
                medium.add_point(beside, point_db - rng.uniform(0, 3), phase=rng.uniform(0, 2 * np.pi))
    for _ in range(count(MOST_LINES)):
        if (line_db := level(place := anywhere(), LINE_DB)) is not None:
            length = round(rng.uniform(2.5 * beam + 6, 2.5 * beam + 60))
            medium.add_line(place, length, line_db, degrees=degrees + rng.normal(0, 5))


def _add_random_wall(medium: Medium, place: Place, degrees: float, rng: np.random.Generator) -> None:
    """A wavy layer through `place`, nearly square to the beam. Some have a fainter one close beside them,
    as an artery's wall has its intima."""
    rows, columns = np.indices(medium.tissue.shape, np.float32) - np.array(place, np.float32)[:, None, None]
    turn = np.radians(degrees + rng.normal(0, 9))
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    along = columns * cos - rows * sin
    wavelength = rng.uniform(100, 400)
    wave = rng.uniform(0, 0.035) * wavelength * np.sin(2 * np.pi * (along / wavelength + rng.random()))
    depths = rows * cos + columns * sin - wave
    thickness, decibels = log_uniform(rng, 1.4, 6), rng.uniform(*LAYER_DB)
    if (headroom := BRIGHTEST_DB - 10 * np.log10(medium.tissue[int(place[0]), int(place[1])])) > LAYER_DB[0]:
        decibels = min(decibels, float(headroom))
        medium.add_layer(depths, thickness, decibels)
        if rng.random() < 0.25:
            gap = float(rng.choice([-1, 1])) * (thickness / 2 + rng.uniform(4, 9))
            medium.add_layer(depths + gap, rng.uniform(1.4, 3), decibels * rng.uniform(0.5, 1))
