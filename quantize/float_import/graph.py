"""An ONNX graph in a form that is easy to rewrite, and that has no frame size of its own."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

CONVOLUTIONS = ("Conv", "ConvTranspose")
MAX_CHANNELS = 4  # of an image
QONNX_DOMAIN = "qonnx.custom_op.general"
PRODUCER = "sonoflow"

Size = tuple[int, int]  # width, height


@dataclass
class Node:
    op: str
    name: str
    inputs: list[str]  # an optional input that is left out is ""
    output: str
    attributes: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def read(node: onnx.NodeProto, output: str, opset: int) -> "Node":
        """Attributes that are left out get their defaults."""
        given = {attribute.name: attribute for attribute in node.attribute}
        if onnx.defs.has(node.op_type, opset):
            known = onnx.defs.get_schema(node.op_type, opset).attributes
            given = {
                name: each.default_value for name, each in known.items() if each.default_value.type
            } | given
        values = {name: helper.get_attribute_value(attribute) for name, attribute in given.items()}
        attributes = {
            name: value.decode() if type(value) is bytes else value for name, value in values.items()
        }
        return Node(node.op_type, node.name or output, list(node.input), output, attributes)

    def to_onnx(self) -> onnx.NodeProto:
        domain = QONNX_DOMAIN if self.op == "Quant" else None
        return helper.make_node(
            self.op, self.inputs, [self.output], self.name, None, domain, **self.attributes
        )


@dataclass
class Graph:
    """The nodes are in the order of execution, and the last one gives the result."""

    input: str
    channels: int  # of the input
    nodes: list[Node]
    constants: dict[str, NDArray]
    opset: int

    @staticmethod
    def read(model: onnx.ModelProto) -> "Graph":
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        image = model.graph.input[0]
        opset = next(entry.version for entry in model.opset_import if not entry.domain)
        nodes = [
            Node.read(node, output, opset)
            for node in model.graph.node
            for output in (node.output if node.op_type == "Split" else node.output[:1])
        ]
        return Graph(image.name, image.type.tensor_type.shape.dim[1].dim_value, nodes, constants, opset)

    @property
    def output(self) -> str:
        return self.nodes[-1].output

    @property
    def gives_classes(self) -> bool:
        return self.nodes[-1].op == "ArgMax"

    def producer(self, tensor: str) -> Node | None:
        return next((node for node in self.nodes if node.output == tensor), None)

    def readers(self, tensor: str) -> list[Node]:
        return [node for node in self.nodes if tensor in node.inputs]

    def operands(self, node: Node) -> list[str]:
        """The node's inputs that depend on the image."""
        return [name for name in node.inputs if name and name not in self.constants]

    def constant(self, name: str, value: ArrayLike) -> str:
        self.constants[name] = np.asarray(value, np.float32)
        return name

    def redirect(self, old: str, new: str) -> None:
        for node in self.readers(old):
            node.inputs = [new if name == old else name for name in node.inputs]

    def bypass(self, node: Node) -> None:
        self.nodes.remove(node)
        self.redirect(node.output, node.inputs[0])

    def interpose(self, node: Node) -> None:
        """Puts the node between its first input and all that read it."""
        source = self.producer(node.inputs[0])
        self.redirect(node.inputs[0], node.output)
        self.nodes.insert(self.nodes.index(source) + 1 if source else 0, node)

    def to_onnx(self, size: Size | None = None) -> onnx.ModelProto:
        """For frames of the given size, or else of any."""
        width, height = size or ("width", "height")
        image = helper.make_tensor_value_info(
            self.input, TensorProto.FLOAT, [1, self.channels, height, width]
        )
        kind = TensorProto.INT64 if self.gives_classes else TensorProto.FLOAT
        result = helper.make_tensor_value_info(self.output, kind, None)
        used = {name for node in self.nodes for name in node.inputs}
        constants = [
            numpy_helper.from_array(self.constants[name], name) for name in sorted(used & {*self.constants})
        ]
        graph = helper.make_graph(
            [node.to_onnx() for node in self.nodes], "network", [image], [result], constants
        )
        model = helper.make_model_gen_version(
            graph, opset_imports=[helper.make_opsetid("", self.opset)], producer_name=PRODUCER
        )
        if any(node.op == "Quant" for node in self.nodes):
            model.opset_import.append(helper.make_opsetid(QONNX_DOMAIN, 1))
        return model


def shapes_of(model: onnx.ModelProto) -> dict[str, list[int]]:
    """Of each tensor whose shape can be inferred."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    return {
        info.name: [side.dim_value for side in info.type.tensor_type.shape.dim]
        for info in (*graph.input, *graph.value_info, *graph.output)
    }
