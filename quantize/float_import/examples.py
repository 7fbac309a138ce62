"""Cuts the user's images into patches to learn from, and into tiles on which the result is judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from sonoflow.board.tiling import Frame, round_up
from sonoflow.hw.lowering.onnx_graph import Size
from sonoflow.hw.lowering.original import to_planes
from sonoflow.quantize.float_import.images import Images, window
from sonoflow.quantize.float_import.network import FloatNetwork

BATCH, PATCH_SIDE, TILE_SIDE = 4, 64, 256
MOST_CLASSES = 256
# Where the held-out images have fewer pixels of a class, some training images that have it are judged too.
ENOUGH_PIXELS, BORROWED_IMAGES = 1000, 4


@dataclass(frozen=True)
class Example:
    """An image in parts, and what the user's own file, not our reading of it, makes of each."""

    tiles: list[Frame]
    targets: list[Frame]

    @cached_property
    def class_counts(self) -> NDArray:
        return np.bincount(np.ravel(self.targets), minlength=MOST_CLASSES)


class Examples:
    def __init__(self, network: FloatNetwork, images: Images, frame: Size, seed: int) -> None:
        self._network, self._images, self._rng = network, images, np.random.default_rng(seed)
        self._floating, self._step = network.enhancer(), 2 * network.alignment
        # In a part larger than its frame, a network may use weights that had only ever met its padding.
        most = [round_up(max(side, PATCH_SIDE), network.alignment) for side in reversed(frame)]
        self._patch, self._tile = (
            [min(each, round_up(side, self._step)) for each in most] for side in (PATCH_SIDE, TILE_SIDE)
        )

    def batch(self) -> Tensor:
        return torch.from_numpy(np.stack([to_planes(patch) for patch in self._patches()]))

    def for_review(self, batches: int) -> list[Example]:
        """Patches of the training images."""
        patches = [patch for _ in range(batches) for patch in self._patches()]
        return [Example([patch], [self._floating(patch)]) for patch in patches]

    @cached_property
    def for_judging(self) -> list[Example]:
        if not self._images.held_out:
            return self._training
        return self._held_out + [self._training[index] for index in self._borrowed]

    @property
    def judged_on(self) -> str:
        if not self._images.held_out:
            return "the image that it was tuned on"
        borrowed = f", and {len(self._borrowed)} more that have a rare class" if self._borrowed else ""
        return f"images left out of the fine-tuning{borrowed}"

    @cached_property
    def _held_out(self) -> list[Example]:
        return self._tiled(self._images.held_out)

    @cached_property
    def _training(self) -> list[Example]:
        return self._tiled(self._images.training)

    @cached_property
    def _holders(self) -> dict[int, list[int]]:
        """For each class, the training images that have it, those with the most of it first."""
        if not self._network.class_ending:
            return {}
        counts = np.transpose([example.class_counts for example in self._training])
        return {
            number: np.argsort(-row)[: np.count_nonzero(row)].tolist()
            for number, row in enumerate(counts)
            if row.any()
        }

    @cached_property
    def _borrowed(self) -> list[int]:
        rare = [
            n for n in self._holders if sum(each.class_counts[n] for each in self._held_out) < ENOUGH_PIXELS
        ]
        return sorted({index for number in rare for index in self._holders[number][:BORROWED_IMAGES]})

    def _patches(self) -> list[Frame]:
        """Half of a segmenter's are spread evenly over its classes, so that a rare one is calibrated too."""
        rng, images = self._rng, self._images.training
        patches = [self._showing(rng.choice(list(self._holders))) for _ in range(BATCH // 2) if self._holders]
        patches += [images[index] for index in rng.integers(len(images), size=BATCH - len(patches))]
        height, width = self._patch
        return [window(patch, height, width, rng) for patch in patches]

    def _showing(self, number: int) -> Frame:
        """A part of an image that is no larger than a patch, and has a pixel of this class in it."""
        example = self._training[self._rng.choice(self._holders[number])]
        index, *place = self._rng.choice(np.argwhere(np.stack(example.targets) == number))
        tile = example.tiles[index]
        top, left = (
            max(0, min(pixel // self._network.scale - side // 2, size - side))
            for pixel, side, size in zip(place, self._patch, tile.shape, strict=False)
        )
        return tile[top : top + self._patch[0], left : left + self._patch[1]]

    def _tiled(self, images: Sequence[Frame]) -> list[Example]:
        examples = []
        for image in tqdm(images, "Running the float file", unit="image", leave=False, disable=None):
            (height, tops), (width, lefts) = map(self._cuts, image.shape[:2], self._tile)
            parts = [image[top : top + height, left : left + width] for top in tops for left in lefts]
            tiles = [window(part, height, width) for part in parts]
            examples.append(Example(tiles, list(map(self._floating, tiles))))
        return examples

    def _cuts(self, size: int, longest: int) -> tuple[int, NDArray]:
        """The length and the starts of the fewest equal tiles that cover one side of an image."""
        count = ceil(size / longest)
        length = min(longest, round_up(ceil(size / count), self._step))
        return length, np.linspace(0, max(0, size - length), count).astype(int)
