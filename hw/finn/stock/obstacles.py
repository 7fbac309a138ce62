"""Names the node of a network that stock FINN cannot take, or cannot take and give the same bytes."""

import onnx_ir as ir
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import QUANTIZERS, is_constant, option, producer, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.parameters import quantizer_of
from sonoflow.hw.ops.core.graph import Graph

STOCK_DOMAIN = "finn.custom_op.fpgadataflow"
# What FINN lacks, by the kind of block with which our compiler does it.
LACKING = {
    "scale": "an integer multiply and shift, for values whose scales differ. Its Requant can be off by one",
    "table": "an activation that both rises and falls",
    "border": "padding with anything but zeros",
    "argmax": "the best class of each pixel",
}
# Streamlining removes these, unless another node is in their way.
BYSTANDERS = ("Transpose", "Reshape", "MatMul", "Im2Col", "MultiThreshold", "Mul", "Add")


class NotForStockFinn(SonoflowError):
    def __init__(self, node: str, cause: str) -> None:
        super().__init__(f"Stock FINN cannot take {node}: {cause}. `sonoflow build` compiles this network.")


def check_network(source: OnnxGraph, lowered: Graph) -> None:
    """Before FINN's transformations, while the nodes still have the user's names."""
    for block in lowered.nodes:
        if block.op.kind in LACKING:
            raise NotForStockFinn(f"layer {block.layer!r}", f"it has no node for {LACKING[block.op.kind]}")
    for node in source.nodes:
        if form := _unconverted_form(node):
            raise NotForStockFinn(f"node {node.name!r}", f"sonoflow has no conversion for it of {form}")
    for node in source.image_nodes:
        if node.op_type in ("DepthToSpace", "SpaceToDepth", "LeakyRelu", "PRelu") and not _is_before_layers(
            source, node
        ):
            raise NotForStockFinn(f"node {node.name!r}", f"it has no conversion of {node.op_type}")
        after_relu = node.op_type == "Quant" and producer(node.inputs[0], "Relu")
        if after_relu and (option(node, "signed", 1) or option(node, "narrow", 1)):
            raise NotForStockFinn(
                f"node {node.name!r}", "after a ReLU it takes only unsigned levels of full range"
            )


def _unconverted_form(node: ir.Node) -> str | None:
    steps = stored(node.inputs[2])[2:] if node.op_type == "Resize" else option(node, "strides", [])
    if len(set(steps)) > 1:
        return "rows and columns that shrink or grow by different factors"
    if node.op_type not in QUANTIZERS:
        return None
    if is_constant(node.inputs[0]):
        return "weights with a zero point" if quantizer_of(node).has_zero_point else None
    return "activations with a scale for each channel" if quantizer_of(node).is_by_channel else None


def _is_before_layers(source: OnnxGraph, node: ir.Node) -> bool:
    """A curve on the input becomes thresholds, whatever it is made of."""
    earlier = source.image_nodes[: source.image_nodes.index(node)]
    return node.op_type.endswith("Relu") and not any(each.op_type.startswith("Conv") for each in earlier)


def check_converted(model: ModelWrapper) -> None:
    """A stock node that works in floats would round otherwise than the integer model does."""
    foreign = [node for node in model.graph.node if node.domain != STOCK_DOMAIN]
    if node := min(foreign, key=lambda node: node.op_type in BYSTANDERS, default=None):
        raise NotForStockFinn(_described(model, node), "no transformation makes a hardware node of it")
    for node in model.graph.node:
        if not all(model.get_tensor_datatype(name).is_integer() for name in node.output):
            raise NotForStockFinn(_described(model, node), "streamlining leaves it in floats")


def _described(model: ModelWrapper, node: NodeProto) -> str:
    """FINN has renamed it by now."""
    return f"the {node.op_type} whose output has the shape {model.get_tensor_shape(node.output[0])}"
