"""Whether a model helps, and whether it keeps the limits of invention and harm. Needs no torch.

`judge` measures a `Verdict`. Only a model whose verdict has `passed` may leave for a board.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sonoflow.board.tiling import Frame
from sonoflow.model.evaluation.background import Background
from sonoflow.model.evaluation.harm import Harm, measure_harm
from sonoflow.model.evaluation.limits import LEAST_GAIN_DB, Check, at_least, checks_of
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.evaluation.target_scenes import scenes
from sonoflow.model.evaluation.targets import Targets, measure_targets


@dataclass(frozen=True)
class Benefit:
    """With the gain on simulated probes, these say whether it is better than no model at all."""

    # None if no run recorded it. The gain on simulated probes then decides.
    held_out_gain_db: float | None = at_least(LEAST_GAIN_DB, "Gain on held-out patients", "dB")
    # Measured, so that a good record cannot speak for weights that do nothing. None if it enlarges.
    effect: float | None = at_least(1, "Change that it makes to raw speckle", "grey levels")


@dataclass(frozen=True)
class Verdict:
    benefit: Benefit
    targets: Targets | None  # None for a model that enlarges
    harm: Harm

    @property
    def checks(self) -> list[Check]:
        invention = checks_of(self.targets.invention) if self.targets else []
        return [*checks_of(self.benefit), *invention, *checks_of(self.harm)]

    @property
    def misses(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    @property
    def passed(self) -> bool:
        return not self.misses

    @property
    def excess(self) -> float:
        """The sum of the misses' excesses: 0 for a model that passes, and larger the worse it fails."""
        return sum(miss.excess for miss in self.misses)

    @property
    def failure(self) -> str:
        """The verdict in words if it failed, and nothing if it passed."""
        return "" if self.passed else str(self)

    def summary(self) -> dict[str, Any]:
        """For JSON."""
        checks = {
            check.name: {
                "label": check.label,
                "value": check.value,
                "measured": check.measured,
                "limit": check.allowed,
                "passed": check.passed,
            }
            for check in self.checks
        }
        return {"passed": self.passed, "checks": checks, "text": str(self)}

    def __str__(self) -> str:
        if self.passed:
            return f"The model passed its verdict: it keeps all {len(self.checks)} limits."
        heading = f"The model failed its verdict: it misses {len(self.misses)} of {len(self.checks)} limits."
        return "\n".join([heading, *(f"  {miss}." for miss in self.misses)])


def judge(
    enhance: Enhance,
    *,
    scale: int = 1,
    background: Background | None = None,
    scans: Sequence[Frame] = (),
    seed: int = 0,
) -> Verdict:
    """`enhance` takes grey frames of 640×480, or of that over `scale`, and runs on a few dozen.

    The verdict that decides is of the defaults: pydicom's scans, and the scenes of seed 0. Training gives
    clean `scans` and a `seed` of its own, so that it chooses nothing by the verdict's images.
    """
    background = background or Background()
    held_out_gain_db, harm = background.held_out_gain_db, harm_of(enhance, scale, background, scans)
    if scale > 1:
        return Verdict(Benefit(held_out_gain_db, None), None, harm)
    enhance = background.behind_the_curve(enhance)
    speckle = scenes(seed)[0].sheet
    effect = float(np.abs(enhance(speckle).astype(np.float32) - speckle).mean())
    return Verdict(Benefit(held_out_gain_db, effect), measure_targets(enhance, seed=seed), harm)


def harm_of(enhance: Enhance, scale: int, background: Background | None, scans: Sequence[Frame]) -> Harm:
    """A change of tone that the user's own pairs taught is not harm."""
    if scale > 1 or background is None:
        return measure_harm(enhance, scans, scale=scale)
    harm = measure_harm(background.without_tone(enhance), scans)
    if background.own_pairs and background.held_out_gain_db is not None:
        return replace(harm, gain_db=None)  # it is for one scanner, whose own pairs say whether it helps
    return harm
