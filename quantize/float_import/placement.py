"""Puts quantizers into a float graph: where the compiler needs integers, and nowhere else.

Every quantizer costs thresholds and adds an error. So each goes as early as it can, in front of pooling,
enlargement and concatenation, and serves all that read its tensor. That also keeps the skips narrow.
"""

from copy import deepcopy

import numpy as np

from sonoflow.board.errors import UsageError
from sonoflow.hw.lowering.tidy.draft import QONNX_DOMAIN
from sonoflow.quantize.float_import.graph import CONVOLUTIONS, Graph, Node
from sonoflow.quantize.float_import.operators import ACTIVATIONS, POINTWISE, READ_INTEGERS, only_moves_values
from sonoflow.quantize.precision import Precision

DEFAULT_PRECISION = Precision(weights=8, activations=8)
PIXEL_SCALE = "pixels.scale"


def with_quantizers(network: Graph, precision: Precision) -> Graph:
    """The scales are still to be calibrated, but for the image's. Tensors that are joined share one."""
    graph = deepcopy(network)
    layers = [node for node in graph.nodes if node.op in CONVOLUTIONS and _has_2d_kernel(graph, node)]
    groups = _groups(graph)
    sources = [[node for node in graph.nodes if node.output in group] for group in groups]
    known = [node.name for node in layers] + [node.name for group in sources for node in group]
    if unknown := precision.overrides.keys() - set(known):
        raise UsageError(f"The network has no {', '.join(sorted(unknown))}. It has {', '.join(known)}.")

    for group in sources:
        named = [precision.overrides[node.name] for node in group if node.name in precision.overrides]
        signed = not all(_never_negative(network, node.output) for node in group)
        scale = graph.constant(f"{group[0].output}.scale", 1)
        for node in group:
            bits = max(named, default=precision.activations)
            graph.interpose(_quantizer(graph, node.output, scale, bits, signed=signed))
    graph.interpose(_quantizer(graph, graph.input, graph.constant(PIXEL_SCALE, 1 / 255), 8, signed=False))
    for layer in layers:
        bits = precision.end_weights if layer in (layers[0], layers[-1]) else precision.weights
        _quantize_weights(graph, layer, precision.overrides.get(layer.name, bits))
    return graph


def _has_2d_kernel(graph: Graph, layer: Node) -> bool:
    """Any other layer is left as it is, for the compiler to refuse."""
    return graph.operands(layer) == layer.inputs[:1] and graph.constants[layer.inputs[1]].ndim == 4


def _quantizer(graph: Graph, tensor: str, scale: str, bits: int, *, signed: bool) -> Node:
    inputs = [tensor, scale, graph.constant("zero_point", 0), graph.constant(f"bits.{bits}", bits)]
    attributes = {"signed": int(signed), "narrow": int(tensor in graph.constants), "rounding_mode": "ROUND"}
    return Node("Quant", f"{tensor}/Quant", inputs, f"{tensor}.quantized", attributes, QONNX_DOMAIN)


def _quantize_weights(graph: Graph, layer: Node, bits: int) -> None:
    """Layers that share their weights get a copy each, as they do in the hardware."""
    weights = graph.constants[layer.inputs[1]]
    transposed = layer.op == "ConvTranspose"
    outputs = weights.shape[1] * layer.attributes["group"] if transposed else len(weights)
    bias = graph.constants[layer.inputs[2]] if any(layer.inputs[2:]) else np.zeros(outputs)
    peaks = abs(weights).max(axis=(int(not transposed), 2, 3), keepdims=True)
    scale = graph.constant(f"{layer.output}.weight_scale", np.maximum(peaks, 1e-6) / (2 ** (bits - 1) - 1))
    quantizer = _quantizer(graph, graph.constant(f"{layer.output}.weight", weights), scale, bits, signed=True)
    graph.nodes.insert(graph.nodes.index(layer), quantizer)
    layer.inputs[1:] = [quantizer.output, graph.constant(f"{layer.output}.bias", bias)]


def _groups(graph: Graph) -> list[set[str]]:
    """The tensors to quantize, in groups that share a scale.

    A quantizer inside a function of one tensor makes a true sum or product of it, which needs more of them.
    """
    groups: list[set[str]] = []
    quantized: set[str] | None = None
    while quantized != (quantized := set[str]().union(*groups)):
        curves = _on_one_curve(graph, quantized)
        for node in graph.nodes:
            for tensor in _integer_operands(graph, node, curves):
                group = _origins(graph, tensor)
                if graph.input not in group:
                    overlapping = [other for other in groups if other & group]
                    groups = [other for other in groups if not other & group] + [group.union(*overlapping)]
    return groups


def _on_one_curve(graph: Graph, quantized: set[str]) -> set[str]:
    """The results of the nodes whose operands are all pointwise functions of one tensor, as a GELU's are.

    The compiler may make integers of a Relu at once, so a new tensor starts there, as at a quantizer.
    """
    roots: dict[str, str] = {}
    results = set()
    for node in graph.nodes:
        shared = {roots.get(name, name) for name in graph.operands(node)}
        if node.op in POINTWISE and len(shared) == 1:
            results.add(node.output)
            if node.op != "Relu" and node.output not in quantized:
                roots[node.output] = shared.pop()
    return results


def _integer_operands(graph: Graph, node: Node, curves: set[str]) -> list[str]:
    operands = graph.operands(node)
    if node.output in curves:
        return []
    # After a PixelShuffle, neighbouring pixels may lie on different curves, which only the output can take.
    is_inner_shuffle = node.op == "DepthToSpace" and graph.readers(node.output)
    if node.op in ("ArgMax", "Add", "Sub", "MaxPool") or is_inner_shuffle:
        return [name for name in operands if _is_bent(graph, name, curves)]
    return operands if node.op in ("Mul", *READ_INTEGERS) else []


def _origins(graph: Graph, tensor: str) -> set[str]:
    """The earliest tensors whose quantization, on one scale, makes `tensor` whole multiples of a step."""
    node = graph.producer(tensor)
    if node is None:
        return {tensor}
    operands = graph.operands(node)
    if only_moves_values(node) and operands:
        return _origins(graph, operands[0])
    if node.op == "Concat":
        joined = set().union(*(_origins(graph, name) for name in operands))
        return {tensor} if graph.input in joined else joined  # the image's scale is fixed
    if node.op in ("Mul", "Div") and operands == [graph.input] == node.inputs[:1]:
        factor = graph.constants[node.inputs[1]]
        if factor.size == 1 and factor.item() > 0:
            return {graph.input}
    return {tensor}


def _is_bent(graph: Graph, tensor: str, curves: set[str]) -> bool:
    """Whether an activation lies between the tensor and the last sum, which can add only straight lines."""
    node = graph.producer(tensor)
    if node is None or node.op in READ_INTEGERS or (node.op in POINTWISE and tensor not in curves):
        return False
    operands = graph.operands(node)
    if node.op in ACTIVATIONS or (node.op == "Mul" and len(operands) == 2):
        return True
    return any(_is_bent(graph, name, curves) for name in operands)


def _never_negative(graph: Graph, tensor: str) -> bool:
    """Judged by the operators and not by the images, so that no later image can prove it wrong."""
    never = {graph.input, *(name for name, values in graph.constants.items() if (values >= 0).all())}
    for node in graph.nodes:
        if node.op == "Max":
            holds = not never.isdisjoint(node.inputs)
        elif node.op == "Clip":
            holds = not never.isdisjoint(node.inputs[:2]) and never.issuperset(filter(None, node.inputs[2:]))
        elif node.op in ("Add", "Mul", "Div", "Concat", "Min"):
            holds = never.issuperset(node.inputs)
        elif node.op in ("AveragePool", "Resize") or only_moves_values(node):
            holds = node.inputs[0] in never
        else:
            holds = node.op in ("Relu", "Sigmoid", "HardSigmoid", "Softplus", "Abs")
        if holds:
            never.add(node.output)
    return tensor in never
