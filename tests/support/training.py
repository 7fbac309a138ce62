"""Scans and networks small enough to train in a moment."""

from dataclasses import replace

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from sonoflow.model.data.scans import Scan
from sonoflow.model.networks.architecture import Architecture
from sonoflow.model.simulation.probe import Probe
from sonoflow.model.training.recipe import default_recipe

TINY_UNET = Architecture("ssc-unet", (6, 6, 6), gated=True)
TINY_RDC = Architecture("rdc-gan", (6, 3), blocks=2, layers=2)


def smooth_scans(count, *, paired=True, seed=0):
    """Blobs, and on the low side the same with noise."""
    rng, scans = np.random.default_rng(seed), []
    for n in range(count):
        high = (120 + 500 * gaussian_filter(rng.standard_normal((64, 72)), 4)).clip(0, 255)
        low = (high + rng.normal(0, 20, high.shape)).clip(0, 255)
        scans.append(Scan(f"p{n}", f"p{n}", high.astype(np.uint8), low.astype(np.uint8) if paired else None))
    return scans


def degrade(high, rng):
    """The scan as a probe drawn at random would have shown it."""
    return Probe.random(rng).scan(high, rng)


def declare_patients(folder, pattern="**/{patient}_*"):
    (folder / "scans.toml").write_text(f'[patients]\n"{pattern}" = "{{patient}}"\n')


def write_scans(folder, count=4):
    """Each is of a declared patient."""
    folder.mkdir()
    declare_patients(folder, "{patient}.png")
    for scan in smooth_scans(count):
        Image.fromarray(scan.high).save(folder / f"{scan.name}.png")
    return folder


def quick_recipe(architecture, **changes):
    settings = {"steps": 6, "batch": 4, "patch": 32, "discriminator_width": 2} | changes
    return replace(default_recipe(architecture), **settings)
