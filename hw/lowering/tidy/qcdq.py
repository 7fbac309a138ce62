"""Turns each QuantizeLinear, Clip and DequantizeLinear into one of QONNX's quantizers.

QONNX's own QCDQToQuant leaves out weights that are stored as clipped integers, as Brevitas writes them.
"""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper
from qonnx.custom_op.general.intquant import max_int, min_int

from sonoflow.hw.lowering.nodes import MOVES, option, optional_input
from sonoflow.hw.lowering.tidy.draft import QONNX_DOMAIN, Draft

TYPE_RANGES: dict[int, tuple[int, ...]] = {TensorProto.INT8: (-128, 127), TensorProto.UINT8: (0, 255)}
KINDS = {
    (min_int(signed, narrow, bits), max_int(signed, narrow, bits)): (signed, narrow, bits)
    for signed, narrow, bits in product((0, 1), (0, 1), range(2, 9))
}


def fuse_qcdq(draft: Draft) -> None:
    """A chain that is no quantizer of 2 to 8 bits stays to be refused, unless it is a constant bias."""
    producers = draft.producers()
    draft.nodes = [
        _fused(draft, node, producers) if node.op_type == "DequantizeLinear" else node for node in draft.nodes
    ]
    if any(node.op_type == "DequantizeLinear" for node in producers.values()):
        _drop_repeats(draft)


def _drop_repeats(draft: Draft) -> None:
    """ONNX Runtime repeats a quantizer after each reshape, which would break a PixelShuffle's chain."""
    quantizers = {node.output[0]: node for node in draft.nodes if node.op_type == "Quant"}
    for name, node in quantizers.items():
        earlier = quantizers.get(draft.origin(node.input[0], MOVES))
        if earlier and earlier.attribute == node.attribute:
            grids = [
                [draft.constants[each].ravel().tolist() for each in q.input[1:]] for q in (earlier, node)
            ]
            if grids[0] == grids[1] and len(grids[0][0]) == 1:
                draft.replace(node, [helper.make_node("Identity", node.input[:1], [name])])


def _fused(draft: Draft, node: NodeProto, producers: dict[str, NodeProto]) -> NodeProto:
    integers, name = node.input[0], node.output[0]
    ends = TYPE_RANGES.get(draft.types[integers].tensor_type.elem_type)
    if (clip := producers.get(integers)) and clip.op_type == "Clip":
        integers, ends = clip.input[0], tuple(int(draft.constants.get(end, 0)) for end in clip.input[1:])
    if not (grid := _grid(draft, node)):
        return node
    scale, zero_point = grid
    quantize = producers.get(integers)
    if integers in draft.constants:
        reals = draft.set_constant(
            f"{name}.reals", ((draft.constants[integers] - zero_point) * scale).astype("f")
        )
        if ends is None:
            return helper.make_node("Identity", [reals], [name])
    elif quantize and quantize.op_type == "QuantizeLinear" and np.array_equal(_grid(draft, quantize), grid):
        reals = quantize.input[0]
    else:
        return node
    if ends not in KINDS:
        return node
    signed, narrow, bits = KINDS[ends]
    settings: dict[str, ArrayLike] = {"scale": scale, "zero_point": zero_point, "bits": np.float32(bits)}
    inputs = [reals, *(draft.set_constant(f"{name}.{key}", values) for key, values in settings.items())]
    return helper.make_node(
        "Quant", inputs, [name], node.name, domain=QONNX_DOMAIN, signed=signed, narrow=narrow
    )


def _grid(draft: Draft, node: NodeProto) -> tuple[np.ndarray, ...]:
    """The scale and the zero point, shaped to broadcast. Nothing, if they are computed from the image."""
    if any(name not in draft.constants for name in node.input[1:] if name):
        return ()
    scale, zero_point = np.broadcast_arrays(
        draft.constants[node.input[1]], draft.constants.get(optional_input(node, 2), 0)
    )
    shape = [1] * len(draft.shape(node.input[0]))
    if scale.size > 1:
        shape[option(node, "axis", 1)] = -1
    return tuple(values.astype(np.float32).reshape(shape) for values in (scale, zero_point))
