"""A copy of the user's graph that is easy to edit."""

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import needed_for

MAX_IMAGE_CHANNELS = 4
MAX_SIDE = 4096
QONNX_DOMAIN = "qonnx.custom_op.general"


def sides(description: TypeProto) -> list[int]:
    """A side that is not fixed is 0."""
    return [side.dim_value for side in description.tensor_type.shape.dim]


class Draft:
    def __init__(self, proto: ModelProto) -> None:
        self.nodes: list[NodeProto] = [deepcopy(node) for node in proto.graph.node]
        self.opsets = {QONNX_DOMAIN: 1} | {opset.domain: opset.version for opset in proto.opset_import}
        self.outputs = [info.name for info in proto.graph.output]
        self.constants: dict[str, NDArray[Any]] = {}
        self.types: dict[str, TypeProto] = {}
        self._metadata = proto.metadata_props
        self._ir_version = proto.ir_version
        for tensor in proto.graph.initializer:
            self.set_constant(tensor.name, numpy_helper.to_array(tensor))

        inputs = [info for info in proto.graph.input if info.name not in self.constants]
        shapes = [sides(info.type) for info in inputs]
        if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][0] > 1:
            raise SonoflowError(
                f"The graph has inputs of the shapes {shapes}. Export a network with one input, of the shape "
                "(1, channels, height, width)."
            )
        self.input, shape = inputs[0].name, [1, *shapes[0][1:]]
        if not all(0 < side <= MAX_SIDE for side in shape):
            raise SonoflowError(
                f"The graph takes frames of the shape {shape}. "
                f"Export it with fixed sides, of up to {MAX_SIDE}."
            )
        if min(shape[1], shape[3]) > MAX_IMAGE_CHANNELS:
            raise SonoflowError(
                f"The graph takes frames of the shape {shape}, "
                f"but an image has 1 to {MAX_IMAGE_CHANNELS} channels."
            )
        self.set_shape(self.input, shape)

    def shape(self, tensor: str) -> list[int]:
        return sides(self.types[tensor])

    def set_shape(self, tensor: str, shape: list[int]) -> None:
        self.types[tensor] = helper.make_tensor_type_proto(TensorProto.FLOAT, shape)

    def set_constant(self, name: str, values: ArrayLike) -> str:
        array = self.constants[name] = np.asarray(values)
        self.types[name] = helper.make_tensor_type_proto(
            helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        return name

    def producers(self) -> dict[str, NodeProto]:
        return {name: node for node in self.nodes for name in node.output}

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
        opsets = [helper.make_opsetid(*opset) for opset in sorted(self.opsets.items())]
        proto = helper.make_model(graph, opset_imports=opsets, ir_version=self._ir_version)
        proto.metadata_props.extend(self._metadata)
        return ModelWrapper(proto, fix_missing_initializer_valueinfo=False)
