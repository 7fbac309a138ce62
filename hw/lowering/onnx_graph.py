"""A network's ONNX graph, as tidying, lowering and the float import all read and edit it."""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
from numpy.typing import ArrayLike, DTypeLike
from onnx import ModelProto
from onnx_ir.passes import common as passes
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.image_input import one_frame
from sonoflow.hw.lowering.nodes import QONNX_DOMAIN, operands, producer, set_inputs, shape_of, stored

LEAST_IR_VERSION = 7  # that of opset 13
BYTE_ENDS = "sonoflow.byte_ends"  # metadata: which of "input" and "output" are uint8 in the user's file

Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class OnnxGraph:
    """It takes one image. Its nodes are in the order of execution."""

    model: ir.Model

    @staticmethod
    def read(proto: ModelProto) -> "OnnxGraph":
        """Initializers that are float16 in the file are float32 here."""
        frame = one_frame(proto)
        try:
            model = ir.from_proto(proto)
            model.opset_imports.setdefault("", model.opset_imports.pop("ai.onnx", 1))
            if model.functions:
                passes.InlinePass()(model)
            model.graph.sort()  # ONNX Runtime's quantizer writes nodes out of order
            passes.RemoveInitializersFromInputsPass()(model)
            passes.RemoveUnusedOpsetsPass()(model)
            graph = OnnxGraph(model)
            for name, tensor in model.graph.initializers.items():
                graph.constant(name, stored(tensor), None)
        except (ir.serde.SerdeError, ir.passes.PassError, ValueError) as error:
            cause = str(error.__cause__ or error).rstrip(".")
            raise SonoflowError(f"The graph is not valid ONNX: {cause}. Export it again.") from None
        model.ir_version, model.producer_name = max(model.ir_version, LEAST_IR_VERSION), None
        model.opset_imports.setdefault(QONNX_DOMAIN, 1)
        graph.input.shape = ir.Shape(frame)
        for tensor in ir.convenience.create_value_mapping(model.graph).values():
            tensor.meta.clear()  # QONNX's notes on layouts and types, which tidying would make untrue
        for node in model.graph.all_nodes():
            node.name = node.name or next((result.name for result in node.outputs), "")
        return graph

    @property
    def nodes(self) -> ir.Graph:
        return self.model.graph

    @property
    def image_nodes(self) -> list[ir.Node]:
        """Those that depend on the image."""
        return [node for node in self.nodes if operands(node)]

    @property
    def input(self) -> ir.Value:
        return self.nodes.inputs[0]

    @property
    def output(self) -> ir.Value:
        return self.nodes.outputs[0]

    @property
    def gives_classes(self) -> bool:
        return producer(self.output, "ArgMax") is not None

    @property
    def byte_ends(self) -> list[str]:
        return self.model.metadata_props.get(BYTE_ENDS, "").split()

    def constant(self, name: str, values: ArrayLike, dtype: DTypeLike | None = np.float32) -> ir.Value:
        """Adds an initializer, or changes the one of this name. With no `dtype`, the values keep theirs."""
        array = np.asarray(values, dtype)
        tensor = self.nodes.initializers.setdefault(name, ir.val(name))
        tensor.const_value = ir.Tensor(array.astype(np.float32) if array.dtype == np.float16 else array)
        tensor.type, tensor.shape = ir.TensorType(tensor.const_value.dtype), ir.Shape(array.shape)
        return tensor

    def interpose(self, node: ir.Node) -> None:
        """Puts the node between its first input and all that read it, the graph's output included."""
        inputs = node.inputs
        inputs[0].replace_all_uses_with(node.outputs[0], replace_graph_outputs=True)
        set_inputs(node, inputs)
        if source := inputs[0].producer():
            source.append(node)
        elif self.nodes:
            self.nodes[0].prepend(node)
        else:
            self.nodes.append(node)

    def end_at(self, tensor: ir.Value) -> None:
        """Makes it the only output, and drops all that it does not need."""
        self.nodes.outputs[:] = [tensor]
        passes.RemoveUnusedNodesPass()(self.model)
        for node in self.nodes:
            self.model.opset_imports.setdefault(node.domain, 1)

    def prune(self) -> None:
        self.end_at(self.output)

    def copy(self) -> "OnnxGraph":
        return OnnxGraph(self.model.clone())

    def at_size(self, size: Size | None) -> "OnnxGraph":
        """A copy for frames of this size, or else of any. It no longer knows the shapes that follow."""
        graph, (width, height) = self.copy(), size or ("width", "height")
        graph.input.shape = ir.Shape([*shape_of(self.input)[:2], height, width])
        for node in graph.nodes:
            node.outputs[0].shape = node.outputs[0].type = None
        return graph

    def to_onnx(self, size: Size | None = None) -> ModelProto:
        graph = self.at_size(size) if size else self
        graph.prune()
        if not graph.output.type:
            graph.output.dtype = ir.DataType.INT64 if graph.gives_classes else ir.DataType.FLOAT
        return ir.to_proto(graph.model)

    def to_qonnx(self) -> ModelWrapper:
        return ModelWrapper(self.to_onnx(), fix_missing_initializer_valueinfo=False)
