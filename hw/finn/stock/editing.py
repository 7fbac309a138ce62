"""Adds nodes to a graph, for the steps in this folder. QONNX sorts the nodes after each step."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper
from qonnx.core.datatype import BaseDataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.util.basic import get_by_name

TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]


def add(model: ModelWrapper, op_type: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
    """An input is a tensor's name, or else a constant. Returns the name of the output."""
    names = [each if isinstance(each, str) else constant(model, each) for each in inputs]
    output = output or new_tensor(model)
    model.graph.node.append(helper.make_node(op_type, names, [output], **attributes))
    return output


def option(node: NodeProto, name: str, default: Any) -> Any:
    attribute = get_by_name(node.attribute, name)
    value = helper.get_attribute_value(attribute) if attribute else default
    return value.decode() if isinstance(value, bytes) else value


def new_tensor(model: ModelWrapper) -> str:
    name = model.make_new_valueinfo_name()
    model.graph.value_info.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
    return name


def constant(model: ModelWrapper, values: Any) -> str:
    """Numbers are float32, as all of FINN's are. An array of int64 stays so, to be a shape or indices."""
    is_index = isinstance(values, np.ndarray) and values.dtype == np.int64
    model.set_initializer(name := new_tensor(model), values if is_index else np.asarray(values, np.float32))
    return name


def thresholds(model: ModelWrapper, source: str, rows: np.ndarray, datatype: BaseDataType) -> str:
    """Counts the thresholds that each value of an NHWC tensor reaches, from the least value of `datatype`."""
    settings = {"out_dtype": datatype.name, "out_bias": float(datatype.min()), "data_layout": "NHWC"}
    return add(
        model, "MultiThreshold", source, rows.astype(np.float32), domain="qonnx.custom_op.general", **settings
    )


def set_output(model: ModelWrapper, tensor: str, shape: list[int]) -> None:
    """Makes `tensor` the graph's only output, and drops the nodes that it does not need."""
    model.graph.value_info.remove(model.get_tensor_valueinfo(tensor))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info(tensor, TensorProto.FLOAT, shape))
    drop_unused(model)


def drop_unused(model: ModelWrapper) -> None:
    def is_unused(node: NodeProto) -> bool:
        return not any(
            name == model.graph.output[0].name or model.find_consumers(name) for name in node.output
        )

    while unused := next(filter(is_unused, model.graph.node), None):
        model.graph.node.remove(unused)
