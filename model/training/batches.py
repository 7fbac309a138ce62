"""Cuts training batches from scans. A batch depends only on the seed, the step and the process.

Simulating a probe costs more than learning from the result. So views of twice a patch's side are made
for a round of steps at a time, and each gives several patches. Only one round's views are in memory.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.tiling import Frame
from sonoflow.model.console import tell
from sonoflow.model.data.scans import Scan
from sonoflow.model.simulation.degradation import TYPICAL_PROBE, Probe, reduce, to_frame
from sonoflow.model.simulation.markings import random_markings
from sonoflow.model.simulation.planted_lesions import plant
from sonoflow.model.training.recipe import Recipe

Pair = tuple[Frame, Frame]  # the input and the target

STEPS_PER_ROUND = 200
PATCHES_PER_VIEW = 14
FEWEST_VIEWS = 24
BLACK = 12  # a mean grey level below which a window is mostly outside the sector


@dataclass(frozen=True)
class Batch:
    """The last `twins` patches repeat the first ones, with findings planted."""

    low: Tensor
    high: Tensor
    twins: int


@dataclass(frozen=True)
class View:
    pair: Pair
    probe: Probe | None = None  # given where findings may be planted: in degraded tissue with no markings


def to_tensor(frames: list[Frame], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(frames)).to(device).unsqueeze(1) / 255


def cut(pair: Pair, side: int, rng: np.random.Generator, *, tries: int = 1) -> Pair:
    """A random window, `side` target pixels across or as much as there is. More tries avoid black ones."""
    low, high = pair
    scale = len(high) // len(low)
    height, width = (min(side // scale, length) for length in low.shape)
    for _ in range(tries):
        top, left = rng.integers(len(low) - height + 1), rng.integers(low.shape[1] - width + 1)
        target = high[top * scale : (top + height) * scale, left * scale : (left + width) * scale]
        if tries == 1 or target.mean() > BLACK:
            break
    return low[top : top + height, left : left + width].copy(), target.copy()


def reduced_pair(high: Frame, scale: int) -> Pair:
    low = reduce(high, scale)
    return low, high[: low.shape[0] * scale, : low.shape[1] * scale]


class Patches:
    def __init__(self, scans: list[Scan], recipe: Recipe, *, scale: int, probe: Probe | None = None) -> None:
        """Scans with no partner are seen through probes much like `probe`, or else through any."""
        if scale > 1 and (
            recipe.probe_share or recipe.clean_share or recipe.twin_share or recipe.marked_share
        ):
            raise UsageError("Super-resolution learns from reductions alone, so its shares must be 0.")
        self._recipe, self._scale, self._probe = recipe, scale, probe
        self._scans = [scan for scan in scans if min(scan.shape) >= recipe.patch]
        if not self._scans:
            raise SonoflowError(
                f"No scan is as large as a patch, {recipe.patch}×{recipe.patch}. Use --set patch=SIDE."
            )
        if len(self._scans) < len(scans):
            tell(f"Leaving out {len(scans) - len(self._scans)} scans that are smaller than a patch.")
        self._round: tuple[int, int] | None = None
        self._views: list[View] = []

    def batch(self, step: int, *, rank: int, device: torch.device) -> Batch:
        recipe = self._recipe
        views = self._views_of(step // STEPS_PER_ROUND, rank)
        plantable = [view for view in views if view.probe]
        twins = min(round(recipe.twin_share * recipe.batch), recipe.batch // 2) if plantable else 0
        rng = np.random.default_rng([recipe.seed, step, rank])
        pairs, planted = [], []
        for index in range(recipe.batch - twins):
            pool = plantable if index < twins else views
            view = pool[rng.integers(len(pool))]
            low, high = cut(view.pair, recipe.patch, rng)
            # Left and right are alike to a probe. Up and down are not.
            mirror = np.s_[:, :: rng.choice([1, -1])]
            pairs.append((low[mirror], high[mirror]))
            if view.probe and index < twins:
                low, high = plant(low, high, view.probe, rng)
                planted.append((low[mirror], high[mirror]))
        lows, highs = zip(*pairs, *planted, strict=True)
        return Batch(to_tensor(list(lows), device), to_tensor(list(highs), device), twins)

    def _views_of(self, round_number: int, rank: int) -> list[View]:
        if self._round != (round_number, rank):
            recipe = self._recipe
            rng = np.random.default_rng([recipe.seed, round_number, rank, 1])
            count = max(FEWEST_VIEWS, min(STEPS_PER_ROUND, recipe.steps) * recipe.batch // PATCHES_PER_VIEW)
            self._round, self._views = (round_number, rank), [self._view(rng) for _ in range(count)]
        return self._views

    def _view(self, rng: np.random.Generator) -> View:
        view = self._bare_view(self._scans[rng.integers(len(self._scans))], rng)
        if rng.random() >= self._recipe.marked_share:
            return view
        low, high = view.pair
        for marking in random_markings(high.shape, rng):
            low, high = marking.over(low), marking.over(high)
        return View((low, high))

    def _bare_view(self, scan: Scan, rng: np.random.Generator) -> View:
        recipe, whole, partner = self._recipe, scan.high, scan.low
        low, high = cut((whole if partner is None else partner, whole), 2 * recipe.patch, rng, tries=4)
        if self._scale > 1:
            return View(reduced_pair(high, self._scale))
        chance = rng.random()
        if chance < recipe.clean_share:
            high = _as_another_scanner(high, rng)
            return View((high, high))
        if chance < recipe.clean_share + recipe.probe_share or not (scan.paired or self._probe):
            high, probe = _as_another_scanner(high, rng), Probe.random(rng)
        elif self._probe and not scan.paired:
            probe = self._probe.varied(rng)
        else:
            return View((low, high), TYPICAL_PROBE)
        return View((probe.scan(high, rng), high), probe)


def _as_another_scanner(high: Frame, rng: np.random.Generator) -> Frame:
    """Now and then on its side, as a beamformer emits it, and at another gain."""
    if rng.random() < 0.15:
        high = high.T
    return to_frame(high * np.float32(rng.uniform(0.75, 1.4))) if rng.random() < 0.4 else high
