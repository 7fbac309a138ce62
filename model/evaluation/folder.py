"""Scores an enhancer on a folder of scans, one frame in memory at a time."""

from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.board.metrics import SSIM_WINDOW
from sonoflow.board.tiling import Frame
from sonoflow.model.data.pairs import Pair, find_pairs
from sonoflow.model.data.scans import Scan, tile_of
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.harm import MOST_SCANS
from sonoflow.model.evaluation.scoring import Enhance, Score, Scores
from sonoflow.model.evaluation.tone import TONE_LEFT_OUT, LearnedTone
from sonoflow.model.media.picture import Enhancer
from sonoflow.model.media.problems import BadFile, Skipped

SMALLEST_TO_ALIGN = 64  # a smaller pair has too little anatomy to tell whether it lines up


@dataclass(frozen=True)
class FrameScore(Scores):
    name: str
    misaligned: bool  # a real pair whose sides do not show the same tissue in the same place


@dataclass(frozen=True)
class Evaluation:
    images: int
    input: Score
    output: Score
    reference: str
    unpaired: list[str]  # not scored: a mean over real pairs and made-up ones would describe neither
    frames: list[FrameScore]
    clean_tiles: list[Frame] = field(repr=False)  # from across the folder, on which to measure harm


def evaluate_folder(
    folder: Path, enhancer: Enhancer, skipped: Skipped, *, seed: int = 0, tone: LearnedTone | None = None
) -> Evaluation:
    """Pairs are scored as they are: never registered, resized or set aside for their score.

    A simulated probe keeps a scan's tone, so a change of tone that `tone` knows of is no error there.
    """
    enhance: Enhance = enhancer
    pairs, unpaired = find_pairs(folder, skipped), []
    if enhancer.scale > 1:
        reference = f"high-quality scans, reduced {enhancer.scale}×; the input is their bicubic upsampling"
        pairs = [Pair(pair.name, pair.high, None) for pair in pairs]
    elif any(pair.low for pair in pairs):
        reference = "the folder's own pairs"
        unpaired = [pair.name for pair in pairs if not pair.low]
        pairs = [pair for pair in pairs if pair.low]
    else:
        reference = (
            f"high-quality scans, seen through simulated probes drawn with seed {seed}: not real pairs"
        )
        if tone and tone.is_a_change:
            enhance, reference = tone.left_out_of(enhancer), f"{reference}; {TONE_LEFT_OUT}"

    frames: list[FrameScore] = []
    tiles: dict[int, Frame] = {}  # one for each stretch of the files
    for number, pair in enumerate(tqdm(pairs, "Evaluating", unit="file", leave=False, disable=None)):
        with skipped.if_bad():
            scores = []
            for scan in tqdm(pair.scans(), unit="frame", leave=False, delay=1, disable=None):
                scores.append(_score(pair, scan, enhance, enhancer.scale, seed))
                tiles.setdefault(number * MOST_SCANS // len(pairs), tile_of(scan.high).copy())
            frames += scores
    if not frames:
        raise SonoflowError(f"No scan in {folder} can be scored.")
    mean = Scores.mean(frames)
    return Evaluation(len(frames), mean.input, mean.output, reference, unpaired, frames, list(tiles.values()))


def _score(pair: Pair, scan: Scan, enhance: Enhance, scale: int, seed: int) -> FrameScore:
    height, width = scan.high.shape
    if min(height, width) // scale * scale < SSIM_WINDOW:
        raise BadFile(pair.high, f"is {width}×{height}, too small for SSIM's window of {SSIM_WINDOW} pixels.")
    if scan.low is not None and scan.low.shape != scan.high.shape:
        low_height, low_width = scan.low.shape
        raise BadFile(pair.high, f"is {width}×{height} and its partner {low_width}×{low_height}.")
    trial = Trial.of(scan, scale, seed=seed)
    scores = Scores.of(trial, enhance(trial.input))
    return FrameScore(scores.input, scores.output, scan.name, misaligned=scan.paired and _misaligned(trial))


def _misaligned(trial: Trial) -> bool:
    from sonoflow.model.data.registration import lines_up  # SimpleITK is slow to import

    return min(trial.input.shape) >= SMALLEST_TO_ALIGN and not lines_up(trial.input, trial.reference)
