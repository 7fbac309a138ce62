"""Takes networks in and out of checkpoints, and runs them on frames."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.model.networks.architecture import Architecture
from sonoflow.model.networks.checkpoint import Weights, read
from sonoflow.model.networks.generators import Generator, create


def weights_of(network: nn.Module) -> Weights:
    return {key: tensor.cpu().numpy().copy(order="C") for key, tensor in network.state_dict().items()}


def restore(network: nn.Module, weights: Weights, source: Path) -> None:
    try:
        network.load_state_dict({key: torch.tensor(tensor) for key, tensor in weights.items()})
    except RuntimeError:
        raise SonoflowError(f"The weights in {source} do not fit the network that it describes.") from None


def load_float(checkpoint: Path, architecture: Architecture | None = None) -> Generator:
    """`architecture` may differ from the checkpoint's own in what has no weights."""
    stored = read(checkpoint)
    network = create(architecture or stored.description.architecture)
    restore(network, stored.float_weights, checkpoint)
    return network.eval()


def enhancer(network: nn.Module) -> Callable[[Frame], Frame]:
    """For frames whose sides the network's alignment divides. Puts the network in evaluation mode."""
    device = next(network.eval().parameters()).device

    @torch.no_grad()
    def enhance(frame: Frame) -> Frame:
        output = network(torch.from_numpy(frame.copy()).to(device)[None, None] / 255)
        return (output[0, 0] * 255).round().clamp(0, 255).byte().cpu().numpy()

    return enhance


def float_enhancer(checkpoint: Path) -> Callable[[Frame], Frame]:
    return enhancer(load_float(checkpoint))
