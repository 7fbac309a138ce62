"""The operators that a float network may use, sorted by what each means for its quantizers."""

from pathlib import Path

import numpy as np

from sonoflow.board.errors import SonoflowError
from sonoflow.quantize.float_import.graph import CONVOLUTIONS, Graph, Node

RECTIFIERS = ("Relu", "LeakyRelu", "PRelu", "Clip", "Abs", "Gelu", "Elu", "Softplus", "Mish")
ACTIVATIONS = (*RECTIFIERS, "Sigmoid", "Tanh", "HardSigmoid")
ARITHMETIC = ("Add", "Sub", "Mul", "Div")
REARRANGEMENTS = ("MaxPool", "DepthToSpace", "SpaceToDepth", "Gather", "Slice", "Pad", "Resize")
OPERATORS = (
    *CONVOLUTIONS,
    *ACTIVATIONS,
    *ARITHMETIC,
    *REARRANGEMENTS,
    *("BatchNormalization", "AveragePool", "Concat", "ArgMax"),
)
WHOLE_FRAME = ("GlobalAveragePool", "GlobalMaxPool", "InstanceNormalization", "GroupNormalization")


def only_moves_values(node: Node) -> bool:
    """Whether each value of the result is one of the input's, or zero."""
    return node.op in REARRANGEMENTS and (node.op != "Resize" or node.attributes["mode"] == "nearest")


def is_activation(graph: Graph, node: Node) -> bool:
    """SiLU and Hardswish are exported as the product of a tensor and its own sigmoid."""
    factors = [graph.producer(name) for name in node.inputs] if node.op == "Mul" else []
    return node.op in ACTIVATIONS or any(
        factor and factor.op in ("Sigmoid", "HardSigmoid") and factor.inputs[0] in node.inputs
        for factor in factors
    )


def check_operators(graph: Graph, path: Path) -> None:
    """Lists the nodes that cannot be quantized. Their sizes and strides are for the compiler to judge."""
    problems = [
        f"  {node.op} {node.name!r}: {why}." for node in graph.nodes if (why := _problem(graph, node))
    ]
    if problems:
        raise SonoflowError(
            "\n".join(
                [
                    f"{path} cannot be imported:",
                    *problems,
                    f"A network may use {', '.join(sorted(OPERATORS))}. "
                    "Replacing a layer changes its result, so train it again afterwards.",
                ]
            )
        )


def _problem(graph: Graph, node: Node) -> str | None:
    if node.op in WHOLE_FRAME:
        return "it needs the whole frame before its first pixel, and the core streams"
    if node.op not in OPERATORS:
        return "no hardware block computes it"
    if node.op not in (*ARITHMETIC, "Concat") and graph.operands(node) != node.inputs[:1]:
        return "its weights or settings depend on the image"
    if not all(np.isfinite(graph.constants[name]).all() for name in node.inputs if name in graph.constants):
        return "it holds NaN or infinite values"
    if node.op == "ArgMax" and (node is not graph.nodes[-1] or node.attributes["axis"] != 1):
        return "an ArgMax must be the last layer, and choose among the channels"
    if node.op in ("Gather", "Concat") and node.attributes["axis"] not in (1, -3):
        return "it does not work on the channels"
    if node.op == "Slice" and not _slices_channels(graph, node):
        return "it crops the image, and only a run of channels can be sliced"
    if node.op == "Gather" and graph.constants[node.inputs[1]].ndim != 1:
        return "it drops the axis of the channels"
    if node.op in CONVOLUTIONS and graph.constants[node.inputs[1]].ndim != 4:
        return "it is not two-dimensional"
    return None


def _slices_channels(graph: Graph, node: Node) -> bool:
    axes_and_steps = [graph.constants[name].tolist() for name in node.inputs[3:] if name]
    return axes_and_steps in ([[1]], [[1], [1]], [[-3]], [[-3], [1]])
