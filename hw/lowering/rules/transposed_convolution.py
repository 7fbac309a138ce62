"""A transposed convolution as an ordinary one for each pixel of an output block, and a depth-to-space.

Each pixel of an output block sees only its own share of the kernel, so no inserted zero is multiplied.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.curve import Integers
from sonoflow.hw.lowering.nodes import option, shape_of
from sonoflow.hw.lowering.parameters import weights_of
from sonoflow.hw.lowering.refusal import require
from sonoflow.hw.lowering.rules.convolution import Layer
from sonoflow.hw.lowering.rules.windows import window_shape
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.window.window_shape import WindowShape


@dataclass(frozen=True)
class Phases:
    """For each pixel of an output block, the kernel of an ordinary convolution that gives it."""

    filters: Integers  # shaped (block row × block column × output, input, row, column)
    shape: WindowShape
    crop: int  # what is cut from every side of the blocks

    @staticmethod
    def of(weights: Integers, strides: tuple[int, int], paddings: tuple[int, int]) -> "Phases":
        """At stride 2, blocks that straddle the input's pixels may need smaller windows."""
        choices = [
            Phases._cropped(weights, strides, paddings, crop) for crop in range(1 + (strides == (2, 2)))
        ]
        return min(choices, key=lambda phases: phases.filters.size)

    @staticmethod
    def _cropped(
        weights: Integers, strides: tuple[int, int], paddings: tuple[int, int], crop: int
    ) -> "Phases":
        """Output stride * y + phase - crop takes input y + d by tap phase - crop + padding - stride * d."""
        taps, before, after = [], [], []
        for kernel, stride, padding in zip(weights.shape[2:], strides, paddings, strict=True):
            shift = padding - crop
            offsets = np.arange(-((kernel - 1 - shift) // stride), (stride - 1 + shift) // stride + 1)
            tap = np.arange(stride)[:, None] + shift - stride * offsets
            taps.append(np.where((tap >= 0) & (tap < kernel), tap, kernel))  # the zero that is appended below
            before.append(-int(offsets[0]))
            after.append(int(offsets[-1]) + crop)
        rows, columns = taps
        extended = np.pad(weights, [(0, 0), (0, 0), (0, 1), (0, 1)])
        filters = extended[:, :, rows[:, None, :, None], columns[None, :, None, :]].transpose(
            2, 3, 0, 1, 4, 5
        )
        shape = WindowShape(kernel=filters.shape[4:], pads=(before[0], before[1], after[0], after[1]))
        return Phases(filters.reshape(-1, *filters.shape[3:]), shape, crop)


@rule("ConvTranspose")
def transposed_convolution(context: Context, node: ir.Node) -> Value:
    build, groups = context.build, option(node, "group", 1)
    shape = window_shape(node, shape_of(node.inputs[1])[2:])
    (tall, wide), (top, left, _, _) = shape.stride, shape.pads
    before, after = shape_of(node.inputs[0])[2:], shape_of(node.outputs[0])[2:]
    require(shape.dilation == (1, 1), "it is dilated", "write its kernel out with zeros, at dilation 1")
    require(
        after == [tall * before[0], wide * before[1]] and top < shape.kernel[0] and left < shape.kernel[1],
        f"it turns {before[1]}×{before[0]} into {after[1]}×{after[0]}, "
        f"not {wide * before[1]}×{tall * before[0]}",
        "choose padding and output_padding so that kernel_size - 2 * padding + output_padding = stride. "
        "That moves the border, so check the result",
    )

    def outputs_first(values: np.ndarray) -> np.ndarray:
        grouped = values.reshape(groups, -1, *values.shape[1:]).swapaxes(1, 2)
        return grouped.reshape(-1, *grouped.shape[2:])

    layer = Layer(context, node, weights_of(node.inputs[1]).arranged(outputs_first))
    value, weights = layer.operand(node.inputs[0]), layer.weights.levels
    useful_macs = value.stream.height * value.stream.width * weights.size
    phases = Phases.of(weights, shape.stride, (top, left))
    sums = layer.sums(build.windows(value.stream, phases.shape), value.curve, phases.filters, useful_macs)
    return sums.then(partial(build.depth_to_space, block=shape.stride, crop=phases.crop))
