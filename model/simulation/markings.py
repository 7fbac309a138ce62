"""What scanners draw over a scan: lettering, calipers, Doppler boxes and flow, and a flat surround.

Training draws these on both sides of a pair, so that a network learns to leave them as they are.
"""

import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sonoflow.board.tiling import Frame
from sonoflow.model.simulation.chance import coloured_noise, log_uniform
from sonoflow.model.simulation.display import Field, to_frame

# These come with matplotlib, so they are the same on every machine.
FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSansMono",
    "DejaVuSansMono-Bold",
    "DejaVuSerif",
    "STIXGeneral",
    "cmss10",
)
LETTERS = list(4 * string.digits + string.ascii_letters + 4 * ".  " + "+-:/%x")

Pen = ImageDraw.ImageDraw


@dataclass(frozen=True)
class Marking:
    cover: Field  # from 0, where the scan shows, to 1
    grey: float | Field

    def over(self, frame: Frame) -> Frame:
        return to_frame(
            np.asarray(frame + self.cover * (np.asarray(self.grey, np.float32) - frame), np.float32)
        )


@cache
def font(name: str, size: int) -> ImageFont.FreeTypeFont:
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def drawn(shape: tuple[int, ...], draw: Callable[[Pen], object]) -> Field:
    """The cover of whatever `draw` puts on an empty sheet in white."""
    sheet = Image.new("L", (shape[1], shape[0]))
    draw(ImageDraw.Draw(sheet))
    return np.asarray(sheet, np.float32) / 255


def _text(pen: Pen, x: int, y: int, rng: np.random.Generator) -> None:
    pen.fontmode = "L" if rng.random() < 0.6 else "1"
    lines = ["".join(rng.choice(LETTERS, rng.integers(2, 12))) for _ in range(rng.integers(1, 4))]
    typeface = font(FONTS[rng.integers(len(FONTS))], round(log_uniform(rng, 9, 26)))
    pen.text((x, y), "\n".join(lines), fill=255, font=typeface, anchor="mm")


def _line(pen: Pen, x: int, y: int, rng: np.random.Generator) -> None:
    angle = rng.integers(2) * np.pi / 2 if rng.random() < 0.7 else rng.uniform(0, np.pi)
    dash, period = (400, 400) if rng.random() < 0.7 else (rng.integers(0, 4), rng.integers(5, 12))
    width = int(rng.choice([1, 1, 1, 2, 3]))
    for start in range(-200, 200, period):
        ends = [(round(x + t * np.cos(angle)), round(y + t * np.sin(angle))) for t in (start, start + dash)]
        pen.line(ends, fill=255, width=width)


def _box(pen: Pen, x: int, y: int, rng: np.random.Generator) -> None:
    across, down = rng.integers(8, 60, 2)
    pen.rectangle((x - across, y - down, x + across, y + down), outline=255, width=int(rng.integers(1, 3)))


def _caliper(pen: Pen, x: int, y: int, rng: np.random.Generator) -> None:
    arm, width = int(rng.integers(3, 9)), int(rng.integers(1, 3))
    for right, down in ((arm, 0), (0, arm)) if rng.random() < 0.5 else ((arm, arm), (arm, -arm)):
        pen.line((x - right, y - down, x + right, y + down), fill=255, width=width)


def _flow(pen: Pen, x: int, y: int, rng: np.random.Generator) -> None:
    across, down = (log_uniform(rng, 2, 30) for _ in range(2))
    shape = pen.ellipse if rng.random() < 0.5 else pen.rectangle
    shape((x - across, y - down, x + across, y + down), fill=255)


def _vessels(pen: Pen, x: int, y: int, rng: np.random.Generator) -> None:
    """Flow in a tree of small vessels."""
    for _ in range(rng.integers(4, 16)):
        path = (
            np.array([x, y])
            + rng.normal(0, 16, 2)
            + rng.normal(0, 3.5, (rng.integers(2, 6), 2)).cumsum(axis=0)
        )
        pen.line(path.ravel().tolist(), fill=255, width=int(rng.integers(2, 7)), joint="curve")


def _shading(shape: tuple[int, ...], y: int, rng: np.random.Generator) -> Field:
    """A grey scale's ramp, or the mottle of an icon or of flow that has lost its colour."""
    if rng.random() < 0.4:
        return (rng.uniform(60, 220) + rng.uniform(-2, 2) * (np.indices(shape)[0] - y)).clip(0, 255)
    return (rng.uniform(110, 230) + rng.uniform(5, 25) * coloured_noise(shape, (2, 2), rng)).clip(0, 255)


def annotation(shape: tuple[int, ...], rng: np.random.Generator) -> Marking:
    kinds = (_text, _text, _text, _line, _line, _line, _box, _caliper, _flow, _flow, _vessels)
    kind, (y, x) = kinds[rng.integers(len(kinds))], rng.integers(shape)
    cover = drawn(shape, lambda pen: kind(pen, int(x), int(y), rng))
    if kind in (_flow, _vessels) and rng.random() < 0.7:
        return Marking(cover, _shading(shape, int(y), rng))
    return Marking(
        cover, round(min(255, rng.uniform(190, 280)) if rng.random() < 0.75 else rng.uniform(0, 255))
    )


def surround(shape: tuple[int, ...], rng: np.random.Generator) -> Marking:
    """All beyond the straight or curved edge of a sector, or now and then the whole image."""
    rows, columns = np.indices(shape) - rng.uniform(0, shape)[:, None, None]
    angle = rng.integers(4) * np.pi / 2 if rng.random() < 0.4 else rng.uniform(0, 2 * np.pi)
    curvature = rng.normal(0, 0.003) if rng.random() < 0.3 else 0
    beyond = rows * np.cos(angle) + columns * np.sin(angle) + curvature * (rows**2 + columns**2) > 0
    if rng.random() < 0.2:
        return Marking(np.ones(shape, np.float32), round(np.clip(rng.uniform(-20, 320), 0, 255)))
    return Marking(beyond.astype(np.float32), 0 if rng.random() < 0.7 else round(log_uniform(rng, 4, 255)))
