"""Finds out from images whether a float network takes pixels from 0 to 1, or else asks.

A file seldom says, and a network gives a believable picture in the wrong range too. So 0 to 1 is taken only
where no other usual range gives another result, or where the network keeps the images' brightness at 0 to 1
and at no other. No other range is ever taken without being asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sonoflow.board.errors import SonoflowError
from sonoflow.board.metrics import agreement, psnr
from sonoflow.board.tiling import Frame, round_up
from sonoflow.hw.lowering.original import to_planes
from sonoflow.hw.lowering.ranges import UNIT_RANGE, USUAL_RANGES, as_option, ask_for_range, ranges_at_ends
from sonoflow.model.console import tell
from sonoflow.model.sampling import spread_over
from sonoflow.quantize.float_import.images import window
from sonoflow.quantize.float_import.network import FloatNetwork

MOST_IMAGES, SIDE, BLOCK = 6, 64, 8
SAME_DB, SAME_SHARE = 48, 0.995  # closer than the quantized network will be
MOST_DRIFT = 5  # grey levels
MOST_OUTSIDE = 0.1
OTHER_OUTPUT = "If its channels are the scores of classes, give --classes."


@dataclass(frozen=True)
class Attempt:
    """What a network makes of some images in one range."""

    network: FloatNetwork
    outputs: Frame
    drift: float  # how far local brightness moves, in grey levels. Infinite for classes

    @staticmethod
    def run(network: FloatNetwork, images: Sequence[Frame]) -> "Attempt":
        outputs = list(map(network.enhancer(), images))
        moves = [
            abs(_brightness(output, BLOCK * network.scale) - _brightness(image, BLOCK))
            for image, output in zip(images, outputs, strict=True)
        ]
        drift = np.inf if network.class_ending else float(np.mean(moves))
        return Attempt(network, np.concatenate(outputs, axis=None)[None], drift)

    def is_like(self, other: "Attempt") -> bool:
        if self.network.class_ending:
            return agreement(self.outputs, other.outputs) >= SAME_SHARE
        return psnr(self.outputs, other.outputs) >= SAME_DB

    def __str__(self) -> str:
        assert self.network.pixel_range
        if self.network.class_ending:
            commonest = np.bincount(self.outputs[0]).max() / self.outputs.size
            effect = f"the commonest class has {commonest:.0%} of the pixels"
        else:
            effect = f"the images' local brightness changes by {self.drift:.1f} grey levels"
        return f"{as_option(self.network.pixel_range):<15}{effect}"


def with_range(network: FloatNetwork, images: Sequence[Frame]) -> FloatNetwork:
    """The network with the range that it has already, or that the images settle."""
    if network.pixel_range:
        return network
    samples = _samples(network, images)
    unit, *others = (Attempt.run(replace(network, pixel_range=each), samples) for each in USUAL_RANGES)
    assert unit.network.pixel_range == UNIT_RANGE
    rivals = [other for other in others if not other.is_like(unit)]
    if not rivals and np.ptp(unit.outputs):
        return unit.network
    if rivals and unit.drift < MOST_DRIFT and all(rival.drift > 2 * unit.drift + 1 for rival in rivals):
        tell(
            "Taking the network's pixels to run from 0 to 1, as only so does it keep the images' brightness."
        )
        return unit.network
    hint = [OTHER_OUTPUT] if _share_outside(unit.network, samples) > MOST_OUTSIDE else []
    raise ask_for_range(
        "Neither the file nor the images settle what the network's numbers mean.",
        [*map(str, (unit, *others)), *hint],
    )


def check_range(network: FloatNetwork, images: Sequence[Frame]) -> None:
    """Whatever range was given, an image lies between black and white."""
    if (outside := _share_outside(network, _samples(network, images))) > MOST_OUTSIDE:
        raise SonoflowError(
            f"On these images, {outside:.0%} of the network's output lies far below black or above white. "
            f"If it was trained on other pixels, say so with --range. {OTHER_OUTPUT}"
        )


def _samples(network: FloatNetwork, images: Sequence[Frame]) -> list[Frame]:
    side = round_up(SIDE, BLOCK * network.alignment)
    return [window(image, side, side) for image in spread_over(images, MOST_IMAGES)]


def _share_outside(network: FloatNetwork, samples: Sequence[Frame]) -> float:
    if network.class_ending or not network.pixel_range:
        return 0
    taken, (black, white) = ranges_at_ends(network.byte_ends, network.pixel_range)
    outputs = np.stack([network.run(to_planes(image, taken)) for image in samples]).astype(np.float32)
    return float(1 - (abs((outputs - black) / (white - black) - 0.5) < 0.75).mean())


def _brightness(image: Frame, block: int) -> np.ndarray:
    height, width = image.shape[:2]
    return image.reshape(height // block, block, width // block, -1).mean(axis=(1, 3))
