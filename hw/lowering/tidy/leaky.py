"""Names a PReLU that is written out, as relu(x) + c × relu(−x) by tf2onnx, or as max(x, c × x).

The general rules would take it for a curve that may turn, and spend a table on it. Here each tensor that is
a·x for x > 0 and b·x for x < 0 is followed, so the way in which it was written does not matter.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, helper

from sonoflow.hw.lowering.tidy.draft import Draft

JOINS = {"Add": np.add, "Sub": np.subtract, "Max": np.maximum, "Min": np.minimum}
FUNCTIONS: dict[str, Callable[[NDArray], NDArray]] = {
    "Neg": np.negative,
    "Abs": np.abs,
    "Relu": partial(np.maximum, 0),
}


class Hinge(NamedTuple):
    """A function of the tensor `x`, by its values at x = 1 and at x = −1."""

    x: str
    at_one: NDArray
    at_minus_one: NDArray


def name_leaky_rectifiers(draft: Draft) -> None:
    varying, hinges = draft.varying(), dict[str, Hinge]()
    for node in list(draft.nodes):
        operands = [name for name in node.input if name in varying]
        followed = [hinges.get(name, Hinge(name, np.ones(1, "f"), -np.ones(1, "f"))) for name in operands]
        if not (hinge := _after(draft, node, followed)):
            continue
        if (
            len(operands) == 2
            and (hinge.at_one == 1).all()
            and draft.shape(hinge.x) == draft.shape(*node.output)
        ):
            slopes = draft.set_constant(f"{node.output[0]}.slopes", -hinge.at_minus_one)
            draft.replace(node, [helper.make_node("PRelu", [hinge.x, slopes], node.output, node.name)])
        else:
            hinges[node.output[0]] = hinge


def _after(draft: Draft, node: NodeProto, operands: list[Hinge]) -> Hinge | None:
    if len({operand.x for operand in operands}) != 1:
        return None
    (x, *ends), known = operands[0], [draft.constants[name] for name in node.input if name in draft.constants]
    if node.op_type in FUNCTIONS:
        return Hinge(x, *map(FUNCTIONS[node.op_type], ends))
    if node.op_type in JOINS and len(operands) == len(node.input) == 2:
        return Hinge(x, *map(JOINS[node.op_type], ends, operands[1][1:]))
    if node.op_type in ("Max", "Min") and len(node.input) == 2 and known and not known[0].any():
        return Hinge(x, *(JOINS[node.op_type](end, 0) for end in ends))
    return Hinge(x, *(end * known[0] for end in ends)) if node.op_type == "Mul" and known else None
