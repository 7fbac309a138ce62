"""What a verdict needs to know of a model's training, because the weights alone cannot show it."""

import json
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter

from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.evaluation.tone import Tone, allowing
from sonoflow.model.networks.checkpoint import Description
from sonoflow.model.networks.tone_curve import ToneCurve

EXPORT_KEY = "sonoflow.background"  # in a QONNX export's metadata
TONE_LEFT_OUT = "the model's change of tone is not counted"


@dataclass(frozen=True)
class Background:
    """It comes from a checkpoint's history, and travels with the export."""

    held_out_gain_db: float | None = None  # in the last run, if it had one
    own_pairs: bool = False  # whether it learned from two sides of the user's own, lined up or not
    tone: Tone | None = None  # the change between those sides, as `tone_of` gives it
    curve: ToneCurve | None = None  # that a cart's look put before the network

    @classmethod
    def of(cls, description: Description) -> "Background":
        runs, curve = [run for run in description.history if not run.discarded], description.architecture.tone
        tones = [tuple(run.tone) for run in runs if run.tone]
        return cls(
            held_out_gain_db=runs[-1].gain_db if runs else None,
            own_pairs=bool(curve) or any(run.had_own_pairs for run in runs),
            tone=tones[-1] if tones else None,
            curve=curve,
        )

    @property
    def changes_tone(self) -> bool:
        return bool(self.tone or self.curve)

    def behind_the_curve(self, enhance: Enhance) -> Enhance:
        """What the model does after its tone curve, if it has one, to an image in the cart's greys."""
        return self.curve.left_out_of(enhance) if self.curve else enhance

    def without_tone(self, enhance: Enhance) -> Enhance:
        """What the model does besides the change of tone that the user's own scans taught it."""
        enhance = self.behind_the_curve(enhance)
        return allowing(self.tone, enhance) if self.tone else enhance

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Background":
        return TypeAdapter(cls).validate_json(text)
