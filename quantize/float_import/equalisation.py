"""Evens out the channels that share a quantizer, so that none loses its detail to another's range.

A channel is amplified in front of its quantizer, and the weights that read it shrink to match. One that lies
far from zero is moved there, and the next biases make up for it. The float result is the same, and so is the
hardware: gains and offsets only move the thresholds.
"""

from dataclasses import replace

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from sonoflow.hw.lowering.nodes import CONVOLUTIONS, make_node, operands, option, set_inputs, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.quantize.float_import.statistics import Channels

# A channel that is nearly silent on the calibration images may not be so on others, so its gain is limited.
LEAST_INFLUENCE = 1 / 64
CARRIERS = ("MaxPool", "AveragePool", "Resize", "Concat", "Gather")  # whose results have their inputs' gains


def equalise(graph: OnnxGraph, seen: dict[ir.Value, Channels], migration: float) -> None:
    """`migration`, from 0 to 1, is how much of the unevenness moves to the weights, as in SmoothQuant."""
    quantizers = [node for node in graph.nodes if node.op_type == "Quant" and node.inputs[0] in seen]
    free = [node for node in quantizers if node.inputs[0] != graph.input and _can_be_undone(node.outputs[0])]
    seen = seen | {node.outputs[0]: _remove_offsets(graph, node, seen[node.outputs[0]]) for node in free}
    gains: dict[ir.Value, NDArray] = {}
    for node in free:
        sharing = [seen[other.outputs[0]] for other in quantizers if other.inputs[1] == node.inputs[1]]
        gains[node.outputs[0]] = _gains(seen[node.outputs[0]], sharing, migration)
        apply_to_input(graph, "Mul", node, node.inputs[0], gains[node.outputs[0]])

    for node in list(graph.nodes):
        amplified = [tensor for tensor in dict.fromkeys(node.inputs) if tensor in gains]
        if amplified and node.op_type in CARRIERS:
            parts = [gains.get(tensor, np.ones_like(seen[tensor].peak)) for tensor in operands(node)]
            picked = stored(node.inputs[1]) if node.op_type == "Gather" else slice(None)
            gains[node.outputs[0]] = np.concatenate(parts)[picked]
        elif amplified and node.op_type in CONVOLUTIONS:
            weights = _float_weights(node)
            graph.constant(weights.name, stored(weights) / _for_each_weight(node, gains[node.inputs[0]]))
        else:
            for tensor in amplified:
                apply_to_input(graph, "Mul", node, tensor, 1 / gains[tensor])


def apply_to_input(graph: OnnxGraph, op: str, reader: ir.Node, tensor: ir.Value, numbers: NDArray) -> None:
    """Puts `op`, with a number for each channel, between the tensor and this one of its readers."""
    name = f"{reader.outputs[0].name}.{op}{reader.inputs.index(tensor)}"
    operand = graph.constant(name, numbers.reshape(1, -1, 1, 1))
    reader.prepend(node := make_node(op, [tensor, operand], f"{name}.output", name))
    set_inputs(reader, [node.outputs[0] if each is tensor else each for each in reader.inputs])


def _gains(channels: Channels, sharing: list[Channels], migration: float) -> NDArray:
    """Each channel gets the more of the quantizer's range, the greater its influence on the result."""
    most = max(each.influence.max() for each in sharing) + 1e-24
    highest = max(each.peak.max() for each in sharing)
    influence = (channels.influence / most).clip(min=LEAST_INFLUENCE)
    # The two are equal but for a channel of little influence, which is changed as little as they allow.
    for_weights = highest * channels.sensitivity / most / influence**migration
    for_values = highest * influence ** (1 - migration) / channels.peak
    return np.clip(1, for_weights, for_values)


def _remove_offsets(graph: OnnxGraph, quantizer: ir.Node, channels: Channels) -> Channels:
    """Only where every reader is a convolution without padding, since padding would get the offset too."""
    margin = (channels.high - channels.low) / 2
    offsets = np.clip(0, channels.low - margin, channels.high + margin).astype(np.float32)
    layers = quantizer.outputs[0].consumers()
    if not offsets.any() or any(each.op_type != "Conv" or any(option(each, "pads", [])) for each in layers):
        return channels
    apply_to_input(graph, "Sub", quantizer, quantizer.inputs[0], offsets)
    for layer in layers:
        moved = stored(_float_weights(layer)) * _for_each_weight(layer, offsets.astype(np.float64))
        graph.constant(layer.inputs[2].name, stored(layer.inputs[2]) + moved.sum((1, 2, 3)))
    return replace(channels, low=channels.low - offsets, high=channels.high - offsets)


def _can_be_undone(tensor: ir.Value) -> bool:
    """Whether all that reads the tensor can take a scale for each channel."""
    readers = tensor.consumers()
    return bool(readers) and all(
        node.op_type in (*CONVOLUTIONS, "Add", "Sub")
        or (node.op_type in CARRIERS and _can_be_undone(node.outputs[0]))
        for node in readers
    )


def _float_weights(layer: ir.Node) -> ir.Value:
    quantizer = layer.inputs[1].producer()
    assert quantizer
    return quantizer.inputs[0]


def _for_each_weight(layer: ir.Node, of_channels: NDArray) -> NDArray:
    """The value of the input channel that each weight reads."""
    if layer.op_type == "ConvTranspose":
        return of_channels[:, None, None, None]
    groups, outputs = option(layer, "group"), len(stored(_float_weights(layer)))
    return of_channels.reshape(groups, -1, 1, 1).repeat(outputs // groups, axis=0)
