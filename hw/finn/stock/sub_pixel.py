"""A transposed convolution as a plain one with more channels, which are then spread over blocks of pixels.

FINN's own way inserts zeros between the pixels, so at stride 2 it makes four products for each useful one.
"""

from typing import Any

import numpy as np
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation
from qonnx.transformation.infer_shapes import InferShapes

from sonoflow.hw.finn.stock.editing import TO_NCHW, TO_NHWC, add, constant, drop_unused, new_tensor, option
from sonoflow.hw.lowering.rules.transposed_convolution import Phases

BY_CHANNEL = ("BatchNormalization", "Relu", "Add", "Sub", "Mul", "Div", "Quant")


class SubPixelConvolutions(Transformation):
    """The activation moves in front of the spreading, so that it follows the convolution, as FINN needs."""

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        for node in model.get_nodes_by_op_type("ConvTranspose"):
            weights, activation = model.find_producer(node.input[1]), _activation_after(model, node)
            if weights and weights.op_type == "Quant" and activation and option(node, "group", 1) == 1:
                _rewrite(model, node, weights, activation)
        drop_unused(model)
        return model.transform(InferShapes()), False


def _activation_after(model: ModelWrapper, node: NodeProto) -> list[NodeProto]:
    """The nodes up to its quantizer, if each works on a channel alone, and otherwise none."""
    chain = [node]
    while chain[-1].op_type != "Quant":
        readers = model.find_consumers(chain[-1].output[0])
        if len(readers) != 1 or readers[0].op_type not in BY_CHANNEL:
            return []
        if any(model.get_initializer(name) is None for name in readers[0].input[1:]):
            return []
        chain += readers
    return chain[1:]


def _rewrite(model: ModelWrapper, node: NodeProto, weights: NodeProto, activation: list[NodeProto]) -> None:
    stride, (top, left, _, _) = option(node, "strides", [1])[0], option(node, "pads", [0] * 4)
    _, channels, height, width = model.get_tensor_shape(node.output[0])

    def for_each_phase(name: str) -> str:
        values = model.get_initializer(name)
        return (
            constant(model, np.concatenate([values] * stride**2, axis=max(0, values.ndim - 3)))
            if values.size > 1
            else name
        )

    kernel, scale = (model.get_initializer(name) for name in weights.input[:2])
    phases = Phases.of(kernel.swapaxes(0, 1), (stride, stride), (top, left))
    scales = np.tile(np.broadcast_to(scale.ravel(), channels), stride**2).reshape(-1, 1, 1, 1)
    weights.input[:2] = constant(model, phases.filters), constant(model, scales)
    window: dict[str, Any] = {
        "kernel_shape": phases.shape.kernel,
        "pads": phases.shape.pads,
        "strides": [1, 1],
        "dilations": [1, 1],
    }
    sums = add(model, "Conv", *node.input[:2], *map(for_each_phase, node.input[2:]), group=1, **window)
    result = activation[-1].output[0]
    model.graph.value_info.remove(model.get_tensor_valueinfo(weights.output[0]))
    model.graph.node.remove(node)
    for each in activation:
        each.input[:] = sums, *map(for_each_phase, each.input[1:])
        each.output[0] = sums = new_tensor(model)

    # The levels are spread, and not their real values, as FINN moves no scale past a Gather.
    step, crop = activation[-1].input[1], phases.crop
    levels = add(model, "Transpose", add(model, "Div", sums, step), perm=TO_NHWC)
    rows, columns = (height + 2 * crop) // stride, (width + 2 * crop) // stride
    blocks = add(model, "Reshape", levels, np.array([rows, columns, stride, stride * channels]))
    in_order = add(model, "Transpose", blocks, perm=[0, 2, 1, 3])
    spread = add(model, "Reshape", in_order, np.array([1, stride * rows, stride * columns, channels]))
    for axis, length in ((1, height), (2, width)) if crop else ():
        spread = add(model, "Gather", spread, np.arange(crop, crop + length), axis=axis)
    add(model, "Mul", add(model, "Transpose", spread, perm=TO_NCHW), step, output=result)
