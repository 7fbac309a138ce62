"""Gives a U-Net of any widths and skips its first weights, from a trained one.

A child that has all of its parent's channels and skips starts by computing exactly what the parent does: its
extra channels are copies, and the copies of a channel share out its outgoing weights. The shares are uneven,
so that the copies learn different things. A new skip starts with weights of zero. A narrower layer keeps the
channels that the next layers lean on most, and training must make up for the rest.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sonoflow.model.networks.architecture import SKIPS, Architecture
from sonoflow.model.networks.checkpoint import Checkpoint, Description, Weights

NORM_TENSORS = ("weight", "bias", "running_mean", "running_var")
# A decoder may read a skip beside the layer before it. Its kernel is resized as one for each.
DECODERS = ("decoders.0.0.weight", "decoders.1.0.weight", "decoders.2.weight")
FROM_SKIP = tuple(f"{kernel}.skip" for kernel in DECODERS)


@dataclass(frozen=True)
class Layer:
    """A hidden layer of a U-Net: a convolution and its batch norm."""

    name: str
    level: int  # which of the three widths it has
    readers: tuple[str, ...]  # the kernels that take its output


LAYERS = (
    Layer("encoders.0", 0, ("encoders.1.0.weight", FROM_SKIP[2])),
    Layer("encoders.1", 1, ("encoders.2.0.weight", FROM_SKIP[1])),
    Layer("encoders.2", 2, ("bottleneck.0.weight", FROM_SKIP[0])),
    Layer("bottleneck", 2, (DECODERS[0],)),
    Layer("decoders.0", 1, (DECODERS[1],)),
    Layer("decoders.1", 0, (DECODERS[2],)),
)


def reshaped(parent: Checkpoint, architecture: Architecture) -> Checkpoint:
    """A float checkpoint, with its parent's history."""
    weights, rng = dict(parent.float_weights), np.random.default_rng(0)
    for depth, (kernel, from_skip) in enumerate(zip(DECODERS, FROM_SKIP, strict=True)):
        if depth < SKIPS[parent.description.name]:
            weights[from_skip], weights[kernel] = np.split(weights[kernel], 2)
        else:
            weights[from_skip] = np.zeros_like(weights[kernel])
    for layer in LAYERS:
        # Each channel once, the most used first, and round again for as long as there is room.
        sources = np.resize(np.argsort(-_use_of_channels(weights, layer)), architecture.widths[layer.level])
        for key in weights.keys() & {f"{layer.name}.0.weight", f"{layer.name}.0.weight.skip"}:
            weights[key] = weights[key].take(sources, axis=1 - _input_axis(key))
        for key in (f"{layer.name}.1.{tensor}" for tensor in NORM_TENSORS):
            weights[key] = weights[key][sources]
        for key in layer.readers:
            weights[key] = _shared_out(weights[key], _input_axis(key), sources, rng)
    for depth, (kernel, from_skip) in enumerate(zip(DECODERS, FROM_SKIP, strict=True)):
        skip = weights.pop(from_skip)
        if depth < SKIPS[architecture.name]:
            weights[kernel] = np.concatenate([skip, weights[kernel]])
    contiguous = {key: tensor.copy(order="C") for key, tensor in weights.items()}
    return Checkpoint(Description(architecture, None, parent.description.history), contiguous, {})


def _input_axis(kernel: str) -> int:
    """A transposed convolution keeps its inputs first, and a plain one its outputs."""
    return 0 if kernel.startswith("decoders") else 1


def _use_of_channels(weights: Weights, layer: Layer) -> NDArray[np.floating]:
    """Each channel's spread, which its batch norm sets, times the size of the weights that read it."""
    kernels = (np.moveaxis(weights[key], _input_axis(key), 0) for key in layer.readers)
    outgoing = np.hstack([kernel.reshape(len(kernel), -1) for kernel in kernels])
    return np.abs(weights[f"{layer.name}.1.weight"]) * np.linalg.norm(outgoing, axis=1)


def _shared_out(
    kernel: NDArray[np.float32], axis: int, sources: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.float32]:
    """The kernel for inputs that are copies of `sources`. A channel's copies' weights sum to its own."""
    copies = np.moveaxis(kernel, axis, 0)[sources]
    shares = rng.uniform(1, 3, copies.shape)
    for source in set(sources):
        shares[sources == source] /= shares[sources == source].sum(axis=0)
    return np.moveaxis(copies * shares, 0, axis).astype(np.float32)
