"""An ONNX graph in a form that is easy to rewrite, and that has no frame size of its own."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

CONVOLUTIONS = ("Conv", "ConvTranspose")
PRODUCER = "sonoflow"

Size = tuple[int, int]  # width, height


@dataclass
class Node:
    op: str
    name: str
    inputs: list[str]  # an optional input that is left out is ""
    output: str
    attributes: dict[str, Any] = field(default_factory=dict)
    domain: str = ""

    @staticmethod
    def read(node: onnx.NodeProto, opset: int) -> "Node":
        """Attributes that are left out get their defaults."""
        given = {attribute.name: attribute for attribute in node.attribute}
        if not node.domain and onnx.defs.has(node.op_type, opset):
            known = onnx.defs.get_schema(node.op_type, opset).attributes
            given = {
                name: each.default_value for name, each in known.items() if each.default_value.type
            } | given
        values = {name: helper.get_attribute_value(attribute) for name, attribute in given.items()}
        attributes = {
            name: value.decode() if type(value) is bytes else value for name, value in values.items()
        }
        (output,) = node.output
        return Node(node.op_type, node.name or output, list(node.input), output, attributes, node.domain)

    def to_onnx(self) -> onnx.NodeProto:
        return helper.make_node(
            self.op, self.inputs, [self.output], self.name, None, self.domain, **self.attributes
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
        """Of a tidy model."""
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        image = model.graph.input[0]
        opset = next(entry.version for entry in model.opset_import if not entry.domain)
        nodes = [Node.read(node, opset) for node in model.graph.node]
        return Graph(image.name, image.type.tensor_type.shape.dim[1].dim_value, nodes, constants, opset)

    @property
    def output(self) -> str:
        return self.nodes[-1].output if self.nodes else self.input

    @property
    def gives_classes(self) -> bool:
        return any(node.op == "ArgMax" for node in self.nodes[-1:])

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
        domains = sorted({node.domain for node in self.nodes} - {""})
        model.opset_import.extend(helper.make_opsetid(domain, 1) for domain in domains)
        return model
