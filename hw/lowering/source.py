"""Reads a QONNX file, and the shapes, constants and weights of its graph."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.curve import Integers, Reals
from sonoflow.hw.lowering.nodes import QUANTIZERS, option
from sonoflow.hw.lowering.quantizer import Quantizer, read_quantizer
from sonoflow.hw.lowering.ranges import byte_ends
from sonoflow.hw.lowering.refusal import Refusal, require, retrained
from sonoflow.hw.lowering.tidy import tidy
from sonoflow.hw.lowering.tidy.constants import evaluate
from sonoflow.hw.lowering.tidy.draft import image_input, sides

MAX_FILE_BYTES = 256 << 20
MAX_NODES = 2000


def read_onnx(path: Path) -> onnx.ModelProto:
    """As it is, with any weights that it keeps in a second file."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SonoflowError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MB, far more than an FPGA holds.")
    try:
        return onnx.load(path, format="protobuf")
    except DecodeError:
        raise SonoflowError(f"{path} is not a whole ONNX file. Export it again.") from None
    except (onnx.checker.ValidationError, ValueError) as error:
        raise SonoflowError(
            f"{path} keeps its weights in a second file, which must lie beside it, whole: {error}"
        ) from None


def has_second_file(path: Path) -> bool:
    weights = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
    return any(tensor.external_data for tensor in weights)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name in front of what is wrong with its graph."""
    try:
        yield
    except SonoflowError as error:
        raise type(error)(f"{path}: {error}") from None


def check_node_count(count: int, path: Path) -> None:
    if not 0 < count <= MAX_NODES:
        raise SonoflowError(f"{path} has {count:,} nodes. A graph needs 1 to {MAX_NODES:,}.")


def load_qonnx(path: Path) -> ModelWrapper:
    """The graph comes back tidy: channels first, with one output, and with every shape known."""
    proto = read_onnx(path)
    check_node_count(len(proto.graph.node), path)
    with naming(path):
        return tidy(ModelWrapper(proto, fix_missing_initializer_valueinfo=False))


def frame_size(model: ModelWrapper) -> tuple[int, int]:
    *_, height, width = sides(image_input(model.model).type)
    return width, height


@dataclass(frozen=True)
class Weights:
    """Each weight is its level times its scale. The quantizer allows levels from `low` to `high`."""

    levels: Integers
    scales: Reals  # of the same shape
    low: int
    high: int

    def arranged(self, arrange: Callable[[np.ndarray], np.ndarray]) -> "Weights":
        return replace(self, levels=arrange(self.levels), scales=arrange(self.scales))


class Source:
    """The user's graph, made tidy."""

    def __init__(self, model: ModelWrapper) -> None:
        tidied = tidy(model)
        graph = tidied.graph
        # An exported checkpoint asks for the coarser grid, so that its bytes stay the same in every release.
        metadata = {entry.key: entry.value for entry in model.model.metadata_props}
        self.grid_bits = 22 if metadata.get("sonoflow.grid_bits") == "22" else 23
        self.byte_ends = byte_ends(tidied.model)
        self.input, self.output = graph.input[0].name, graph.output[0].name
        self.producers = {name: node for node in graph.node for name in node.output}
        self.readers: dict[str, list[NodeProto]] = defaultdict(list)
        self.nodes: list[NodeProto] = []  # those that depend on the image
        self._varying = {self.input}
        for node in graph.node:
            if self._varying.intersection(node.input):
                self._varying.update(filter(None, node.output))
                self.nodes.append(node)
                for name in node.input:
                    self.readers[name].append(node)
        self._opset = tidied.get_opset_imports()[""]
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._shapes = {
            info.name: sides(info.type) for info in (*graph.input, *graph.value_info, *graph.output)
        }

    def shape(self, tensor: str) -> list[int]:
        return self._shapes[tensor]

    def is_constant(self, tensor: str) -> bool:
        return tensor not in self._varying

    def producer(self, tensor: str, *op_types: str) -> NodeProto | None:
        """The node that gives the tensor, if it is of one of these types."""
        node = self.producers.get(tensor)
        return node if node and node.op_type in op_types else None

    def constant(self, tensor: str) -> Reals:
        values = self._evaluated(tensor).astype(np.float64)
        require(
            np.isfinite(values).all(), f"{tensor!r} holds NaN or infinite values", "train the network again"
        )
        return values

    def _evaluated(self, tensor: str) -> np.ndarray:
        require(
            self.is_constant(tensor), f"{tensor!r} depends on the image", retrained("make it a parameter")
        )
        if node := self.producer(tensor, *QUANTIZERS):
            quantizer = self.quantizer(node)
            return quantizer.levels(self.constant(node.input[0])) * quantizer.scale
        if node := self.producers.get(tensor):
            require(
                not node.domain,
                f"{tensor!r} comes from a {node.op_type} node",
                retrained("use an integer quantizer"),
            )
            inputs = {name: self._evaluated(name) for name in node.input if name}
            return evaluate(node, inputs, self._opset)[list(node.output).index(tensor)]
        return numpy_helper.to_array(self._constants[tensor])

    def numbers(self, tensor: str) -> list[float]:
        """A node's settings, which may be infinite. An input that is left out has none."""
        return self._evaluated(tensor).ravel().tolist() if tensor else []

    def per_channel(self, tensor: str, channels: int) -> Reals:
        """A constant that is broadcast over an image."""
        values = self.constant(tensor)
        require(
            prod(values.shape[-2:]) == 1,
            "its constant varies over the image",
            retrained("use one value for each channel"),
        )
        require(
            values.size in (1, channels) and values.size == prod(values.shape[-3:]) and values.ndim <= 4,
            "it broadcasts the image over more channels",
            "repeat the image with torch.cat first",
        )
        return np.broadcast_to(values.ravel(), channels)

    def quantizer(self, node: NodeProto) -> Quantizer:
        require(
            node.op_type != "BipolarQuant" or np.isfinite(self.numbers(node.input[1])).all(),
            "its 1-bit quantizer has an infinite scale, as Brevitas's integer quantizers do at bit_width=1",
            "use a binary quantizer, such as SignedBinaryWeightPerTensorConst, and train the network again",
        )
        return read_quantizer(node, [self.constant(name) for name in node.input[1:]])

    def weights(self, tensor: str) -> Weights:
        if transpose := self.producer(tensor, "Transpose"):
            return self.weights(transpose.input[0]).arranged(
                lambda x: x.transpose(option(transpose, "perm", None))
            )
        if not (node := self.producer(tensor, *QUANTIZERS)):
            if other := self.producers.get(tensor):
                raise Refusal(
                    f"its weights come from a {other.op_type} node",
                    retrained("take them straight from an integer quantizer of 1 to 8 bits"),
                )
            raise Refusal(
                "its weights are not quantized",
                "give the float network to `sonoflow quantize` with your images, which approximates it, or "
                "train it with Brevitas's QuantConv2d and QuantConvTranspose2d",
            )
        quantizer, reals = self.quantizer(node), self.constant(node.input[0])
        require(quantizer.bits <= 8, f"its weights have {quantizer.bits} bits", retrained("use 1 to 8 bits"))
        require(
            not quantizer.has_zero_point and quantizer.high < 128,
            "its weights have a zero point, or 8 bits without a sign",
            retrained("use a signed, symmetric weight quantizer"),
        )
        scales = np.broadcast_to(quantizer.scale, reals.shape)
        return Weights(quantizer.levels(reals), scales, quantizer.low, quantizer.high)
