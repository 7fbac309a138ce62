"""The change of tone that a user's own scans taught a model, which it may make without doing harm."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter
from scipy.ndimage import uniform_filter

from sonoflow.board.tiling import Frame
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.networks.checkpoint import Description
from sonoflow.model.networks.tone_curve import ToneCurve
from sonoflow.model.simulation.display import to_frame

Tone = tuple[int, ...]  # what evenly spaced greys become, from black to white

KNOTS = 18  # one for every 15 grey levels
BLOCK = 8  # pixels, over which speckle is averaged so that smoothing it does not count as tone
EXPORT_KEY = "sonoflow.background"  # in a QONNX export's metadata. Stored exports fix this name
TONE_LEFT_OUT = "the model's change of tone is not counted"


@dataclass(frozen=True)
class LearnedTone:
    """All that a verdict knows of a model beside its function. It travels with the export."""

    of_pairs: Annotated[Tone | None, Field(alias="tone")] = None  # that line up, as `tone_of` gives it
    curve: ToneCurve | None = None  # that a cart's look put before the network

    @classmethod
    def of(cls, description: Description) -> "LearnedTone":
        tones = [tuple(run.tone) for run in description.history if run.tone and not run.discarded]
        return cls(tones[-1] if tones else None, description.architecture.tone)

    @property
    def is_a_change(self) -> bool:
        return bool(self.of_pairs or self.curve)

    def behind_the_curve(self, enhance: Enhance) -> Enhance:
        """What the model does after its tone curve, if it has one, to an image in the cart's greys."""
        return self.curve.left_out_of(enhance) if self.curve else enhance

    def left_out_of(self, enhance: Enhance) -> Enhance:
        """What the model does besides this change of tone."""
        enhance = self.behind_the_curve(enhance)
        return _allowing(self.of_pairs, enhance) if self.of_pairs else enhance

    def to_json(self) -> str:
        return TypeAdapter(LearnedTone).dump_json(self, by_alias=True).decode()

    @classmethod
    def from_json(cls, text: str) -> "LearnedTone":
        return TypeAdapter(cls).validate_json(text)


NO_TONE = LearnedTone()


def tone_of(pairs: Iterable[Trial]) -> Tone:
    """The curve that gives the inputs' local means the percentiles of the references'."""
    means = [[_local_means(side) for side in (pair.input, pair.reference)] for pair in pairs]
    low, high = (np.percentile(np.concatenate(side), np.arange(1, 100)) for side in zip(*means, strict=True))
    greys = np.linspace(0, 255, KNOTS)
    return tuple(to_frame(np.maximum.accumulate(greys + np.interp(greys, low, high - low))).tolist())


def _allowing(tone: Tone, enhance: Enhance) -> Enhance:
    """The enhancer without as much of its change as the tone explains.

    A pixel may go any part of the way to its toned grey, since a gated network tones what looks like its
    scanner's tissue, and leaves the rest alone.
    """
    greys = np.arange(256)
    shift = np.rint(np.interp(greys, np.linspace(0, 255, len(tone)), tone)) - greys

    def untoned(image: Frame) -> Frame:
        output, allowed = enhance(image).astype(np.float32), shift[image]
        return to_frame(output - np.clip(output - image, allowed.clip(max=0), allowed.clip(min=0)))

    return untoned


def _local_means(image: Frame) -> Frame:
    return uniform_filter(image, BLOCK)[::BLOCK, ::BLOCK].ravel()
