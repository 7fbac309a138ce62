"""FINN's padding, zero insertion and window generator. Only the baselines, never built, have them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.graph import Graph, Node
from sonoflow.hw.ops.core.operator import FinnNode, Operator
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.window.window import Window
from sonoflow.hw.ops.window.window_shape import WindowShape


@dataclass(frozen=True, eq=False, kw_only=True)
class Unbuilt(Operator):
    folding_names = Operator.folding_names | {"lanes": "SIMD"}

    def cost(self, family: Family) -> Resources:
        """Nothing: a baseline is held to its DSPs alone."""
        return Resources()

    def _finn_node(self, op_type: str, **attributes: Any) -> FinnNode:
        return FinnNode(op_type, {"inputDataType": self.output.datatype.name, **attributes})


@dataclass(frozen=True, eq=False, kw_only=True)
class Pad(Unbuilt):
    kind = "pad"

    pads: tuple[int, int, int, int]  # top, left, bottom, right

    def compute(self, *inputs: Values) -> Values:
        top, left, bottom, right = self.pads
        return np.pad(inputs[0], ((top, bottom), (left, right), (0, 0)))

    def as_finn_node(self) -> FinnNode:
        _, *size, channels = self.inputs[0].shape
        return self._finn_node("FMPadding_rtl", ImgDim=size, NumChannels=channels, Padding=self.pads)


@dataclass(frozen=True, eq=False, kw_only=True)
class ZeroInsertion(Unbuilt):
    kind = "zeros"

    def compute(self, *inputs: Values) -> Values:
        (values,) = inputs
        spread = np.zeros((2 * values.shape[0] - 1, 2 * values.shape[1] - 1, values.shape[2]), values.dtype)
        spread[::2, ::2] = values
        return spread

    def as_finn_node(self) -> FinnNode:
        _, *size, channels = self.inputs[0].shape
        return self._finn_node("FMPadding_Pixel_hls", ImgDim=size, NumChannels=channels, Stride=[2, 2])


@dataclass(frozen=True, eq=False, kw_only=True)
class WindowGenerator(Unbuilt):
    kind = "window"

    shape: WindowShape  # with no padding

    def compute(self, *inputs: Values) -> Values:
        return self.shape.windows(inputs[0])

    def as_finn_node(self) -> FinnNode:
        _, *size, channels = self.inputs[0].shape
        return self._finn_node(
            "ConvolutionInputGenerator_rtl",
            ConvKernelDim=self.shape.kernel,
            IFMChannels=channels,
            IFMDim=size,
            OFMDim=[self.output.height, self.output.width],
            Stride=self.shape.stride,
            Dilation=self.shape.dilation,
            outputDataType=self.output.datatype.name,
        )


def with_finns_windows(graph: Graph) -> Graph:
    """The same graph with FINN's padding and window generator in the place of each line buffer."""
    nodes: list[Node] = []
    for node in graph.nodes:
        if not isinstance(node.op, Window):
            nodes.append(node)
            continue
        (source,), shape, between = node.op.inputs, node.op.shape, (f"{node.name}_padded",)
        top, left, bottom, right = shape.pads
        padded = replace(source, height=top + source.height + bottom, width=left + source.width + right)
        windows = WindowGenerator(
            inputs=(padded,), output=node.op.output, shape=replace(shape, pads=(0, 0, 0, 0))
        )
        nodes.append(replace(node, op=Pad(inputs=(source,), output=padded, pads=shape.pads), outputs=between))
        nodes.append(replace(node, op=windows, inputs=between))
    return graph.with_nodes(nodes)
