"""Puts quantizers into a float graph: where the compiler needs integers, and nowhere else.

Every quantizer costs thresholds and adds an error. So each goes as early as it can, in front of pooling,
enlargement and concatenation, and serves all that read its tensor. That also keeps the skips narrow.
"""

from typing import Any

import numpy as np
import onnx_ir as ir

from sonoflow.board.errors import UsageError
from sonoflow.hw.lowering.nodes import (
    CONVOLUTIONS,
    QONNX_DOMAIN,
    has_stored_settings,
    make_node,
    operands,
    option,
    set_inputs,
    stored,
    stored_input,
)
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.quantize.float_import.operators import ACTIVATIONS, POINTWISE, READ_INTEGERS, only_moves_values
from sonoflow.quantize.precision import Precision

DEFAULT_PRECISION = Precision(weights=8, activations=8)
PIXEL_SCALE = "pixels.scale"


def with_quantizers(network: OnnxGraph, precision: Precision) -> OnnxGraph:
    """The scales are still to be calibrated, but for the image's. Tensors that are joined share one."""
    graph = network.copy()
    layers = [node for node in graph.nodes if node.op_type in CONVOLUTIONS and _has_2d_kernel(node)]
    groups = _groups(graph)
    sources = [[node for node in graph.nodes if node.outputs[0] in group] for group in groups]
    known = [node.name for node in layers] + [node.name for group in sources for node in group]
    if unknown := precision.overrides.keys() - set(known):
        raise UsageError(f"The network has no {', '.join(sorted(unknown))}. It has {', '.join(known)}.")

    signs = [not all(_never_negative(graph, tensor) for tensor in group) for group in groups]
    for group, signed in zip(sources, signs, strict=True):
        named = [precision.overrides[node.name] for node in group if node.name in precision.overrides]
        scale = graph.constant(f"{group[0].outputs[0].name}.scale", 1)
        for node in group:
            bits = max(named, default=precision.activations)
            graph.interpose(_quantizer(graph, node.outputs[0], scale, bits, signed=signed))
    graph.interpose(_quantizer(graph, graph.input, graph.constant(PIXEL_SCALE, 1 / 255), 8, signed=False))
    for layer in layers:
        bits = precision.end_weights if layer in (layers[0], layers[-1]) else precision.weights
        _quantize_weights(graph, layer, precision.overrides.get(layer.name, bits))
    graph.prune()
    return graph


def _has_2d_kernel(layer: ir.Node) -> bool:
    """Any other layer is left as it is, for the compiler to refuse."""
    return has_stored_settings(layer) and stored(layer.inputs[1]).ndim == 4


def _quantizer(graph: OnnxGraph, tensor: ir.Value, scale: ir.Value, bits: int, *, signed: bool) -> ir.Node:
    inputs = [tensor, scale, graph.constant("zero_point", 0), graph.constant(f"bits.{bits}", bits)]
    kind: dict[str, Any] = {
        "signed": int(signed),
        "narrow": int(tensor.is_initializer()),
        "rounding_mode": "ROUND",
    }
    return make_node(
        "Quant", inputs, f"{tensor.name}.quantized", f"{tensor.name}/Quant", QONNX_DOMAIN, **kind
    )


def _quantize_weights(graph: OnnxGraph, layer: ir.Node, bits: int) -> None:
    """Layers that share their weights get a copy each, as they do in the hardware."""
    weights = stored(layer.inputs[1])
    transposed = layer.op_type == "ConvTranspose"
    outputs = weights.shape[1] * option(layer, "group") if transposed else len(weights)
    bias = stored(layer.inputs[2]) if any(layer.inputs[2:]) else np.zeros(outputs)
    peaks = abs(weights).max(axis=(int(not transposed), 2, 3), keepdims=True)
    scale = graph.constant(
        f"{layer.outputs[0].name}.weight_scale", np.maximum(peaks, 1e-6) / (2 ** (bits - 1) - 1)
    )
    quantizer = _quantizer(
        graph, graph.constant(f"{layer.outputs[0].name}.weight", weights), scale, bits, signed=True
    )
    layer.prepend(quantizer)
    set_inputs(
        layer, [layer.inputs[0], *quantizer.outputs, graph.constant(f"{layer.outputs[0].name}.bias", bias)]
    )


def _groups(graph: OnnxGraph) -> list[set[ir.Value]]:
    """The tensors to quantize, in groups that share a scale.

    A quantizer inside a function of one tensor makes a true sum or product of it, which needs more of them.
    """
    groups: list[set[ir.Value]] = []
    quantized: set[ir.Value] | None = None
    while quantized != (quantized := set[ir.Value]().union(*groups)):
        curves = _on_one_curve(graph, quantized)
        for node in graph.nodes:
            for tensor in _integer_operands(node, curves):
                group = _origins(graph, tensor)
                if graph.input not in group:
                    overlapping = [other for other in groups if other & group]
                    groups = [other for other in groups if not other & group] + [group.union(*overlapping)]
    return groups


def _on_one_curve(graph: OnnxGraph, quantized: set[ir.Value]) -> set[ir.Value]:
    """The results of the nodes whose operands are all pointwise functions of one tensor, as a GELU's are.

    The compiler may make integers of a Relu at once, so a new tensor starts there, as at a quantizer.
    """
    roots: dict[ir.Value, ir.Value] = {}
    results = set()
    for node in graph.nodes:
        shared = {roots.get(name, name) for name in operands(node)}
        if node.op_type in POINTWISE and len(shared) == 1:
            results.add(node.outputs[0])
            if node.op_type != "Relu" and node.outputs[0] not in quantized:
                roots[node.outputs[0]] = shared.pop()
    return results


def _integer_operands(node: ir.Node, curves: set[ir.Value]) -> list[ir.Value]:
    images = operands(node)
    if node.outputs[0] in curves:
        return []
    # After a PixelShuffle, neighbouring pixels may lie on different curves, which only the output can take.
    is_inner_shuffle = node.op_type == "DepthToSpace" and node.outputs[0].consumers()
    if node.op_type in ("ArgMax", "Add", "Sub", "MaxPool") or is_inner_shuffle:
        return [name for name in images if _is_bent(name, curves)]
    return images if node.op_type in ("Mul", *READ_INTEGERS) else []


def _origins(graph: OnnxGraph, tensor: ir.Value) -> set[ir.Value]:
    """The earliest tensors whose quantization, on one scale, makes `tensor` whole multiples of a step."""
    node = tensor.producer()
    if node is None:
        return {tensor}
    images = operands(node)
    if only_moves_values(node) and images:
        return _origins(graph, images[0])
    if node.op_type == "Concat":
        joined = set().union(*(_origins(graph, name) for name in images))
        return {tensor} if graph.input in joined else joined  # the image's scale is fixed
    if node.op_type in ("Mul", "Div") and images == [graph.input] == [node.inputs[0]]:
        factor = stored_input(node, 1, np.zeros(1))
        if factor.size == 1 and factor.item() > 0:
            return {graph.input}
    return {tensor}


def _is_bent(tensor: ir.Value, curves: set[ir.Value]) -> bool:
    """Whether an activation lies between the tensor and the last sum, which can add only straight lines."""
    node = tensor.producer()
    if node is None or node.op_type in READ_INTEGERS or (node.op_type in POINTWISE and tensor not in curves):
        return False
    images = operands(node)
    if node.op_type in ACTIVATIONS or (node.op_type == "Mul" and len(images) == 2):
        return True
    return any(_is_bent(name, curves) for name in images)


def _never_negative(graph: OnnxGraph, tensor: ir.Value) -> bool:
    """Judged by the operators and not by the images, so that no later image can prove it wrong."""
    never = {graph.input, *(each for each in graph.nodes.initializers.values() if (stored(each) >= 0).all())}
    for node in graph.nodes:
        if node.op_type == "Max":
            holds = not never.isdisjoint(node.inputs)
        elif node.op_type == "Clip":
            holds = not never.isdisjoint(node.inputs[:2]) and never.issuperset(filter(None, node.inputs[2:]))
        elif node.op_type in ("Add", "Mul", "Div", "Concat", "Min"):
            holds = never.issuperset(node.inputs)
        elif node.op_type in ("AveragePool", "Resize") or only_moves_values(node):
            holds = node.inputs[0] in never
        else:
            holds = node.op_type in ("Relu", "Sigmoid", "HardSigmoid", "Softplus", "Abs")
        if holds:
            never.add(node.outputs[0])
    return tensor in never
