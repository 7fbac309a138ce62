"""Images a medium through point-spread functions that PyMUST simulates and beamforms.

Tracing every scatterer to every element is far too slow for a training set. An aperture that slides
along the array sees the same echo at every lateral position, so one point at each of a few depths
describes the scanner, and an image is a sum of convolutions.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pymust
from numpy.typing import NDArray
from scipy.signal import fftconvolve

from sonoflow.board.tiling import Frame

SIZE = 256
PIXEL_MM = 0.125
TOP_MM = 8.0
DYNAMIC_RANGE_DB = 60.0
F_NUMBER = 1.5
SAMPLED_ROWS = np.linspace(0, SIZE - 1, 5)
REACH = (16, 64)  # of a point's echo, side lobes included: rows, columns


@dataclass(frozen=True)
class Scanner:
    megahertz: float
    elements: int
    averaged: int = 1  # images, each of fresh scatterers


@dataclass(frozen=True)
class Medium:
    """For each pixel, in units of the echo amplitude that shows as white."""

    tissue: NDArray[np.float64]  # the RMS echo of its diffuse scatterers
    points: NDArray[np.float64]  # the strength of a lone reflector


def plane_wave_image(
    scanner: Scanner, reflectors: NDArray[np.float64], rows: NDArray[np.float64], columns: NDArray[np.float64]
) -> NDArray[np.complex64]:
    """PyMUST's own I/Q image of (row, column, strength) reflectors. Column 0 is the aperture's axis."""
    probe = pymust.getparam("L11-5v")
    probe.fc, probe.Nelements, probe.fnumber = scanner.megahertz * 1e6, scanner.elements, F_NUMBER
    probe.fs = 8 * probe.fc
    delays = np.zeros((1, scanner.elements))
    pixel, top = PIXEL_MM / 1000, TOP_MM / 1000
    row, column, strength = reflectors.T
    echoes, _ = pymust.simus(column * pixel, top + row * pixel, strength, delays, probe)
    signals = pymust.rf2iq(echoes, probe)
    x, z = np.meshgrid(columns * pixel, top + rows * pixel)
    image = pymust.dasmtx(signals, x, z, delays, probe) @ signals.ravel(order="F")
    return image.reshape(x.shape, order="F").astype(np.complex64)


@cache
def point_spread(scanner: Scanner, row: float) -> NDArray[np.complex64]:
    rows, columns = (np.arange(-reach, reach + 1.0) for reach in REACH)
    spread = plane_wave_image(scanner, np.array([[row, 0, 1.0]]), row + rows, columns)
    # One phase lets neighbouring depths blend. Unit energy is time-gain compensation: tissue is equally
    # bright at every depth, and a wider beam dims a point against it.
    spread /= spread[REACH]
    return spread / np.linalg.norm(spread)


def echo(scanner: Scanner, scatterers: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """The I/Q image. `scatterers` extends REACH beyond it on every side."""
    rows = np.arange(len(scatterers)) - REACH[0]
    image = np.zeros((len(rows) + 2 * REACH[0], SIZE), np.complex64)
    for row, one_hot in zip(SAMPLED_ROWS, np.eye(len(SAMPLED_ROWS)), strict=True):
        share = np.interp(rows, SAMPLED_ROWS, one_hot).astype(np.float32)
        first, last = np.flatnonzero(share)[[0, -1]]
        part = fftconvolve((share[:, None] * scatterers)[first : last + 1], point_spread(scanner, row))
        image[first : first + len(part)] += part[:, 2 * REACH[1] : -2 * REACH[1]]
    return image[2 * REACH[0] : -2 * REACH[0]]


def b_mode(scanner: Scanner, medium: Medium, rng: np.random.Generator) -> Frame:
    margin = [(reach, reach) for reach in REACH]
    tissue, points = np.pad(medium.tissue, margin, mode="edge"), np.pad(medium.points, margin)

    def envelope() -> NDArray[np.float32]:
        # Many scatterers at random places in a pixel sum to one circular Gaussian.
        real, imaginary = rng.standard_normal((2, *tissue.shape)) / np.sqrt(2)
        return np.abs(echo(scanner, (tissue * (real + 1j * imaginary) + points).astype(np.complex64)))

    decibels = 20 * np.log10(np.mean([envelope() for _ in range(scanner.averaged)], axis=0))
    return np.round(255 * (1 + decibels / DYNAMIC_RANGE_DB)).clip(0, 255).astype(np.uint8)
