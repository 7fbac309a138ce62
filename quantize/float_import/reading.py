"""Reads a float ONNX file. ONNX Runtime works out its constant expressions and folds its batch norms."""

import tempfile
from pathlib import Path

import onnx
import onnxruntime
from google.protobuf.message import DecodeError

from sonoflow.board.errors import SonoflowError
from sonoflow.quantize.float_import.graph import MAX_CHANNELS, Size

MAX_FILE_BYTES = 256 << 20
OLDEST_OPSET = 13  # from here on, the operators that we take no longer change their inputs
QUANTIZERS = {"Quant", "IntQuant", "BipolarQuant", "QuantizeLinear", "DequantizeLinear"}
# The size at which a network of any size is read. Every likely stride divides it.
TRIAL_SIDE = 768


def is_float(path: Path) -> bool:
    """Whether the file is an ONNX network with no quantizer in it."""
    if path.suffix.lower() != ".onnx" or path.stat().st_size > MAX_FILE_BYTES:
        return False
    try:
        nodes = onnx.load(path, format="protobuf", load_external_data=False).graph.node
    except DecodeError:
        return False
    return bool(nodes) and not any(node.op_type in QUANTIZERS for node in nodes)


def session(model: onnx.ModelProto, *, simplified: Path | None = None) -> onnxruntime.InferenceSession:
    """With `simplified`, the session also writes the graph that it would run, in standard operators."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its failures reach us as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if simplified:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(simplified)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def read_simplified(path: Path) -> tuple[onnx.ModelProto, Size | None]:
    """The network at one fixed size, and the size that the file itself fixes, if it does."""
    model = _load(path)
    batch, _, height, width = _image_input(model, path).type.tensor_type.shape.dim
    own_size = (width.dim_value, height.dim_value) if width.dim_value and height.dim_value else None
    batch.dim_value = batch.dim_value or 1
    for side in (height, width):
        side.dim_value = side.dim_value or TRIAL_SIDE
    del model.graph.value_info[:]
    model.graph.output[0].type.tensor_type.ClearField("shape")
    with tempfile.TemporaryDirectory() as scratch:
        simplified = Path(scratch, "simplified.onnx")
        try:
            if any(not entry.domain and entry.version < OLDEST_OPSET for entry in model.opset_import):
                model = onnx.version_converter.convert_version(model, OLDEST_OPSET)
            session(model, simplified=simplified)
        except Exception as error:  # ONNX Runtime's exceptions have no base of their own
            raise SonoflowError(f"ONNX Runtime cannot run {path}: {error}") from None
        return onnx.load(simplified), own_size


def _load(path: Path) -> onnx.ModelProto:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SonoflowError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MB, far more than an FPGA holds.")
    try:
        model = onnx.load(path, format="protobuf")
    except DecodeError:
        raise SonoflowError(f"{path} is not a whole ONNX file. Export it again.") from None
    except (onnx.checker.ValidationError, ValueError) as error:
        raise SonoflowError(
            f"{path} keeps its weights in a second file, which must lie beside it, whole: {error}"
        ) from None
    if any(node.op_type in QUANTIZERS for node in model.graph.node):
        raise SonoflowError(f"{path} is quantized already. Give it to `sonoflow build --model`.")
    return model


def _image_input(model: onnx.ModelProto, path: Path) -> onnx.ValueInfoProto:
    """Old exporters list the weights as inputs too, which would keep them from being folded."""
    constants = {tensor.name for tensor in model.graph.initializer}
    for info in [info for info in model.graph.input if info.name in constants]:
        model.graph.input.remove(info)
    if len(model.graph.input) != 1 or len(model.graph.output) != 1:
        raise SonoflowError(
            f"{path} has {len(model.graph.input)} inputs and {len(model.graph.output)} outputs. "
            "Export a network that takes one image and returns one tensor."
        )
    image = model.graph.input[0]
    shape = [side.dim_value or side.dim_param for side in image.type.tensor_type.shape.dim]
    if len(shape) != 4 or shape[1] not in range(1, MAX_CHANNELS + 1):
        raise SonoflowError(
            f"{path} takes a tensor of shape {shape}. Export it for (batch, channels, height, width), "
            f"in that order, with 1 to {MAX_CHANNELS} channels."
        )
    if image.type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
        raise SonoflowError(f"{path} does not take float32. Call float() on the network and export it again.")
    return image
