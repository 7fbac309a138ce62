"""The depths of a stock graph's FIFOs, from the schedule that sizes our own.

FINN's own sizing simulates the design in Vivado, which takes hours for a whole frame. Here each node takes a
pixel only when it first needs it. That ignores the room inside the node, so the depths err on the deep side.
"""

from dataclasses import dataclass
from math import ceil, prod

import numpy as np
from finn.custom_op.fpgadataflow.hwcustomop import HWCustomOp
from numpy.typing import NDArray
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.tensor import Tensor, Values
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, Times, Visit, spaced_out
from sonoflow.hw.ops.stream.fifo import SHIFT_REGISTER_DEPTH
from sonoflow.hw.ops.window.window_shape import WindowShape
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.schedule import make_schedule

SHORTEST = 2
IN_PASSING = 8  # pixels. The schedule allows for so many on a stream where none has to wait


@dataclass(frozen=True, eq=False, kw_only=True)
class Timed(Operator):
    """All that the schedule needs of a stock node."""

    kind = "stock"

    frame_cycles: int
    newest: NDArray[np.intp]  # for each pixel that it gives, the last one that it must have taken

    @property
    def cycles(self) -> int:
        return self.frame_cycles

    def visit(self, arrivals: list[Times], period: float) -> Visit:
        reading = self.cycles / len(arrivals[0])
        arrived = spaced_out(np.max(arrivals, axis=0) + reading, reading, period)
        given = spaced_out(arrived[self.newest], period / len(self.newest), period)
        first_use = np.searchsorted(self.newest, np.arange(len(arrived))).clip(max=len(given) - 1)
        return Visit([np.maximum(arrived, given[first_use])] * len(arrivals), given + PIPELINE_CYCLES)

    def compute(self, *inputs: Values) -> Values:
        raise TypeError("FINN's executor computes a stock node")

    def cost(self, family: Family) -> Resources:
        raise TypeError("FINN estimates a stock node")


def fifo_depths(model: ModelWrapper, cycles: dict[str, int]) -> dict[str, int]:
    """By each FIFO's name. `model` has a FIFO on every stream, and `cycles` has every other node's."""
    first = model.graph.input[0].name
    streams, nodes, fifos = {first: INPUT}, [], {}
    for proto in model.graph.node:
        op = getCustomOp(proto)
        if proto.op_type == "StreamingFIFO_rtl":
            fifos[proto.name] = op, streams.setdefault(proto.output[0], streams[proto.input[0]])
            continue
        inputs = [name for name in proto.input if name in streams]
        tensors = [Tensor(*model.get_tensor_shape(name)[1:]) for name in (*inputs, proto.output[0])]
        newest = np.maximum.accumulate(_newest_needed(op, tensors[0], tensors[-1]).ravel())
        timed = Timed(
            inputs=tuple(tensors[:-1]), output=tensors[-1], frame_cycles=cycles[proto.name], newest=newest
        )
        nodes.append(
            Node(timed, tuple(streams[name] for name in inputs), tuple(proto.output), "", proto.name)
        )
        streams |= {name: name for name in proto.output}
    graph = Graph(tuple(nodes))
    waiting = make_schedule(graph, Bus(1, 1), graph.cycles).waiting

    def depth(fifo: HWCustomOp, stream: str) -> int:
        beats_a_pixel = prod(fifo.get_folded_output_shape()[:-1]) / graph.tensors[stream].pixels
        pixels = waiting.get(stream, 0)
        beats, readers = pixels * beats_a_pixel, graph.readers(stream)
        if readers and len(readers[0].inputs) == 1 and pixels <= IN_PASSING:
            burst = (
                beats_a_pixel if readers[0].name.startswith("MVAU") else 0
            )  # it takes a whole pixel at once
            beats = max(burst, min(beats, SHIFT_REGISTER_DEPTH - 1))
        return max(SHORTEST, ceil(beats))

    return {name: depth(fifo, stream) for name, (fifo, stream) in fifos.items()}


def _newest_needed(op: HWCustomOp, source: Tensor, result: Tensor) -> NDArray[np.intp]:
    """It does to the pixels' numbers what the node does to the pixels."""
    kind, numbers = op.onnx_node.op_type, np.arange(source.pixels).reshape(source.height, source.width)
    if kind.startswith("FMPadding"):
        top, left, bottom, right = op.get_nodeattr("Padding")
        return np.pad(numbers, ((top, bottom), (left, right)))
    if kind.startswith("ConvolutionInputGenerator"):
        shape = WindowShape(
            *(tuple(op.get_nodeattr(name)) for name in ("ConvKernelDim", "Stride", "Dilation"))
        )
        return shape.windows(numbers[..., None])[:, :, -1, -1]
    if kind.startswith("Crop"):
        return numbers[op.get_nodeattr("CropNorth") :, op.get_nodeattr("CropWest") :][
            : result.height, : result.width
        ]
    return numbers.repeat(result.height // source.height, axis=0).repeat(result.width // source.width, axis=1)
