"""The one loop that scores an enhancer against references: in `evaluate`, a build, training and a study."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from sonoflow.board.metrics import SSIM_WINDOW, psnr, ssim
from sonoflow.board.tiling import Frame, pad
from sonoflow.model.data.trials import Trial

Enhance = Callable[[Frame], Frame]

EQUAL_DB = 100.0  # stands for the infinite PSNR of equal images, which neither a mean nor JSON can take


def finite_psnr(image: Frame, reference: Frame) -> float:
    return min(psnr(image, reference), EQUAL_DB)


@dataclass(frozen=True)
class Score:
    psnr: float
    ssim: float

    @classmethod
    def of(cls, image: Frame, reference: Frame) -> "Score":
        """A frame smaller than SSIM's window is mirrored to fill it."""
        height, width = (max(side, SSIM_WINDOW) for side in image.shape[:2])
        similarity = ssim(pad(image, height, width), pad(reference, height, width))
        return cls(finite_psnr(image, reference), similarity)

    @classmethod
    def mean(cls, scores: Sequence["Score"]) -> "Score":
        return cls(fmean(score.psnr for score in scores), fmean(score.ssim for score in scores))


@dataclass(frozen=True)
class Scores:
    """How near to the reference the input was, and how near the output is."""

    input: Score
    output: Score

    @staticmethod
    def of(trial: Trial, output: Frame) -> "Scores":
        return Scores(Score.of(trial.baseline, trial.reference), Score.of(output, trial.reference))

    @property
    def gain_db(self) -> float:
        return self.output.psnr - self.input.psnr

    @staticmethod
    def mean(scores: Sequence["Scores"]) -> "Scores":
        before, after = [each.input for each in scores], [each.output for each in scores]
        return Scores(Score.mean(before), Score.mean(after))


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    image: Frame  # what the enhancer gave
    scores: Scores


def outcomes(enhance: Enhance, trials: Iterable[Trial]) -> Iterator[Outcome]:
    """One at a time, so that many trials take no more memory than one."""
    for trial in trials:
        image = enhance(trial.input)
        yield Outcome(trial, image, Scores.of(trial, image))


def score(enhance: Enhance, trials: Iterable[Trial]) -> Scores:
    """The means over the trials."""
    return Scores.mean([outcome.scores for outcome in outcomes(enhance, trials)])
