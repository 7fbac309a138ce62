"""Scores a network on held-out scans while it trains, and draws what it found."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from sonoflow.board.metrics import psnr, ssim
from sonoflow.board.tiling import Frame
from sonoflow.model.degradation import degrade
from sonoflow.model.patches import reduced_pair
from sonoflow.model.scans import Scan

MOST_SCANS, SIDE, PICTURES = 32, 256, 4
SMALLEST = 16  # SSIM needs 11 pixels, and the U-Nets a multiple of 8


class Point(NamedTuple):
    step: int
    loss: float
    psnr: float
    ssim: float


def centre(image: Frame) -> Frame:
    height, width = (min(SIDE, side // 8 * 8) for side in image.shape)
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


class Validation:
    """Uses the centres of a few scans, so that it costs little beside the training."""

    def __init__(self, scans: list[Scan], *, scale: int) -> None:
        rng = np.random.default_rng(0)
        scans = [scan for scan in scans if min(scan.high.shape) >= SMALLEST]
        chosen = [scans[index] for index in rng.permutation(len(scans))[:MOST_SCANS]]
        centres = [
            Scan(s.name, s.patient, centre(s.high), s.low if s.low is None else centre(s.low)) for s in chosen
        ]
        pairs = [
            reduced_pair(s.high, scale)
            if scale > 1
            else (degrade(s.high, rng) if s.low is None else s.low, s.high)
            for s in centres
        ]
        self._inputs, self._targets = [low for low, _ in pairs], [high for _, high in pairs]
        self._untreated = [
            np.asarray(Image.fromarray(low).resize(high.shape[::-1], Image.Resampling.BICUBIC))
            for low, high in pairs
        ]

    def _score(self, images: list[Frame]) -> tuple[float, float]:
        scores = [(psnr(*pair), ssim(*pair)) for pair in zip(images, self._targets, strict=True)]
        mean_psnr, mean_ssim = np.mean(scores, axis=0) if scores else (np.nan, np.nan)
        return float(mean_psnr), float(mean_ssim)

    def run(self, enhance: Callable[[Frame], Frame], picture: Path) -> tuple[float, float]:
        """The mean PSNR and SSIM. The picture has a row for each of a few scans: input, output, target."""
        outputs = [enhance(low) for low in self._inputs]
        sheet = Image.new("L", (3 * SIDE, PICTURES * SIDE))
        for column, images in enumerate((self._untreated, outputs, self._targets)):
            for row, image in enumerate(images[:PICTURES]):
                sheet.paste(Image.fromarray(image), (column * SIDE, row * SIDE))
        sheet.crop(sheet.getbbox()).save(picture)
        return self._score(outputs)

    def draw(self, curve: list[Point], folder: Path) -> None:
        np.savetxt(
            folder / "curves.csv", curve, "%.6g", delimiter=",", header=",".join(Point._fields), comments=""
        )
        steps, *series = zip(*curve, strict=True)
        titles = ("Training loss", "Validation PSNR (dB)", "Validation SSIM")
        figure = Figure(figsize=(11, 3))
        figure.subplots_adjust(left=0.06, right=0.98, bottom=0.16, wspace=0.25)
        baselines = (None, *self._score(self._untreated))
        for axes, values, title, baseline in zip(
            figure.subplots(1, 3), series, titles, baselines, strict=True
        ):
            axes.plot(steps, values, marker=".")
            axes.set(title=title, xlabel="step")
            if baseline is not None:
                axes.axhline(baseline, color="grey", linestyle="--", label="the input")
                axes.legend()
        figure.savefig(folder / "curves.png")
