"""Whether a model helps, and whether it keeps the limits of invention and harm. Needs no torch.

`judge` measures a `Verdict`. Only a model whose verdict has `passed` may leave for a board.

It depends on the model's function and its tone alone, on seeded scenes, so a checkpoint and its export get
the same one. No held-out score counts, since a few patients seen through one probe give any figure. Where a
figure is so near its limit that one draw of speckle could decide it, it is a mean over more draws.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
from tqdm import tqdm

from sonoflow.board.tiling import Frame
from sonoflow.model.evaluation.harm import Harm, measure_harm
from sonoflow.model.evaluation.limits import Check, at_least, checks_of
from sonoflow.model.evaluation.scoring import Enhance
from sonoflow.model.evaluation.target_scenes import scenes
from sonoflow.model.evaluation.targets import Targets, measure_targets
from sonoflow.model.evaluation.tone import NO_TONE, LearnedTone
from sonoflow.model.networks.tone_curve import LEAST_CONTRAST

MOST_DRAWS = 8


@dataclass(frozen=True)
class Response:
    """What the figures of harm leave out: whether the network acts at all, and the tone curve before it."""

    effect: float | None = at_least(1, "Mean change of raw speckle", "grey levels")
    tone_contrast: float | None = at_least(LEAST_CONTRAST, "Least tissue contrast kept by the tone curve")


@dataclass(frozen=True)
class Verdict:
    response: Response
    targets: Targets | None  # None for a model that enlarges
    harm: Harm

    @property
    def checks(self) -> list[Check]:
        invention = checks_of(self.targets.invention) if self.targets else []
        return [*checks_of(self.response), *invention, *checks_of(self.harm)]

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
    tone: LearnedTone | None = None,
    scans: Sequence[Frame] = (),
    seed: int = 0,
    most_draws: int = MOST_DRAWS,
) -> Verdict:
    """`enhance` takes grey frames of 640×480, or of that over `scale`, and runs on a few dozen in each draw.

    The verdict that decides is of the defaults: pydicom's scans, and the scenes of seed 0. Training gives
    clean `scans` and a `seed` of its own, so that it chooses nothing by the verdict's images.
    """
    with tqdm(desc="Running test images", unit="frame", leave=False, delay=2, disable=None) as progress:

        def counted(frame: Frame) -> Frame:
            progress.update()
            return enhance(frame)

        if scale > 1:
            return Verdict(Response(None, None), None, measure_harm(counted, scans, scale=scale))
        return _judge_at_full_size(counted, tone or NO_TONE, scans, seed, most_draws)


def _judge_at_full_size(
    enhance: Enhance, tone: LearnedTone, scans: Sequence[Frame], seed: int, most_draws: int
) -> Verdict:
    network, untoned = tone.behind_the_curve(enhance), tone.left_out_of(enhance)
    speckle = scenes(seed, 0)[0].sheet
    effect = float(np.abs(untoned(speckle).astype(np.float32) - speckle).mean())
    response = Response(effect, tone.curve.least_contrast if tone.curve else None)
    targets, harms = [measure_targets(network, seed=seed)], [measure_harm(untoned, scans)]
    while True:
        verdict = Verdict(response, mean_targets := _mean(targets), _mean(harms))
        of_targets = [each for each in checks_of(mean_targets.invention) if each.is_in_doubt(len(targets))]
        of_harm = [each for each in checks_of(verdict.harm) if each.is_in_doubt(len(harms))]
        if not set(verdict.misses) <= {*of_targets, *of_harm}:
            return verdict  # it fails whatever more draws would show
        if of_targets and len(targets) < most_draws:
            targets.append(measure_targets(network, seed=seed, draw=len(targets)))
        elif of_harm and len(harms) < most_draws:
            harms.append(measure_harm(untoned, scans, draw=len(harms)))
        else:
            return verdict


def _mean(draws: Sequence[Any]) -> Any:
    """Of numbers, or of dataclasses of them, field by field."""
    first: Any = draws[0]
    if not is_dataclass(draws[0]):
        return None if first is None else fmean(draws)
    names = [figure.name for figure in fields(first)]
    return replace(first, **{name: _mean([getattr(draw, name) for draw in draws]) for name in names})
