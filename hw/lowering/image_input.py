"""The image that an ONNX file takes: which input it is, its layout and its size."""

import shlex

from onnx import ModelProto, TensorProto, TypeProto, ValueInfoProto

from sonoflow.board.errors import SonoflowError

MAX_IMAGE_CHANNELS = 4
MAX_SIDE = 4096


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


def one_frame(proto: ModelProto) -> list[int]:
    """The input's shape, with a batch of one. Refuses a file that leaves a side open."""
    image = image_input(proto)
    batch, *shape = sides(image.type)
    if batch > 1 or not all(0 < side <= MAX_SIDE for side in shape):
        fixed = "480,640,{2}" if is_channels_last([batch, *shape]) else "{0},480,640"
        raise SonoflowError(
            f"The graph takes frames of the shape {[side or 'any' for side in (batch, *shape)]}, and the "
            f"core needs one at a time, with fixed sides of up to {MAX_SIDE}. Export it so, or fix open "
            "sides with: python -m onnxruntime.tools.make_dynamic_shape_fixed "
            f"--input_name {shlex.quote(image.name)} --input_shape 1,{fixed.format(*shape)} FILE NEW_FILE"
        )
    return [1, *shape]
