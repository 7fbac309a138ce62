"""Random draws that the simulations share."""

import numpy as np
from scipy.ndimage import gaussian_filter

from sonoflow.model.simulation.display import Field


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def coloured_noise(shape: tuple[int, ...], grain: tuple[float, float], rng: np.random.Generator) -> Field:
    """With a standard deviation of one. `grain` is a Gaussian's sigma down and across, in pixels."""
    noise = gaussian_filter(rng.standard_normal(shape, np.float32), grain, mode="wrap", axes=(-2, -1))
    return (noise - noise.mean()) / noise.std()
