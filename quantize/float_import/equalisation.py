"""Evens out the ranges of the channels that share a quantizer, so that faint ones keep their detail.

A channel is amplified in front of its quantizer, and the weights that read it shrink to match. The float
result is the same, and so is the hardware: a gain only moves the thresholds.
"""

import numpy as np
from numpy.typing import NDArray

from sonoflow.quantize.float_import.graph import Graph, Node

# A channel that is nearly silent on the calibration images may not be so on others.
MOST_GAIN = 8
CARRIERS = ("MaxPool", "AveragePool", "Resize", "Concat", "Gather")  # whose results have their inputs' gains


def equalise(graph: Graph, peaks: dict[str, NDArray]) -> None:
    """`peaks` has the largest magnitude in each channel, for every tensor that depends on the image."""
    quantizers = [node for node in graph.nodes if node.op == "Quant" and node.inputs[0] in peaks]
    gains: dict[str, NDArray] = {}
    for node in quantizers:
        if node.inputs[0] != graph.input and _can_be_undone(graph, node.output):
            sharing = [other for other in quantizers if other.inputs[1] == node.inputs[1]]
            highest = max(peaks[other.output].max() for other in sharing)
            # The square root shares the unevenness with the weights, which are rounded too.
            ratios = (highest + 1e-12) / (peaks[node.output] + 1e-12)
            gains[node.output] = np.minimum(np.sqrt(ratios), MOST_GAIN)
            _scale_input(graph, node, node.inputs[0], gains[node.output])

    for node in list(graph.nodes):
        amplified = [name for name in dict.fromkeys(node.inputs) if name in gains]
        if amplified and node.op in CARRIERS:
            parts = [gains.get(name, np.ones_like(peaks[name])) for name in graph.operands(node)]
            picked = graph.constants[node.inputs[1]] if node.op == "Gather" else slice(None)
            gains[node.output] = np.concatenate(parts)[picked]
        elif amplified and node.op in ("Conv", "ConvTranspose"):
            _shrink_weights(graph, node, gains[node.inputs[0]])
        else:
            for name in amplified:
                _scale_input(graph, node, name, 1 / gains[name])


def _can_be_undone(graph: Graph, tensor: str) -> bool:
    """Whether all that reads the tensor can take a scale for each channel."""
    readers = graph.readers(tensor)
    return bool(readers) and all(
        node.op in ("Conv", "ConvTranspose", "Add", "Sub")
        or (node.op in CARRIERS and _can_be_undone(graph, node.output))
        for node in readers
    )


def _scale_input(graph: Graph, reader: Node, tensor: str, gains: NDArray) -> None:
    name = f"{reader.output}.gain{reader.inputs.index(tensor)}"
    product = Node("Mul", name, [tensor, graph.constant(name, gains.reshape(1, -1, 1, 1))], f"{name}.output")
    graph.nodes.insert(graph.nodes.index(reader), product)
    reader.inputs = [product.output if each == tensor else each for each in reader.inputs]


def _shrink_weights(graph: Graph, layer: Node, gains: NDArray) -> None:
    quantizer = graph.producer(layer.inputs[1])
    assert quantizer
    weights = graph.constants[quantizer.inputs[0]]
    if layer.op == "ConvTranspose":
        divisors = gains[:, None]
    else:
        groups = layer.attributes["group"]
        divisors = gains.reshape(groups, -1).repeat(len(weights) // groups, axis=0)
    graph.constant(quantizer.inputs[0], weights / divisors[..., None, None])
