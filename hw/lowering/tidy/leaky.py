"""Names a PReLU that is written out, as relu(x) + c × relu(−x) by tf2onnx, or as max(x, c × x).

The general rules would take it for a curve that may turn, and spend a table on it. Here each tensor that is
a·x for x > 0 and b·x for x < 0 is followed, so the way in which it was written does not matter.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from sonoflow.hw.lowering.nodes import make_node, operands, replace_node, shape_of, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph

JOINS = {"Add": np.add, "Sub": np.subtract, "Max": np.maximum, "Min": np.minimum}
FUNCTIONS: dict[str, Callable[[NDArray], NDArray]] = {
    "Neg": np.negative,
    "Abs": np.abs,
    "Relu": partial(np.maximum, 0),
}


class Hinge(NamedTuple):
    """A function of the tensor `x`, by its values at x = 1 and at x = −1."""

    x: ir.Value
    at_one: NDArray
    at_minus_one: NDArray


def name_leaky_rectifiers(graph: OnnxGraph) -> None:
    hinges: dict[ir.Value, Hinge] = {}
    for node in graph.image_nodes:
        followed = [hinges.get(x, Hinge(x, np.ones(1, "f"), -np.ones(1, "f"))) for x in operands(node)]
        if not (hinge := _after(node, followed)):
            continue
        (result,) = node.outputs
        if len(followed) == 2 and (hinge.at_one == 1).all() and shape_of(hinge.x) == shape_of(result):
            slopes = graph.constant(f"{result.name}.slopes", -hinge.at_minus_one, None)
            replace_node(node, [make_node("PRelu", [hinge.x, slopes], result.name, node.name)])
        else:
            hinges[result] = hinge


def _after(node: ir.Node, hinges: list[Hinge]) -> Hinge | None:
    if len({hinge.x for hinge in hinges}) != 1:
        return None
    (x, *ends), known = hinges[0], [stored(each) for each in node.inputs if each and each.is_initializer()]
    if node.op_type in FUNCTIONS:
        return Hinge(x, *map(FUNCTIONS[node.op_type], ends))
    if node.op_type in JOINS and len(hinges) == len(node.inputs) == 2:
        return Hinge(x, *map(JOINS[node.op_type], ends, hinges[1][1:]))
    if node.op_type in ("Max", "Min") and len(node.inputs) == 2 and known and not known[0].any():
        return Hinge(x, *(JOINS[node.op_type](end, 0) for end in ends))
    return Hinge(x, *(end * known[0] for end in ends)) if node.op_type == "Mul" and known else None
