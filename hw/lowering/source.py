"""Reads an ONNX file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.image_input import image_input, sides
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.tidy import tidy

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


def load_graph(path: Path) -> OnnxGraph:
    """The graph comes back tidy: channels first, with one output, and with every shape known."""
    proto = read_onnx(path)
    check_node_count(len(proto.graph.node), path)
    with naming(path):
        return tidy(proto)


def load_qonnx(path: Path) -> ModelWrapper:
    """The same, for QONNX's and FINN's own tools."""
    return load_graph(path).to_qonnx()


def frame_size(model: ModelWrapper) -> tuple[int, int]:
    *_, height, width = sides(image_input(model.model).type)
    return width, height
