"""Makes a graph take and give NHWC bytes, so that the processor has no arithmetic left to do."""

import numpy as np
from onnx import TensorProto, helper
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation
from qonnx.transformation.infer_shapes import InferShapes

from sonoflow.hw.finn.stock.editing import (
    TO_NCHW,
    TO_NHWC,
    add,
    drop_unused,
    new_tensor,
    set_output,
    thresholds,
)
from sonoflow.hw.lowering.ranges import Range
from sonoflow.hw.ops.activation.threshold import Threshold

BYTE = DataType["UINT8"]


def _nhwc_shape(model: ModelWrapper, tensor: str) -> list[int]:
    return [model.get_tensor_shape(tensor)[axis] for axis in TO_NHWC]


class ByteInput(Transformation):
    """`pixel_range` is what black and white stand for in the network."""

    def __init__(self, pixel_range: Range) -> None:
        self.black, self.white = pixel_range

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        image = model.graph.input[0].name
        pixels = helper.make_tensor_value_info("bytes_in", TensorProto.FLOAT, _nhwc_shape(model, image))
        model.graph.input[0].CopyFrom(pixels)
        model.set_tensor_datatype(pixels.name, BYTE)
        planes = add(model, "Transpose", pixels.name, perm=TO_NCHW)
        add(
            model, "Add", add(model, "Mul", planes, (self.white - self.black) / 255), self.black, output=image
        )
        return model.transform(InferShapes()), False


class CurveAsThresholds(Transformation):
    """A curve on the input's bytes, such as a cart's tone, as one node. FINN cannot streamline its bends.

    `tensor` is the curve's quantized output, and `exact` is our compiler's block for it.
    """

    def __init__(self, tensor: str, exact: Threshold) -> None:
        self.tensor, self.exact = tensor, exact

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        quantizer = model.find_producer(self.tensor)
        levels = thresholds(
            model, model.graph.input[0].name, self.exact.thresholds, self.exact.output.datatype
        )
        add(
            model,
            "Mul",
            add(model, "Transpose", levels, perm=TO_NCHW),
            quantizer.input[1],
            output=self.tensor,
        )
        model.graph.node.remove(quantizer)
        drop_unused(model)
        return model.transform(InferShapes()), False


class ByteOutput(Transformation):
    """Rounds the output to the 256 levels from black to white."""

    def __init__(self, pixel_range: Range) -> None:
        self.black, self.white = pixel_range

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        result = model.graph.output[0].name
        greys = add(model, "Mul", add(model, "Sub", result, self.black), 255 / (self.white - self.black))
        levels = add(
            model,
            "Quant",
            greys,
            1,
            0,
            8,
            domain="qonnx.custom_op.general",
            signed=0,
            narrow=0,
            rounding_mode="ROUND",
        )
        set_output(model, add(model, "Transpose", levels, perm=TO_NHWC), _nhwc_shape(model, result))
        return model.transform(InferShapes()), False


class IntegerGate(Transformation):
    """Ends the graph with round((255 e + g (x - e)) / 255), in bytes. Streamlining would leave it in floats.

    `image` is x, and `levels` has the estimate e and the gate g as its two channels.
    """

    def __init__(self, image: str, levels: str) -> None:
        self.image, self.levels = image, levels

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        shape = _nhwc_shape(model, self.image)
        image, levels = (
            add(model, "Transpose", add(model, "Mul", each, 255), perm=TO_NHWC)
            for each in (self.image, self.levels)
        )
        estimate, gate = add(model, "Split", levels, np.array([1, 1]), axis=3), new_tensor(model)
        model.graph.node[-1].output.append(gate)
        change = add(model, "Mul", gate, add(model, "Sub", image, estimate))
        total = add(model, "Add", add(model, "Mul", estimate, 255), change)
        set_output(model, thresholds(model, total, 255 * np.arange(1, 256)[None] - 127, BYTE), shape)
        return model.transform(InferShapes()), False


class RemoveIdentityThresholds(Transformation):
    """A quantizer from bytes to the same bytes would cost a binary search."""

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        for node in model.get_nodes_by_op_type("MultiThreshold"):
            (source, steps), (result,) = node.input, node.output
            is_bytes = model.get_tensor_datatype(source) == model.get_tensor_datatype(result) == BYTE
            if is_bytes and (np.ceil(model.get_initializer(steps)) == np.arange(1, 256)).all():
                for reader in (readers := model.find_consumers(result)):
                    reader.input[:] = [source if name == result else name for name in reader.input]
                if readers:
                    model.graph.node.remove(node)
        return model, False
