"""Scores a network on scans and test objects while it trains, and draws what it found."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from sonoflow.board.tiling import Frame
from sonoflow.model.data.demo import demo_scans
from sonoflow.model.data.scans import Scan
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.scoring import Enhance, Scores, score
from sonoflow.model.evaluation.tone import LearnedTone
from sonoflow.model.evaluation.verdict import judge
from sonoflow.model.sampling import spread_over

MOST_SCANS, SIDE, PICTURES = 32, 256, 4
CLEAN_SCANS = 12  # one sheet of the tests for harm
SCENES_SEED = 1  # other beams and speckle than those of the verdict, which has seed 0
# What a run aims for beyond the verdict's limits, each as the output's figure over the input's.
WIRE_WIDTH, PAIR_DIP, CYST_CONTRAST = 0.5, 1.5, 0.95
AIMS_WEIGHT = 0.1  # an aim counts for less than a limit


class Point(NamedTuple):
    step: int
    loss: float
    psnr: float
    ssim: float
    input_psnr: float
    input_ssim: float


def centre(image: Frame) -> Frame:
    height, width = (min(SIDE, side // 8 * 8) for side in image.shape)
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    return image[top : top + height, left : left + width].copy()


def central_trial(scan: Scan, training_set: TrainingSet) -> Trial:
    low = scan.low
    middle = Scan(scan.name, scan.patient, centre(scan.high), None if low is None else centre(low))
    return Trial.of(middle, training_set.scale, probe=training_set.probe)


class Validation:
    """Uses the centres of a few scans, so that it costs little beside the training."""

    def __init__(self, training_set: TrainingSet, *, show_scans: bool = False) -> None:
        """Unless `show_scans`, the picture is of pydicom's examples, so that a work folder can be shared."""
        scans = spread_over(training_set.scored, MOST_SCANS)
        self.trials = [central_trial(scan, training_set) for scan in scans]
        shown = self.trials if show_scans else [central_trial(scan, training_set) for scan in demo_scans()]
        self._shown = shown[:PICTURES]

    def score(self, enhance: Enhance) -> Scores:
        return score(enhance, self.trials)

    def shortfall(self, enhance: Enhance, tone: LearnedTone) -> float:
        """How far a network is from sharp and harmless, as a sum of shares of the limits and the aims."""
        clean = [trial.reference for trial in spread_over(self.trials, CLEAN_SCANS)]
        verdict = judge(enhance, tone=tone, scans=clean, seed=SCENES_SEED, most_draws=1)
        assert verdict.targets is not None
        before, after = verdict.targets.input, verdict.targets.output
        short_of_aims = (
            after.wire_width / before.wire_width / WIRE_WIDTH - 1,
            1 - after.pair_dip / before.pair_dip / PAIR_DIP,
            1 - after.cyst_contrast / before.cyst_contrast / CYST_CONTRAST,
        )
        return verdict.excess + AIMS_WEIGHT * sum(max(share, 0) for share in short_of_aims)

    def draw_samples(self, enhance: Enhance, picture: Path) -> None:
        """A row for each of a few scans: input, output, reference."""
        sheet = Image.new("L", (3 * SIDE, PICTURES * SIDE))
        for row, trial in enumerate(self._shown):
            for column, image in enumerate((trial.baseline, enhance(trial.input), trial.reference)):
                sheet.paste(Image.fromarray(image), (column * SIDE, row * SIDE))
        sheet.crop(sheet.getbbox()).save(picture)


def draw_curves(curve: list[Point], folder: Path, scored_on: str) -> None:
    np.savetxt(
        folder / "curves.csv", curve, "%.6g", delimiter=",", header=",".join(Point._fields), comments=""
    )
    steps, losses, psnrs, ssims, *_ = zip(*curve, strict=True)
    panels = (
        ("Training loss", losses, None),
        (f"PSNR on {scored_on} (dB)", psnrs, curve[-1].input_psnr),
        (f"SSIM on {scored_on}", ssims, curve[-1].input_ssim),
    )
    figure = Figure(figsize=(11, 3))
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.16, wspace=0.25)
    for axes, (title, values, baseline) in zip(figure.subplots(1, 3), panels, strict=True):
        axes.plot(steps, values, marker=".")
        axes.set(title=title, xlabel="step")
        if baseline is not None:
            axes.axhline(baseline, color="grey", linestyle="--", label="the input")
            axes.legend()
    figure.savefig(folder / "curves.png")
