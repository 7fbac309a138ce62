"""Phantoms at the SSC U-Net paper's low and high settings, and the folder that holds them."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.tiling import Frame
from sonoflow.model.media.notes import NAME
from sonoflow.model.simulation.phantoms.imaging import DYNAMIC_RANGE_DB, PIXEL_MM, Scanner, b_mode
from sonoflow.model.simulation.phantoms.scenes import Cyst, Point, cyst_scene, fetus_scene, point_scene

FORMAT = 1
TRUTH = "truth.json"
SIDES = ("low_quality", "high_quality")

AVERAGED = Scanner(8, 64, averaged=20)
# Each is a name, a scene, the low setting and the high one. One in five is a fetus, as in the paper.
KINDS = (
    ("cysts", cyst_scene, Scanner(5, 64), AVERAGED),
    ("points", point_scene, Scanner(3.5, 64), AVERAGED),
    ("fetus", fetus_scene, Scanner(5, 64), Scanner(8, 128)),
    ("cysts", cyst_scene, Scanner(3.5, 64), AVERAGED),
    ("points", point_scene, Scanner(5, 64), AVERAGED),
)


@dataclass(frozen=True)
class Phantom:
    name: str
    low: Frame
    high: Frame
    cysts: tuple[Cyst, ...]
    points: tuple[Point, ...]


def simulate(index: int, *, seed: int) -> Phantom:
    kind, draw, low, high = KINDS[index % len(KINDS)]
    rng = np.random.default_rng([seed, index])
    scene = draw(rng)
    images = b_mode(low, scene.medium, rng), b_mode(high, scene.medium, rng)
    return Phantom(f"{kind}-{seed}-{index:04}", *images, scene.cysts, scene.points)


def save_phantoms(phantoms: Iterable[Phantom], folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use. Phantoms need a new or empty folder.")
    for side in SIDES:
        (folder / side).mkdir(parents=True)
    targets = {}
    for phantom in phantoms:
        for side, image in zip(SIDES, (phantom.low, phantom.high), strict=True):
            Image.fromarray(image).save(folder / side / f"{phantom.name}.png")
        targets[phantom.name] = {"cysts": phantom.cysts, "points": phantom.points}
    (folder / NAME).write_text('[patients]  # no two phantoms are alike\n"*/{patient}.png" = "{patient}"\n')
    truth = {"format": FORMAT, "pixel_mm": PIXEL_MM, "dynamic_range_db": DYNAMIC_RANGE_DB, "targets": targets}
    (folder / TRUTH).write_text(json.dumps(truth, default=asdict, indent=1))


def load_phantoms(folder: Path) -> list[Phantom]:
    def load(name: str, cysts: list[dict[str, int]], points: list[dict[str, int]]) -> Phantom:
        low, high = (np.array(Image.open(folder / side / f"{name}.png").convert("L")) for side in SIDES)
        return Phantom(name, low, high, tuple(Cyst(**c) for c in cysts), tuple(Point(**p) for p in points))

    try:
        truth = json.loads((folder / TRUTH).read_bytes())
        if truth["format"] > FORMAT:
            raise SonoflowError(f"{folder} holds phantoms of format {truth['format']}. Upgrade sonoflow.")
        return [load(name, **targets) for name, targets in truth["targets"].items()]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SonoflowError(f"{folder} is not as `sonoflow phantoms` writes it: {error}") from error
