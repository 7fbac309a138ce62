"""Runs a quantized checkpoint in Brevitas, which imitates the integers with floats."""

from collections.abc import Callable
from pathlib import Path

from sonoflow.board.errors import UsageError
from sonoflow.board.tiling import Frame
from sonoflow.model.networks.checkpoint import read
from sonoflow.model.networks.generators import Generator, create
from sonoflow.model.networks.inference import enhancer, restore
from sonoflow.quantize.twin import quantized_twin


def load_quantized(checkpoint: Path) -> Generator:
    stored = read(checkpoint)
    if stored.description.bits is None:
        raise UsageError(
            f"{checkpoint} has only float weights. Run `sonoflow quantize` on it, or build with --data."
        )
    twin = quantized_twin(create(stored.description.architecture), stored.description.bits, limits={})
    restore(twin, stored.quantized_weights, checkpoint)
    return twin.eval()


def brevitas_enhancer(checkpoint: Path) -> Callable[[Frame], Frame]:
    return enhancer(load_quantized(checkpoint))
