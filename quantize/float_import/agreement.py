"""Judges how closely a quantized network follows its float file: on each image, and for each class.

A mean over all pixels hides a class that covers few of them, and an image that went wrong among many.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from sonoflow.board.metrics import agreement, psnr
from sonoflow.board.tiling import Frame
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.original import to_frame, to_planes
from sonoflow.quantize.float_import.examples import Example
from sonoflow.quantize.float_import.execution import constants_of, real_output, run

GOOD_DB, GOOD_SHARE, GOOD_DICE = 40, 0.99, 0.9
LEAST_DB, LEAST_SHARE, LEAST_DICE = 30, 0.95, 0.8  # below these it is visibly another network
LOST_DICE = 0.5
FEWEST_PIXELS = 64  # a smaller speck of a class comes and goes with the slightest change of its scores


@dataclass(frozen=True)
class Overlap:
    """The Dice coefficient of one class."""

    overall: float
    worst: float  # of the images that have enough of it


@dataclass(frozen=True)
class Agreement:
    value: float  # the share of pixels in the same class, or else the PSNR in dB
    worst: float  # the same, on the worst image
    classes: list[Overlap | None]  # empty for a picture. None for a class that is too rare to be compared

    @property
    def lost_classes(self) -> list[int]:
        return [number for number, each in enumerate(self.classes) if each and each.overall < LOST_DICE]

    @property
    def usable(self) -> bool:
        kept = all(each.overall >= LEAST_DICE and each.worst >= LOST_DICE for each in self.classes if each)
        return kept and self.worst >= (LEAST_SHARE if self.classes else LEAST_DB)

    @property
    def good(self) -> bool:
        close = all(each.overall >= GOOD_DICE for each in self.classes if each)
        return self.usable and close and self.value >= (GOOD_SHARE if self.classes else GOOD_DB)

    @property
    def rank(self) -> tuple[bool, bool, bool, float]:
        """The higher, the better. No gain in the mean makes up for a limit that is missed."""
        return not self.lost_classes, self.usable, self.good, self.value

    def __str__(self) -> str:
        """It follows the word "agrees"."""
        if not self.classes:
            return f"to {self.value:.1f} dB, and to {self.worst:.1f} dB on the worst image."
        lines = [f"on {self.value:.2%} of the pixels' classes, and on {self.worst:.2%} in the worst image."]
        for number, each in enumerate(self.classes):
            if each:
                lost = " is lost" if number in self.lost_classes else ""
                lines.append(f"Class {number}{lost}: Dice {each.overall:.3f}, and {each.worst:.3f} at worst.")
            else:
                lines.append(f"Class {number} was not compared, since the images show too little of it.")
        return "\n  ".join(lines)


@torch.no_grad()
def measure_agreement(graph: OnnxGraph, examples: Sequence[Example]) -> Agreement:
    constants, classes = constants_of(graph), 0
    pairs = []
    for example in tqdm(examples, "Comparing", unit="image", leave=False, disable=None):
        outputs = []
        for tile in example.tiles:
            tensors = run(graph, constants, torch.from_numpy(to_planes(tile))[None])
            outputs.append(to_frame(tensors[graph.output][0].numpy()))
            classes = tensors[real_output(graph)].shape[1] * graph.gives_classes
        pairs.append((np.ravel(outputs), np.ravel(example.targets)))
    return compare(pairs, classes)


def compare(pairs: Sequence[tuple[Frame, Frame]], classes: int) -> Agreement:
    """Each pair has one image's results, flattened. With no classes, they are pictures."""
    score = agreement if classes else psnr
    outputs, targets = map(np.concatenate, zip(*pairs, strict=True))
    overlaps = [
        _overlap([(output == number, target == number) for output, target in pairs])
        for number in range(classes)
    ]
    return Agreement(score(outputs, targets), min(score(*pair) for pair in pairs), overlaps)


def _overlap(masks: Sequence[tuple[NDArray, NDArray]]) -> Overlap | None:
    both, either = np.transpose([((ours & theirs).sum(), (ours | theirs).sum()) for ours, theirs in masks])
    if either.sum() < FEWEST_PIXELS:
        return None
    overall, enough = 2 * both.sum() / (both + either).sum(), either >= FEWEST_PIXELS
    return Overlap(float(overall), float(min(2 * both[enough] / (both + either)[enough], default=overall)))
