"""Brings an old graph up to opset 13, from which on the operators that we compile keep their inputs.

ONNX's own converter gives an old Resize the new one's defaults, which shift the image by part of a pixel. It
also renames tensors, and stops at the first operator that it does not know.
"""

import numpy as np
import onnx
import onnx_ir as ir

from sonoflow.hw.lowering.nodes import option, replace_node, set_aside, set_inputs, set_options, shape_of
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.refusal import Refusal, retrained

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


def upgrade_opset(graph: OnnxGraph) -> None:
    old = graph.model.opset_imports[""]
    if old >= OPSET:
        return
    graph.model.opset_imports[""] = OPSET
    for node in [node for node in graph.nodes if not node.domain and onnx.defs.has(node.op_type)]:
        _move_attributes(graph, node)
        node.attributes.pop("spatial", None)
        if node.op_type in ("Upsample", "Resize") and old < 11:
            node.op_type = "Resize"
            set_inputs(node, [node.inputs[0], None, *node.inputs[1:]])
            set_options(node, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        schema = onnx.defs.get_schema(node.op_type, OPSET)
        if node.op_type in ("Softmax", "LogSoftmax"):
            _keep_softmax_axes(node)
        elif schema.deprecated or node.attributes.keys() - schema.attributes.keys():
            replace_node(node, set_aside(node))


def _move_attributes(graph: OnnxGraph, node: ir.Node) -> None:
    names = NOW_INPUTS.get(node.op_type, ()) if len(node.inputs) == 1 else ()
    for name in names:
        values = np.asarray(given := option(node, name, []))
        values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
        setting = None if given == [] else graph.constant(f"{node.outputs[0].name}.{name}", values, None)
        set_inputs(node, [*node.inputs, setting])
        node.attributes.pop(name, None)


def _keep_softmax_axes(node: ir.Node) -> None:
    """It used to run over its axis and all the later ones together."""
    axis = option(node, "axis", 1)
    set_options(node, axis=axis)
    if np.prod(shape_of(node.inputs[0])[axis:][1:]) > 1:
        refusal = Refusal(
            "below opset 13 it runs over the rows or columns too, and so needs the whole frame",
            retrained("take it over the channels alone"),
        )
        replace_node(node, set_aside(node, refusal))
