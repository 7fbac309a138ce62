"""Reading and writing the nodes of a FINN dataflow graph.

Every tensor is a stream of integers in (row, column, channel) order. A node's `doc_string` names the
layer of the user's network that it came from; its own name is ours, and safe to use in Verilog.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onnx import NodeProto, helper
from qonnx.core.datatype import BaseDataType, DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

PAD = "FMPadding_rtl"
WINDOW = "ConvolutionInputGenerator_rtl"
MATRIX = "MVAU_rtl"
THRESHOLD = "Thresholding_rtl"
CONVERTER = "StreamingDataWidthConverter_rtl"
FIFO = "StreamingFIFO_rtl"
ZERO_INSERTION = "FMPadding_Pixel_hls"  # only in the baselines, which are never built
PLUMBING = (PAD, WINDOW, CONVERTER, FIFO)  # these only move values

DOMAINS = {"rtl": "finn.custom_op.fpgadataflow.rtl", "hls": "finn.custom_op.fpgadataflow.hls"}
OUR_DOMAIN = "sonoflow.hw.ops.own"
SHORT_NAMES = {
    PAD: "pad",
    WINDOW: "window",
    MATRIX: "matrix",
    THRESHOLD: "threshold",
    CONVERTER: "convert",
    FIFO: "fifo",
}

PIXELS_PER_BEAT = 8
# For an RTL node, "cppsim" has QONNX's executor compute it in numpy.
FOR_FINN: dict[str, Any] = {"backend": "fpgadataflow", "exec_mode": "cppsim"}

Attributes = Mapping[str, Any]


def make_node(
    op_type: str, inputs: Sequence[str], outputs: Sequence[str], *, layer: str, **settings: Any
) -> NodeProto:
    domain = DOMAINS.get(op_type.rpartition("_")[2], OUR_DOMAIN)
    return helper.make_node(op_type, inputs, outputs, doc_string=layer, domain=domain, **FOR_FINN, **settings)


def replace_nodes(model: ModelWrapper, nodes: Iterable[NodeProto]) -> None:
    """Make `nodes` the graph, each named for its kind and its place."""
    ordered = list(nodes)
    for index, node in enumerate(ordered):
        node.name = f"n{index:03}_{SHORT_NAMES.get(node.op_type, node.op_type.lower())}"
    model.graph.ClearField("node")
    model.graph.node.extend(ordered)


def attributes(node: NodeProto) -> dict[str, Any]:
    op = getCustomOp(node)
    return {attribute.name: op.get_nodeattr(attribute.name) for attribute in node.attribute}


def stream_inputs(node: NodeProto) -> list[str]:
    """A node's inputs, less its weights or thresholds."""
    return list(node.input[:1] if node.op_type in (MATRIX, THRESHOLD) else node.input)


def integer_type(low: int, high: int) -> BaseDataType:
    """The narrowest type that holds the range. FINN's matrix unit needs at least two bits."""
    if low >= 0:
        return DataType[f"UINT{max(2, high.bit_length())}"]
    return DataType[f"INT{1 + max(1, (~low).bit_length(), max(high, 0).bit_length())}"]


def bits(type_name: str) -> int:
    return int(type_name.removeprefix("U").removeprefix("INT"))


def useful_macs_key(weights: str) -> str:
    return f"useful_macs.{weights}"


def useful_macs(model: ModelWrapper, matrix: NodeProto) -> int:
    """In a frame, less those on inserted zeros and cropped borders."""
    return int(model.get_metadata_prop(useful_macs_key(matrix.input[1])))


def total_useful_macs(model: ModelWrapper) -> int:
    return sum(useful_macs(model, node) for node in model.get_nodes_by_op_type(MATRIX))


def copy_stream(model: ModelWrapper, source: str, name: str) -> str:
    model.set_tensor_shape(name, model.get_tensor_shape(source))
    model.set_tensor_datatype(name, model.get_tensor_datatype(source))
    return name


def input_lanes(node: NodeProto) -> int:
    """The values in one beat of each of the node's inputs."""
    op = getCustomOp(node)
    return int(op.get_instream_width(0) // op.get_input_datatype(0).bitwidth())


def output_lanes(node: NodeProto) -> int:
    op = getCustomOp(node)
    return int(op.get_outstream_width(0) // op.get_output_datatype(0).bitwidth())


@dataclass(frozen=True)
class Wire:
    """A stream of a finished graph, from one node to one node."""

    tensor: str
    source: NodeProto | None  # None at the core's input
    sink: NodeProto | None  # None at the core's output
    lanes: int
    datatype: BaseDataType
    beats: int  # in a frame

    @property
    def width(self) -> int:
        return int(self.lanes * self.datatype.bitwidth())

    def __str__(self) -> str:
        ends = [
            f"{node.name} ({node.doc_string})" if node else "the bus" for node in (self.source, self.sink)
        ]
        return " → ".join(ends)


def wires(model: ModelWrapper) -> list[Wire]:
    sinks = {name: node for node in model.graph.node for name in stream_inputs(node)}

    def wire(tensor: str, source: NodeProto | None) -> Wire:
        lanes = output_lanes(source) if source else PIXELS_PER_BEAT
        _, height, width, channels = model.get_tensor_shape(tensor)
        datatype = model.get_tensor_datatype(tensor)
        return Wire(tensor, source, sinks.get(tensor), lanes, datatype, height * width * channels // lanes)

    inner = [wire(tensor, node) for node in model.graph.node for tensor in node.output]
    return [wire(model.graph.input[0].name, None), *inner]
