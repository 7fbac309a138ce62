"""A copy of the user's graph that is easy to edit."""

import shlex
from collections.abc import Collection
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import ModelProto, NodeProto, TensorProto, TypeProto, ValueInfoProto, helper, inliner, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import REFUSED, REFUSED_DOMAIN, needed_for, set_options
from sonoflow.hw.lowering.refusal import Refusal

MAX_IMAGE_CHANNELS = 4
MAX_SIDE = 4096
LEAST_IR_VERSION = 7  # that of opset 13
QONNX_DOMAIN = "qonnx.custom_op.general"


def sides(description: TypeProto) -> list[int]:
    """A side that is not fixed is 0."""
    return [side.dim_value for side in description.tensor_type.shape.dim]


def is_channels_last(shape: list[int]) -> bool:
    """Of a graph's input."""
    return not 0 < shape[1] <= MAX_IMAGE_CHANNELS


def image_input(proto: ModelProto) -> ValueInfoProto:
    """Old exporters list the weights as inputs too."""
    constants = {tensor.name for tensor in proto.graph.initializer}
    inputs = [info for info in proto.graph.input if info.name not in constants]
    shapes = [
        [side.dim_value or side.dim_param for side in info.type.tensor_type.shape.dim] for info in inputs
    ]
    if len(shapes) != 1 or len(shapes[0]) != 4:
        raise SonoflowError(
            f"The graph has inputs of the shapes {shapes}. Export a network with one input, of the shape "
            "(1, channels, height, width) or (1, height, width, channels)."
        )
    shape, kind = sides(inputs[0].type), inputs[0].type.tensor_type.elem_type
    if not 0 < shape[3 if is_channels_last(shape) else 1] <= MAX_IMAGE_CHANNELS:
        raise SonoflowError(
            f"The graph takes frames of the shape {shapes[0]}, "
            f"but an image has 1 to {MAX_IMAGE_CHANNELS} channels."
        )
    if kind not in (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.UINT8):
        raise SonoflowError(
            f"The graph takes {TensorProto.DataType.Name(kind).lower()} pixels. "
            "Export it for float32, float16 or uint8."
        )
    return inputs[0]


class Draft:
    """Whatever is float16 in the file is float32 here."""

    def __init__(self, proto: ModelProto) -> None:
        proto = inliner.inline_local_functions(proto) if proto.functions else proto
        self.nodes: list[NodeProto] = [deepcopy(node) for node in proto.graph.node]
        self.opsets = {
            "" if opset.domain == "ai.onnx" else opset.domain: opset.version for opset in proto.opset_import
        }
        self.outputs = [info.name for info in proto.graph.output]
        self.constants: dict[str, NDArray[Any]] = {}
        self.types: dict[str, TypeProto] = {}
        self.declared = {
            info.name: info.type.tensor_type.elem_type for info in (*proto.graph.input, *proto.graph.output)
        }
        self.metadata = {entry.key: entry.value for entry in proto.metadata_props}
        self._ir_version = max(proto.ir_version, LEAST_IR_VERSION)
        for tensor in proto.graph.initializer:
            self.set_constant(tensor.name, numpy_helper.to_array(tensor))

        image = image_input(proto)
        self.input, (batch, *shape) = image.name, sides(image.type)
        if batch > 1 or not all(0 < side <= MAX_SIDE for side in shape):
            fixed = "480,640,{2}" if is_channels_last([batch, *shape]) else "{0},480,640"
            raise SonoflowError(
                f"The graph takes frames of the shape {[side or 'any' for side in (batch, *shape)]}, and the "
                f"core needs one at a time, with fixed sides of up to {MAX_SIDE}. Export it so, or fix open "
                "sides with: python -m onnxruntime.tools.make_dynamic_shape_fixed "
                f"--input_name {shlex.quote(self.input)} --input_shape 1,{fixed.format(*shape)} FILE NEW_FILE"
            )
        self.set_shape(self.input, [1, *shape])

    def shape(self, tensor: str) -> list[int]:
        return sides(self.types[tensor])

    def set_shape(self, tensor: str, shape: list[int]) -> None:
        kind = self.types[tensor].tensor_type.elem_type if tensor in self.types else TensorProto.FLOAT
        self.types[tensor] = helper.make_tensor_type_proto(kind, shape)

    def set_constant(self, name: str, values: ArrayLike) -> str:
        array = np.asarray(values)
        array = self.constants[name] = array.astype(np.float32) if array.dtype == np.float16 else array
        self.types[name] = helper.make_tensor_type_proto(
            helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        return name

    def producers(self) -> dict[str, NodeProto]:
        return {name: node for node in self.nodes for name in node.output}

    def origin(self, tensor: str, through: Collection[str]) -> str:
        """The tensor from which this one comes by these operators alone."""
        producers = self.producers()
        while tensor in producers and producers[tensor].op_type in through:
            tensor = producers[tensor].input[0]
        return tensor

    def replace(self, old: NodeProto, new: list[NodeProto]) -> None:
        place = next(place for place, node in enumerate(self.nodes) if node is old)
        self.nodes[place : place + 1] = new

    def set_aside(self, node: NodeProto, refusal: Refusal | None = None) -> list[NodeProto]:
        """Nodes that only know their outputs' shapes. Without `refusal`, the operator itself is the cause."""
        asides = []
        for output in filter(None, node.output):
            name = node.name or node.output[0]
            asides.append(helper.make_node(REFUSED, node.input, [output], name, domain=REFUSED_DOMAIN))
            set_options(asides[-1], was=node.op_type, shape=self.shape(output) or [1])
            if refusal:
                set_options(asides[-1], reason=refusal.reason, remedy=refusal.remedy)
        return asides

    def varying(self) -> set[str]:
        """The tensors that depend on the image."""
        tensors = {self.input}
        for node in self.nodes:
            if tensors.intersection(node.input):
                tensors.update(filter(None, node.output))
        return tensors

    def finish(self) -> ModelWrapper:
        (output,) = self.outputs
        nodes = needed_for(output, self.nodes)
        names = dict.fromkeys(name for node in nodes for name in (*node.input, *node.output) if name)
        described = {name: helper.make_value_info(name, self.types[name]) for name in (self.input, *names)}
        graph = helper.make_graph(
            nodes,
            "tidy",
            [described[self.input]],
            [described[output]],
            [numpy_helper.from_array(self.constants[name], name) for name in names if name in self.constants],
            value_info=[info for name, info in described.items() if name not in (self.input, output)],
        )
        domains = sorted({"", QONNX_DOMAIN, *(node.domain for node in nodes)})
        opsets = [helper.make_opsetid(domain, self.opsets.get(domain, 1)) for domain in domains]
        proto = helper.make_model(graph, opset_imports=opsets, ir_version=self._ir_version)
        helper.set_model_props(proto, self.metadata)
        return ModelWrapper(proto, fix_missing_initializer_valueinfo=False)
