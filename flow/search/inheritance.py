"""Gives a candidate of any widths its first weights, from a shipped network.

A narrow network needs tens of thousands of steps to pass its verdict from nothing, and a search has a few
thousand. A candidate that is at least as wide as its parent in every layer starts by computing exactly what
the parent does: its extra channels are copies, and the copies of a channel share out its outgoing weights.
The shares are uneven, so that the copies learn different things. A narrower layer keeps the channels that
the next layers lean on most, and training must make up for the rest.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sonoflow.flow.search.candidates import SHIPPED, Candidate
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.checkpoint import Checkpoint, Description, Weights

NORM_TENSORS = ("weight", "bias", "running_mean", "running_var")


@dataclass(frozen=True)
class Layer:
    """A hidden layer of the SSC U-Net: a convolution and its batch norm."""

    name: str
    level: int  # which of the three widths it has
    readers: tuple[str, ...]  # the kernels that take its output


# The first decoder reads the skip and the bottleneck. Its kernel is resized as one for each.
JOINED, FROM_SKIP, FROM_BOTTLENECK = "decoders.0.0.weight", "decoders.0.skip", "decoders.0.bottleneck"
LAYERS = (
    Layer("encoders.0", 0, ("encoders.1.0.weight",)),
    Layer("encoders.1", 1, ("encoders.2.0.weight",)),
    Layer("encoders.2", 2, ("bottleneck.0.weight", FROM_SKIP)),
    Layer("bottleneck", 2, (FROM_BOTTLENECK,)),
    Layer("decoders.0", 1, ("decoders.1.0.weight",)),
    Layer("decoders.1", 0, ("decoders.2.weight",)),
)


def parent_of(candidate: Candidate) -> str:
    """The widest shipped network that the candidate can hold whole, or else the narrowest."""
    held = (
        name
        for name, shipped in SHIPPED.items()
        if all(theirs <= ours for theirs, ours in zip(shipped.widths, candidate.widths, strict=True))
    )
    return next(held, list(SHIPPED)[-1])


def ancestry() -> Description:
    """All the parents' runs together, so that patients whom any of them learned from are not held out."""
    parents = [checkpoint.describe(checkpoint.locate(name)) for name in SHIPPED]
    return replace(parents[0], history=tuple(run for parent in parents for run in parent.history))


def inherited(candidate: Candidate) -> Checkpoint:
    """A float checkpoint, with its parent's history."""
    parent = checkpoint.read(checkpoint.locate(parent_of(candidate)))
    weights, rng = dict(parent.float_weights), np.random.default_rng(0)
    weights[FROM_SKIP], weights[FROM_BOTTLENECK] = np.split(weights.pop(JOINED), 2)
    for layer in LAYERS:
        # Each channel once, the most used first, and round again for as long as there is room.
        sources = np.resize(np.argsort(-_use_of_channels(weights, layer)), candidate.widths[layer.level])
        for key in _writers(layer):
            weights[key] = weights[key].take(sources, axis=1 - _input_axis(key))
        for key in (f"{layer.name}.1.{tensor}" for tensor in NORM_TENSORS):
            weights[key] = weights[key][sources]
        for key in layer.readers:
            weights[key] = _shared_out(weights[key], _input_axis(key), sources, rng)
    weights[JOINED] = np.concatenate([weights.pop(FROM_SKIP), weights.pop(FROM_BOTTLENECK)])
    architecture = replace(parent.description.architecture, widths=candidate.widths)
    contiguous = {key: tensor.copy(order="C") for key, tensor in weights.items()}
    return Checkpoint(Description(architecture, None, parent.description.history), contiguous, {})


def _writers(layer: Layer) -> tuple[str, ...]:
    kernel = f"{layer.name}.0.weight"
    return (FROM_SKIP, FROM_BOTTLENECK) if kernel == JOINED else (kernel,)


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
