"""Random cyst, point-target and fetus-like media, and where their targets lie."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from sonoflow.model.simulation.phantoms.imaging import SIZE, Medium

ANECHOIC_DB = -100.0
RING = (1.2, 1.44)  # in radii: the tissue that a cyst is compared with, as large as its core
CORE = 0.8
ROWS, COLUMNS = np.mgrid[:SIZE, :SIZE]


@dataclass(frozen=True)
class Point:
    row: int
    column: int


@dataclass(frozen=True)
class Cyst:
    row: int
    column: int
    radius: int

    def distance(self) -> NDArray[np.float64]:
        """Of every pixel from the centre, in radii."""
        return np.hypot(ROWS - self.row, COLUMNS - self.column) / self.radius


@dataclass(frozen=True)
class Scene:
    medium: Medium
    cysts: tuple[Cyst, ...] = ()
    points: tuple[Point, ...] = ()


def amplitude(decibels: NDArray[np.float64]) -> NDArray[np.float64]:
    return 10 ** (decibels / 20)


def cells(count: int) -> Iterator[tuple[int, int]]:
    """The centres of a count×count grid. One target to a cell keeps their measurements apart."""
    for row, column in np.ndindex(count, count):
        yield round((row + 0.5) * SIZE / count), round((column + 0.5) * SIZE / count)


def near(centre: tuple[int, int], reach: int, rng: np.random.Generator) -> list[int]:
    return (centre + rng.integers(-reach, reach, 2, endpoint=True)).tolist()


def reflectors(points: list[Point], rng: np.random.Generator) -> NDArray[np.float64]:
    strengths = np.zeros((SIZE, SIZE))
    for point in points:
        strengths[point.row, point.column] = amplitude(rng.uniform(-6, 2, ()))  # never clipped at white
    return strengths


def cyst_scene(rng: np.random.Generator) -> Scene:
    """Six cysts, half of them free of echoes, a bright nodule and two points in uniform tissue."""
    tissue = np.full((SIZE, SIZE), rng.uniform(-38, -28))
    centres = [(row, column) for row, column in rng.permutation(list(cells(3)))]
    discs = []
    for centre, contrast in zip(centres, [*[ANECHOIC_DB] * 3, *rng.uniform(-18, -6, 3), 10], strict=False):
        radius = int(rng.integers(6, 25))
        row, column = near(centre, SIZE // 6 - round(RING[1] * radius), rng)
        discs.append(Cyst(row, column, radius))
        tissue[discs[-1].distance() <= 1] += contrast
    points = [Point(*near(centre, 16, rng)) for centre in centres[len(discs) :]]
    # The points are not targets: in tissue this bright, a width would be that of the speckle beside them.
    return Scene(Medium(amplitude(tissue), reflectors(points, rng)), cysts=tuple(discs[:-1]))


def point_scene(rng: np.random.Generator) -> Scene:
    """Sixteen wires in faint tissue."""
    tissue = np.full((SIZE, SIZE), rng.uniform(-56, -36))
    points = [Point(*near(centre, 12, rng)) for centre in cells(4)]
    return Scene(Medium(amplitude(tissue), reflectors(points, rng)), points=tuple(points))


def fetus_scene(rng: np.random.Generator) -> Scene:
    """A profile in its sac, drawn with ellipses, at a random size and tilt."""
    tilt, size = rng.uniform(-0.6, 0.6), rng.uniform(0.42, 0.6) * SIZE
    row, column = near((SIZE // 2, SIZE // 2), 16, rng)
    place = (rng.choice([-1, 1]) * (COLUMNS - column) + 1j * (ROWS - row)) * np.exp(1j * tilt) / size
    tissue = np.zeros((SIZE, SIZE))

    def draw(centre: complex, length: float, width: float, decibels: float, turn: float = 0) -> None:
        offset = (place - centre) * np.exp(-1j * turn)
        tissue[np.hypot(offset.real / length, offset.imag / width) <= 1] = decibels + rng.uniform(-2, 2)

    draw(0, 1.0, 0.62, -26)  # amniotic fluid
    draw(-0.62j, 0.7, 0.2, 3)  # placenta
    draw(0.22 + 0.22j, 0.52, 0.27, 0)  # trunk
    draw(0.08 + 0.17j, 0.08, 0.07, -16)  # heart
    draw(0.36 + 0.2j, 0.1, 0.06, ANECHOIC_DB)  # stomach
    draw(-0.48 + 0.1j, 0.34, 0.29, 14)  # skull
    draw(-0.48 + 0.1j, 0.31, 0.26, -5)  # brain
    draw(-0.52 + 0.08j, 0.14, 0.05, -18)  # ventricle
    for limb in (0.0 - 0.12j, 0.58 - 0.1j):
        turn = rng.uniform(-1.4, -0.4)
        draw(limb, 0.22, 0.065, 0, turn)
        draw(limb, 0.15, 0.016, 15, turn)
    for along in np.linspace(-0.1, 0.58, 11):
        draw(along + (0.41 - 0.6 * (along - 0.22) ** 2) * 1j, 0.02, 0.024, 15)  # a vertebra
    texture = gaussian_filter(rng.standard_normal((SIZE, SIZE)), (3, 8))
    tissue += rng.uniform(-38, -30) + 2.5 * texture / texture.std()
    return Scene(Medium(amplitude(tissue), np.zeros((SIZE, SIZE))))
