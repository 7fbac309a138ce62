"""Cuts training batches from views. A batch depends only on the seed, the step and the process.

Simulating a probe costs more than learning from the result. So views are made for a round of steps at a
time, and each gives several patches. Only one round's views are in memory.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.tiling import Frame
from sonoflow.model.console import tell
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.training.recipe import Recipe
from sonoflow.model.training.views import View, Views

STEPS_PER_ROUND = 400
FEWEST_VIEWS = 24
TWINS_ANNOTATIONS = 2
MOVES = ((0, 1), (0, 1), (1, 0), (1, 1), (0, 3), (2, 1), (1, 2), (4, 5))  # down and across


@dataclass(frozen=True)
class Batch:
    """Some patches come a second time: with lesions planted in them, annotated, or moved by a few pixels."""

    low: Tensor
    high: Tensor
    emphasis: Tensor  # how many times each pixel counts
    calm: Tensor  # 1 in plain tissue, where any structure in the output would be made up
    scattering: Tensor  # 1 in any tissue with no reflector, where a sharp point would be made up
    twins: tuple[slice, slice]  # which patches are those without lesions, and the same with them
    annotated: tuple[slice, slice]  # likewise
    moved: tuple[slice, slice]  # likewise
    move: tuple[int, int]  # how much further down and to the right the moved ones were cut


class Batches:
    def __init__(self, training_set: TrainingSet, recipe: Recipe) -> None:
        if training_set.scale > 1 and recipe.adds_to_the_pairs:
            raise UsageError("Super-resolution learns from reductions alone, so its shares must be 0.")
        scans = [scan for scan in training_set.training if min(scan.shape) >= recipe.patch]
        if not scans:
            raise SonoflowError(
                f"No scan is as large as a patch, {recipe.patch}×{recipe.patch}. Use --set patch=SIDE."
            )
        if left_out := len(training_set.training) - len(scans):
            tell(f"Leaving out {left_out} scans that are smaller than a patch.")
        self._recipe, self._scale = recipe, training_set.scale
        self._source = Views(scans, recipe, scale=training_set.scale, probe=training_set.probe)
        self._round: tuple[int, int] | None = None
        self._views: list[View] = []
        self._speckled: list[View] = []

    def batch(self, step: int, *, rank: int, device: torch.device) -> Batch:
        recipe = self._recipe
        self._make_views(step // STEPS_PER_ROUND, rank)
        rng = np.random.default_rng([recipe.seed, step, rank])
        move = MOVES[rng.integers(len(MOVES))]
        twins, moved = (
            _whole_patches(share * recipe.batch, step) if self._speckled else 0
            for share in (recipe.twin_share, recipe.moved_share)
        )
        plain = [self._patches(self._speckled, rng)[0] for _ in range(twins)]
        pairs = [self._patches(self._speckled, rng, move) for _ in range(moved)]
        annotated = twins if recipe.halos else 0
        patches = [
            *plain,
            *(patch.with_lesions(rng) for patch in plain),
            *(first for first, _ in pairs),
            *(second for _, second in pairs),
            *(patch.with_annotations(TWINS_ANNOTATIONS, rng) for patch in plain[:annotated]),
        ]
        patches += [self._patches(self._views, rng)[0] for _ in range(recipe.batch - len(patches))]

        def stacked(frames: Iterable[Frame]) -> Tensor:
            return torch.from_numpy(np.stack(list(frames))).to(device).unsqueeze(1).float()

        return Batch(
            low=stacked(patch.low for patch in patches) / 255,
            high=stacked(patch.high for patch in patches) / 255,
            emphasis=stacked(patch.emphasis for patch in patches),
            calm=stacked(patch.calm for patch in patches),
            scattering=stacked(patch.scattering for patch in patches),
            twins=_two_runs(0, twins, twins),
            annotated=_two_runs(0, 2 * (twins + moved), annotated),
            moved=_two_runs(2 * twins, 2 * twins + moved, moved),
            move=move,
        )

    def _patches(
        self, views: list[View], rng: np.random.Generator, move: tuple[int, int] = (0, 0)
    ) -> tuple[View, View]:
        """A patch of any of the views, and the same patch moved."""
        view, side = views[rng.integers(len(views))], self._recipe.patch
        top, left = (
            int(rng.integers(length - side // self._scale - step + 1))
            for length, step in zip(view.low.shape, move, strict=True)
        )
        # Left and right are alike to a probe. Up and down are not.
        mirrored = rng.random() < 0.5
        first, second = (left + move[1], left) if mirrored else (left, left + move[1])
        return (
            view.window(top, first, side, mirrored=mirrored),
            view.window(top + move[0], second, side, mirrored=mirrored),
        )

    def _make_views(self, round_number: int, rank: int) -> None:
        if self._round != (round_number, rank):
            recipe = self._recipe
            rng = np.random.default_rng([recipe.seed, round_number, rank, 1])
            patches = min(STEPS_PER_ROUND, recipe.steps) * recipe.batch
            count = max(FEWEST_VIEWS, patches // recipe.patches_per_view)
            self._round, self._views = (round_number, rank), [self._source.draw(rng) for _ in range(count)]
            room_to_move = recipe.patch + np.max(MOVES)
            self._speckled = [
                view for view in self._views if view.beams and min(view.low.shape) >= room_to_move
            ]


def _whole_patches(mean: float, step: int) -> int:
    """This step's count. A small batch has half a twin in every step by having one in every other."""
    return int(mean * (step + 1)) - int(mean * step)


def _two_runs(first: int, second: int, length: int) -> tuple[slice, slice]:
    return slice(first, first + length), slice(second, second + length)
