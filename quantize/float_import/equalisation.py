"""Evens out the ranges of the channels that share a quantizer, so that faint ones keep their detail.

A channel is amplified in front of its quantizer, and the weights that read it shrink to match. The float
result is the same, and so is the hardware: a gain only moves the thresholds.
"""

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from sonoflow.hw.lowering.nodes import make_node, operands, option, set_inputs, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph

# A channel that is nearly silent on the calibration images may not be so on others.
MOST_GAIN = 8
CARRIERS = ("MaxPool", "AveragePool", "Resize", "Concat", "Gather")  # whose results have their inputs' gains


def equalise(graph: OnnxGraph, peaks: dict[ir.Value, NDArray]) -> None:
    """`peaks` has the largest magnitude in each channel, for every tensor that depends on the image."""
    quantizers = [node for node in graph.nodes if node.op_type == "Quant" and node.inputs[0] in peaks]
    gains: dict[ir.Value, NDArray] = {}
    for node in quantizers:
        if node.inputs[0] != graph.input and _can_be_undone(node.outputs[0]):
            sharing = [other for other in quantizers if other.inputs[1] == node.inputs[1]]
            highest = max(peaks[other.outputs[0]].max() for other in sharing)
            # The square root shares the unevenness with the weights, which are rounded too.
            ratios = (highest + 1e-12) / (peaks[node.outputs[0]] + 1e-12)
            gains[node.outputs[0]] = np.minimum(np.sqrt(ratios), MOST_GAIN)
            _scale_input(graph, node, node.inputs[0], gains[node.outputs[0]])

    for node in list(graph.nodes):
        amplified = [name for name in dict.fromkeys(node.inputs) if name in gains]
        if amplified and node.op_type in CARRIERS:
            parts = [gains.get(name, np.ones_like(peaks[name])) for name in operands(node)]
            picked = stored(node.inputs[1]) if node.op_type == "Gather" else slice(None)
            gains[node.outputs[0]] = np.concatenate(parts)[picked]
        elif amplified and node.op_type in ("Conv", "ConvTranspose"):
            _shrink_weights(graph, node, gains[node.inputs[0]])
        else:
            for name in amplified:
                _scale_input(graph, node, name, 1 / gains[name])


def _can_be_undone(tensor: ir.Value) -> bool:
    """Whether all that reads the tensor can take a scale for each channel."""
    readers = tensor.consumers()
    return bool(readers) and all(
        node.op_type in ("Conv", "ConvTranspose", "Add", "Sub")
        or (node.op_type in CARRIERS and _can_be_undone(node.outputs[0]))
        for node in readers
    )


def _scale_input(graph: OnnxGraph, reader: ir.Node, tensor: ir.Value, gains: NDArray) -> None:
    name = f"{reader.outputs[0].name}.gain{reader.inputs.index(tensor)}"
    factors = graph.constant(name, gains.reshape(1, -1, 1, 1))
    reader.prepend(product := make_node("Mul", [tensor, factors], f"{name}.output", name))
    set_inputs(reader, [product.outputs[0] if each is tensor else each for each in reader.inputs])


def _shrink_weights(graph: OnnxGraph, layer: ir.Node, gains: NDArray) -> None:
    quantizer = layer.inputs[1].producer()
    assert quantizer
    weights = stored(quantizer.inputs[0])
    if layer.op_type == "ConvTranspose":
        divisors = gains[:, None]
    else:
        groups = option(layer, "group")
        divisors = gains.reshape(groups, -1).repeat(len(weights) // groups, axis=0)
    graph.constant(quantizer.inputs[0].name, weights / divisors[..., None, None])
