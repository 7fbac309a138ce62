"""Brings an old graph up to opset 13, from which on the operators that we compile keep their inputs.

ONNX's own converter gives an old Resize the new one's defaults, which shift the image by part of a pixel. It
also renames tensors, and stops at the first operator that it does not know.
"""

import numpy as np
import onnx
from onnx import NodeProto
from qonnx.util.basic import remove_by_name

from sonoflow.hw.lowering.nodes import option, set_options
from sonoflow.hw.lowering.refusal import Refusal, retrained
from sonoflow.hw.lowering.tidy.draft import Draft

OPSET = 13
# Attributes that have become inputs, in the order of their ports.
NOW_INPUTS = {
    "Clip": ("min", "max"),
    "Pad": ("pads", "value"),
    "Slice": ("starts", "ends", "axes"),
    "Split": ("split",),
    "Squeeze": ("axes",),
    "Unsqueeze": ("axes",),
    "Upsample": ("scales",),
}


def upgrade_opset(draft: Draft) -> None:
    old = draft.opsets[""]
    if old >= OPSET:
        return
    draft.opsets[""] = OPSET
    for node in [node for node in draft.nodes if not node.domain and onnx.defs.has(node.op_type)]:
        _move_attributes(draft, node)
        remove_by_name(node.attribute, "spatial")
        if node.op_type in ("Upsample", "Resize") and old < 11:
            node.op_type = "Resize"
            node.input.insert(1, "")
            set_options(node, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        schema = onnx.defs.get_schema(node.op_type, OPSET)
        if node.op_type in ("Softmax", "LogSoftmax"):
            _keep_softmax_axes(draft, node)
        elif schema.deprecated or any(each.name not in schema.attributes for each in node.attribute):
            draft.replace(node, draft.set_aside(node))


def _move_attributes(draft: Draft, node: NodeProto) -> None:
    names = NOW_INPUTS.get(node.op_type, ()) if len(node.input) == 1 else ()
    for name in names:
        values = np.asarray(given := option(node, name, []))
        values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
        node.input.append("" if given == [] else draft.set_constant(f"{node.output[0]}.{name}", values))
        remove_by_name(node.attribute, name)


def _keep_softmax_axes(draft: Draft, node: NodeProto) -> None:
    """It used to run over its axis and all the later ones together."""
    axis = option(node, "axis", 1)
    set_options(node, axis=axis)
    if np.prod(draft.shape(node.input[0])[axis:][1:]) > 1:
        refusal = Refusal(
            "below opset 13 it runs over the rows or columns too, and so needs the whole frame",
            retrained("take it over the channels alone"),
        )
        draft.replace(node, draft.set_aside(node, refusal))
