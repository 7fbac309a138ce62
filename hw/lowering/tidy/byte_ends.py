"""Makes a graph that takes or gives uint8 do so in floats from 0 to 255, and records which ends those are."""

import numpy as np
from onnx import NodeProto, TensorProto, helper

from sonoflow.hw.lowering.nodes import BYTE_ENDS, MOVES, optional_input
from sonoflow.hw.lowering.tidy.draft import Draft

# A cast drops the fraction, and the core rounds. With a whole half, 255.0 would round to the even 254.
ALMOST_HALF = np.float32(0.5 - 2**-12)


def unwrap_byte_ends(draft: Draft) -> None:
    ends = []
    if draft.declared[draft.input] == TensorProto.UINT8:
        ends.append("input")
        for node in [node for node in draft.nodes if node.op_type == "DequantizeLinear"]:
            if draft.origin(node.input[0], MOVES) == draft.input:
                _quantize_in_front(draft, node)
    for output in draft.outputs:
        last = draft.producers().get(draft.origin(output, MOVES))
        if last and draft.declared[output] == TensorProto.UINT8 and _give_floats(draft, last):
            ends.append("output")
    if ends:
        draft.metadata[BYTE_ENDS] = " ".join(ends)


def _grid(draft: Draft, node: NodeProto) -> tuple[str, str, NodeProto]:
    """The node's scale, its zero point as a float, and the node that makes that."""
    zero_point = optional_input(node, 2) or draft.set_constant(f"{node.output[0]}.zero", np.uint8(0))
    cast = helper.make_node("Cast", [zero_point], [f"{node.output[0]}.shift"], to=TensorProto.FLOAT)
    return node.input[1], cast.output[0], cast


def _quantize_in_front(draft: Draft, dequantize: NodeProto) -> None:
    (scale, shift, cast), name = _grid(draft, dequantize), dequantize.output[0]
    quantize = helper.make_node(
        "QuantizeLinear", [f"{name}.scaled", *dequantize.input[1:]], [f"{name}.bytes"]
    )
    quantize.attribute.extend(dequantize.attribute)
    centre = helper.make_node("Sub", [dequantize.input[0], shift], [f"{name}.centred"])
    stretch = helper.make_node("Mul", [centre.output[0], scale], quantize.input[:1])
    dequantize.input[0] = quantize.output[0]
    draft.replace(dequantize, [cast, centre, stretch, quantize, dequantize])


def _give_floats(draft: Draft, last: NodeProto) -> bool:
    """Whether the bytes that `last` makes are pixels, and not the numbers of classes."""
    name, producers = last.output[0], draft.producers()
    if last.op_type == "QuantizeLinear":
        scale, shift, cast = _grid(draft, last)
        last.output[0] = f"{name}.bytes"
        dequantize = helper.make_node("DequantizeLinear", [*last.output, *last.input[1:]], [f"{name}.reals"])
        dequantize.attribute.extend(attribute for attribute in last.attribute if attribute.name == "axis")
        shrink = helper.make_node("Div", [dequantize.output[0], scale], [f"{name}.levels"])
        lift = helper.make_node("Add", [shrink.output[0], shift], [name])
        draft.replace(last, [last, cast, dequantize, shrink, lift])
        return True
    source = producers.get(draft.origin(last.input[0], (*MOVES, "Clip", "Min", "Max", "Cast")))
    if last.op_type != "Cast" or (source and source.op_type == "ArgMax"):
        return False
    rounds = source is not None and source.op_type == "Round"
    if source and rounds:
        source.op_type = "Identity"
    lowering = draft.set_constant(f"{name}.half", np.float32(0) if rounds else ALMOST_HALF)
    draft.replace(last, [helper.make_node("Sub", [last.input[0], lowering], [name], last.name)])
    return True
