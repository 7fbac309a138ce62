"""Decides how to learn from what a user has: pairs, lined up or not, or either side alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.tiling import Frame
from sonoflow.model.console import tell
from sonoflow.model.data.dataset import load_split
from sonoflow.model.data.scans import Data, FrameStore, Scan, Unpaired
from sonoflow.model.data.screening import check_quality, without_blanks
from sonoflow.model.data.smoothed_frames import at_any_size, smoothed_frames
from sonoflow.model.data.split import NO_RUNS, SplitHistory
from sonoflow.model.media.problems import Skipped
from sonoflow.model.networks.checkpoint import Description
from sonoflow.model.networks.tone_curve import LEAST_CONTRAST, ToneCurve
from sonoflow.model.sampling import spread_over
from sonoflow.model.simulation.handheld import (
    Handheld,
    HandheldFit,
    Likeness,
    NoWindows,
    fit_handheld,
    sample_tissue,
)
from sonoflow.model.simulation.probe import Probe
from sonoflow.model.simulation.probe_fitting import ProbeFit, fit_probe
from sonoflow.model.simulation.tissue import tissue_alone

SMALLEST = 16  # SSIM needs 11 pixels, and the U-Nets a multiple of 8
ENOUGH_CLEAN_SCANS = 20  # a network would learn fewer by heart, and they would not show a cart's tone
POOR_FIT = 0.15
FEWEST_WINDOWS = 100  # on each side, for a tone curve
FRAMES_FOR_A_PROBE, FRAMES_FOR_A_TONE, MOST_SMOOTHED = 40, 300, 500


class PoorFit(SonoflowError):
    """The simulated scanner is unlike the user's, so its pairs would teach the wrong thing."""


@dataclass(frozen=True)
class TrainingSet:
    """What one network learns from and is scored on. Scans with no partner are given one by a probe."""

    training: list[Scan]
    validation: list[Scan]  # empty where no patient is held out
    scale: int = 1
    fit: ProbeFit | HandheldFit | None = None  # of the user's own scanner. Without one, probes are random
    smoothed: bool = False  # whether the clean scans that are scored were made from the user's own frames
    held_out_frames: Sequence[Unpaired] = ()  # the handheld's, where it is to look like a cart
    sides: SplitHistory = NO_RUNS  # for the checkpoint to remember

    def __post_init__(self) -> None:
        if not self.scored:
            raise SonoflowError(
                f"None of the scans can be scored: each is blank, or smaller than {SMALLEST}×"
                f"{SMALLEST} pixels. Remove those files."
            )

    @property
    def probe(self) -> Probe | Handheld | None:
        return self.fit.scanner if self.fit else None

    @property
    def tone_curve(self) -> ToneCurve | None:
        return self.probe.tone if isinstance(self.probe, Handheld) else None

    @property
    def holds_out(self) -> bool:
        """If not, scores are of training scans. They show a run's progress, and prove no benefit."""
        return bool(_scorable(self.validation))

    @property
    def scored_on(self) -> str:
        return "held-out patients" if self.holds_out else "training scans"

    @property
    def scored(self) -> list[Scan]:
        """The real pairs if there are any, as a mean over real and simulated ones would describe neither."""
        usable = _scorable(self.validation) or _scorable(self.training)
        return [scan for scan in usable if scan.paired and self.scale == 1] or usable

    @property
    def way(self) -> str:
        """How the training pairs come about, to follow "Learning from"."""
        if self.scale > 1:
            return f"high-quality scans, reduced {self.scale}×"
        if self.tone_curve:
            return "your own pairs, which do not line up: the cart's scans, through a fitted handheld"
        probes = "a probe fitted to your frames" if self.fit else "random probes"
        paired = sum(scan.paired for scan in self.training)
        ways = ["your own pairs"] * (paired > 0) + [f"pairs simulated with {probes}"] * (
            paired < len(self.training)
        )
        return ", and ".join(ways)

    @property
    def reference(self) -> str:
        """What the scores rest on, to follow "Scored on"."""
        whose = "held-out patients'" if self.holds_out else "the training set's own"
        if self.scale > 1:
            return f"{whose} scans, reduced {self.scale}×; the input is their bicubic upsampling"
        if self.scored[0].paired:
            return f"{whose} real pairs"
        source = "smoothed frames" if self.smoothed else "high-quality scans"
        probes = f"the fitted {'handheld' if self.tone_curve else 'probe'}" if self.fit else "random probes"
        return f"simulated pairs, not real ones: {whose} {source}, seen through {probes}"

    def likeness(self, enhance: Callable[[Frame], Frame]) -> tuple[Likeness, Likeness] | None:
        """How far the held-out real frames are from the held-out cart's scans, before and after `enhance`."""
        if not (self.holds_out and self.held_out_frames):
            return None
        lows = [frame.low for frame in spread_over(self.held_out_frames, FRAMES_FOR_A_PROBE)]
        try:
            before = sample_tissue(lows)
            cart = sample_tissue([scan.high for scan in spread_over(self.scored, FRAMES_FOR_A_PROBE)])
        except NoWindows:  # which must not cost the user a finished run
            return None
        after = sample_tissue(lows, partial(at_any_size, enhance))
        return Likeness.of(before, cart), Likeness.of(after, cart)


def load_training_set(
    folders: Iterable[Path], *, scale: int, skipped: Skipped | None = None, parent: Description | None = None
) -> TrainingSet:
    """Loads, splits and screens the scans, and tells the user which way it takes. It is deterministic.

    Patients keep the sides that they had in the runs of `parent`, the checkpoint that training starts from.
    """
    earlier = SplitHistory.of_history(parent.history if parent else ())
    training, held_out = load_split(folders, align=scale == 1, skipped=skipped, earlier=earlier)
    if held_out and parent and not all(run.sides for run in parent.history):
        tell(
            "The checkpoint does not record whom it was trained on. If it has seen these patients, their "
            "score is too high."
        )
    sides = SplitHistory(training.marks, held_out.marks)
    return replace(training_set_of(training, held_out, scale=scale), sides=sides)


def training_set_of(training: Data, held_out: Data, *, scale: int) -> TrainingSet:
    frames = [*training.unpaired, *held_out.unpaired]
    if scale == 1:
        check_quality([*training.scans, *held_out.scans])
    scans, validation = without_blanks(training.scans), without_blanks(held_out.scans)
    if scale == 1 and len(frames) > sum(scan.paired for scan in (*scans, *validation)):
        two_sides = training.unregistered and sum(scan.declared for scan in scans) >= ENOUGH_CLEAN_SCANS
        way = _towards_the_cart if two_sides else _through_a_fitted_probe
        training_set = way(scans, validation, training.unpaired, held_out.unpaired)
    else:
        if frames and not training.scans:
            raise UsageError(
                "Low-quality frames with no partners are of no use here, and there is nothing else to train "
                "on. Add high-quality scans."
            )
        if frames and scale == 1:
            tell(
                f"Leaving out {len(frames)} low-quality frames with no partner, as there are more real pairs."
            )
        if not scans:
            raise SonoflowError(
                "The scans are blank: each is black or all of one grey, with nothing to learn."
            )
        training_set = TrainingSet(scans, validation, scale)
    if held_out and not training_set.holds_out:
        tell("There will be no held-out score, since the held-out patients have no scan that can be scored.")
    tell(f"Learning from {training_set.way}.")
    return training_set


def _towards_the_cart(
    scans: list[Scan], validation: list[Scan], frames: list[Unpaired], held_out_frames: list[Unpaired]
) -> TrainingSet:
    """Scans outside a high_quality folder may be another scanner's, so they say nothing of the tone."""
    fit = fit_handheld(
        [frame.low for frame in spread_over(frames or held_out_frames, FRAMES_FOR_A_TONE)],
        [scan.high for scan in spread_over([scan for scan in scans if scan.declared], FRAMES_FOR_A_TONE)],
    )
    tell(f"Fitted a degradation from the high-quality scans to the low-quality ones: {fit}.")
    if cause := _flaw_of(fit):
        raise PoorFit(
            f"The two sides cannot teach the cart's look. {cause} To learn from one side alone, give only "
            "its folder as --data."
        )
    return TrainingSet(_tissue_of(scans), _tissue_of(validation), 1, fit, held_out_frames=held_out_frames)


def _flaw_of(fit: HandheldFit) -> str:
    if min(len(fit.real), len(fit.cart)) < FEWEST_WINDOWS:
        side = "low" if len(fit.real) < len(fit.cart) else "high"
        return f"The {side}-quality side shows too little tissue that is clear of margins and lettering."
    if fit.scanner.tone.least_contrast < LEAST_CONTRAST:
        return (
            "The tone curve between them would black out or saturate tissue. They may show different organs, "
            "or one may have been saved at a very different gain."
        )
    if fit.misfit > POOR_FIT:
        return (
            f"No blur and noise turn one's speckle texture into the other's: the fit is {fit.misfit:.0%} "
            f"off, and may be {POOR_FIT:.0%}. They may differ in pixel size, or their folders may be swapped."
        )
    return ""


def _tissue_of(scans: list[Scan]) -> list[Scan]:
    """A simulated handheld would blur a cart's lettering, and the network would learn that as anatomy."""
    store = FrameStore()
    return [
        scan if scan.paired else replace(scan, high=store.put(tissue_alone(scan.high)))
        for scan in tqdm(scans, "Cropping to the tissue", leave=False, disable=None)
    ]


def _through_a_fitted_probe(
    scans: list[Scan], validation: list[Scan], frames: list[Unpaired], held_out_frames: list[Unpaired]
) -> TrainingSet:
    has_real_scans = bool(_scorable(validation if validation or held_out_frames else scans))
    few_scans = len(scans) < ENOUGH_CLEAN_SCANS
    fit = fit_probe(
        [frame.low for frame in spread_over(frames or held_out_frames, FRAMES_FOR_A_PROBE)],
        [] if few_scans else [scan.high for scan in spread_over(scans, FRAMES_FOR_A_PROBE)],
    )
    tell(f"Fitted a probe to the low-quality frames that have no partners: {fit}.")
    if fit.misfit > POOR_FIT:
        raise PoorFit(
            f"No simulated probe gives these frames' speckle texture: the fit is {fit.misfit:.0%} off, and "
            f"may be {POOR_FIT:.0%}. Their scanner may have filtered or enlarged them, or they may come from "
            "several probes. Export one probe's frames with its speckle filter off, or use the shipped "
            "weights as they are."
        )
    if few_scans:
        tell(
            f"With {len(scans)} high-quality scans, your own frames, smoothed, serve as clean ones. "
            f"{ENOUGH_CLEAN_SCANS} or more scans from any good scanner in --data would gain more."
        )
        scans = scans + smoothed_frames(spread_over(frames, MOST_SMOOTHED), fit.scanner)
    if not has_real_scans:
        validation = smoothed_frames(spread_over(held_out_frames, MOST_SMOOTHED), fit.scanner)
    return TrainingSet(scans, validation, 1, fit, not has_real_scans)


def _scorable(scans: list[Scan]) -> list[Scan]:
    return [scan for scan in scans if min(scan.shape) >= SMALLEST]
