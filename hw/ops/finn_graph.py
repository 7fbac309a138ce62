"""A graph as FINN has it: an ONNX model of FINN's nodes, with ours as custom operators between them.

Every node also carries its operator's class and settings, so that the graph can be read back as it was.
"""

import json
from dataclasses import asdict, fields
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper
from pydantic import TypeAdapter
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.base import CustomOp
from qonnx.util.basic import get_by_name, qonnx_make_model

from sonoflow.hw.ops.graph import INPUT, Graph, Node
from sonoflow.hw.ops.operator import FinnNode, Operator

__all__ = ["StreamOperator", "from_finn", "to_finn"]

FOR_FINN = {"backend": "fpgadataflow", "exec_mode": "cppsim"}  # "cppsim" has QONNX compute it in numpy


class StreamOperator(CustomOp):
    """Lets QONNX's executor and FINN's transformations pass through an operator of ours."""

    def get_nodeattr_types(self) -> dict[str, Any]:
        return {"operator": ("s", True, ""), "settings": ("s", True, "")}

    def make_shape_compatible_op(self, model: ModelWrapper) -> NodeProto:
        return self.make_const_shape_op(model.get_tensor_shape(self.onnx_node.output[0]))

    def infer_node_datatype(self, model: ModelWrapper) -> None:
        for name in self.onnx_node.output:
            model.set_tensor_datatype(name, _read_operator(self.onnx_node).output.datatype)

    def execute_node(self, context: dict[str, Any], graph: GraphProto) -> None:
        op = _read_operator(self.onnx_node)
        result = op.compute(*(context[name][0] for name in self.onnx_node.input))
        context.update(
            dict.fromkeys(self.onnx_node.output, result.reshape(op.output.shape).astype(np.float32))
        )

    def verify_node(self) -> list[str]:
        return []


def to_finn(graph: Graph) -> ModelWrapper:
    streams = {
        name: helper.make_tensor_value_info(name, TensorProto.FLOAT, tensor.shape)
        for name, tensor in graph.tensors.items()
    }
    ends = [streams.pop(INPUT)], [streams.pop(graph.output)]
    model = ModelWrapper(
        qonnx_make_model(helper.make_graph([], "sonoflow", *ends, value_info=[*streams.values()]))
    )
    for name, tensor in graph.tensors.items():
        model.set_tensor_datatype(name, tensor.datatype)
    model.graph.node.extend([_write_node(model, node) for node in graph.nodes])
    model.set_metadata_prop(
        "sonoflow", json.dumps({f.name: getattr(graph, f.name) for f in fields(graph)[1:]})
    )
    return model


def from_finn(model: ModelWrapper) -> Graph:
    def read(proto: NodeProto) -> Node:
        op = _read_operator(proto)
        return Node(
            op, tuple(proto.input[: len(op.inputs)]), tuple(proto.output), proto.doc_string, proto.name
        )

    facts = json.loads(model.get_metadata_prop("sonoflow"))
    return Graph(tuple(map(read, model.graph.node)), **facts | {"pixel_range": tuple(facts["pixel_range"])})


def _write_node(model: ModelWrapper, node: Node) -> NodeProto:
    op, finn = node.op, node.op.as_finn_node() or FinnNode("StreamOperator", {})
    settings = {field.name: getattr(op, field.name) for field in fields(op)}
    arrays = {name: settings.pop(name) for name in list(settings) if isinstance(settings[name], np.ndarray)}
    for name, datatype in finn.constants.items():
        model.set_initializer(f"{node.name}_{name}", arrays[name].astype(np.float32))
        model.set_tensor_datatype(f"{node.name}_{name}", DataType[datatype])
    style = finn.op_type.partition("_")[2].rpartition("_")[2]  # FINN's names end in _rtl or _hls
    return helper.make_node(
        finn.op_type,
        [*node.inputs, *(f"{node.name}_{name}" for name in finn.constants)],
        node.outputs,
        name=node.name,
        doc_string=node.layer,
        domain=f"finn.custom_op.fpgadataflow.{style}" if style else __name__,
        operator=f"{type(op).__module__.rpartition('.')[2]}.{type(op).__name__}",
        settings=json.dumps(settings, default=_plain),
        **{name: numpy_helper.from_array(array) for name, array in arrays.items()},
        **(FOR_FINN | finn.attributes if style else {}),
    )


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else asdict(value)


def _read_operator(proto: NodeProto) -> Operator:
    name, settings = (get_by_name(proto.attribute, key).s.decode() for key in ("operator", "settings"))
    arrays = {each.name: numpy_helper.to_array(each.t) for each in proto.attribute if each.HasField("t")}
    return _reader(name).validate_python(json.loads(settings) | arrays)


@cache
def _reader(name: str) -> TypeAdapter[Operator]:
    module, class_name = name.split(".")
    return TypeAdapter(getattr(import_module(f"{__package__}.{module}"), class_name))
