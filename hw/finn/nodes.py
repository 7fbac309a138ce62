"""Answers FINN's questions about the nodes of a design, so that its analyses and its executor tell the truth.

QONNX finds the classes of FINN's RTL domain here, in `custom_op`: FINN's own, and one for each operator.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from finn.custom_op.fpgadataflow import rtl
from finn.custom_op.fpgadataflow.hwcustomop import HWCustomOp
from onnx import AttributeProto, GraphProto, NodeProto
from qonnx.core.datatype import BaseDataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import add_op_to_domain

from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.finn.graph import RTL_DOMAIN, attributes_of, own_op_type, read_operator
from sonoflow.hw.ops.catalogue import implementations
from sonoflow.hw.ops.core.operator import IMPLEMENTATION, Operator
from sonoflow.hw.ops.core.tensor import Tensor

ATTRIBUTE_TYPES = {
    AttributeProto.INT: ("i", False, 0),
    AttributeProto.FLOAT: ("f", False, 0.0),
    AttributeProto.STRING: ("s", False, ""),
    AttributeProto.INTS: ("ints", False, []),
}
FINNS_BLOCKS = ("MVAU_rtl", "Thresholding_rtl", "StreamingFIFO_rtl", "StreamingDataWidthConverter_rtl")


def folded_shape(tensor: Tensor, lanes: int) -> list[int]:
    """The last axis is a beat."""
    if tensor.channels % lanes:
        return [1, tensor.size // lanes, lanes]
    return [*tensor.shape[:3], tensor.channels // lanes, lanes]


class OperatorNode(HWCustomOp):
    """It answers from the operator that its attributes describe at that moment."""

    @property
    def op(self) -> Operator:
        return read_operator(self.onnx_node)

    def get_nodeattr_types(self) -> dict[str, Any]:
        present = (each for each in self.onnx_node.attribute if each.type in ATTRIBUTE_TYPES)
        return {each.name: ATTRIBUTE_TYPES[each.type] for each in present} | super().get_nodeattr_types()

    def get_exp_cycles(self) -> int:
        return self.op.cycles

    def _cost(self, fpgapart: str) -> Resources:
        return self.op.cost("zynq7" if fpgapart.lower()[2:3] == "7" else "zynqmp")

    def lut_estimation(self, fpgapart: str) -> int:
        return self._cost(fpgapart).lut

    def bram_estimation(self, fpgapart: str) -> int:
        return round(2 * self._cost(fpgapart).bram36)

    def uram_estimation(self, fpgapart: str) -> int:
        return self._cost(fpgapart).uram

    def dsp_estimation(self, fpgapart: str) -> int:
        return self._cost(fpgapart).dsp

    # An input after the streams is an initializer, of which only FINN's own classes have something to say.

    def get_folded_input_shape(self, ind: int = 0) -> Sequence[int]:
        op = self.op
        if ind < len(op.inputs):
            return folded_shape(op.inputs[ind], op.input_lanes[ind])
        return super().get_folded_input_shape(ind)

    def get_folded_output_shape(self, ind: int = 0) -> Sequence[int]:
        op = self.op
        return folded_shape(op.output, op.output_lanes)

    def get_instream_width(self, ind: int = 0) -> int:
        op = self.op
        if ind < len(op.inputs):
            return op.input_lanes[ind] * op.inputs[ind].bits
        return super().get_instream_width(ind) or 0

    def get_outstream_width(self, ind: int = 0) -> int:
        op = self.op
        return op.output_lanes * op.output.bits


class OwnNode(OperatorNode):
    """An operator for which FINN has no RTL."""

    def get_input_datatype(self, ind: int = 0) -> BaseDataType:
        return self.op.inputs[ind].datatype

    def get_output_datatype(self, ind: int = 0) -> BaseDataType:
        return self.op.output.datatype

    def get_normal_input_shape(self, ind: int = 0) -> Sequence[int]:
        return self.op.inputs[ind].shape

    def get_normal_output_shape(self, ind: int = 0) -> Sequence[int]:
        return self.op.output.shape

    def infer_node_datatype(self, model: ModelWrapper) -> None:
        for name in self.onnx_node.output:
            model.set_tensor_datatype(name, self.get_output_datatype())

    def execute_node(self, context: dict[str, Any], graph: GraphProto) -> None:
        op = read_operator(self.onnx_node, context)
        result = op.compute(*(context[name][0] for name in self.onnx_node.input[: len(op.inputs)]))
        context.update(
            dict.fromkeys(self.onnx_node.output, result.reshape(op.output.shape).astype(np.float32))
        )


def as_we_build_it(finns: type) -> type:
    """FINN's estimates are of its own wrappers and memories, and assume four products in every DSP.

    FINN's class still computes the values, and still stands for a node of any graph that is not ours.
    """

    def choose(cls: type, onnx_node: NodeProto, **keywords: Any) -> Any:
        is_ours = IMPLEMENTATION in attributes_of(onnx_node)
        return object.__new__(cls) if is_ours else finns(onnx_node, **keywords)

    return type(finns.__name__, (OperatorNode, finns), {"__new__": choose})


custom_op = dict(rtl.custom_op)
for _name in map(own_op_type, implementations().values()):
    custom_op[_name] = type(_name, (OwnNode,), {})
for _name in FINNS_BLOCKS:  # QONNX may have looked these up already
    custom_op[_name] = as_we_build_it(rtl.custom_op[_name])
    add_op_to_domain(RTL_DOMAIN, custom_op[_name])
