"""Groups nodes into blocks that are folded as one: a single node, or a window generator with its
padding and the node that reduces its windows. FIFOs stand between blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import lcm, prod
from typing import Any

from finn.transformation.fpgadataflow.set_folding import divisors
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops import cost, graph
from sonoflow.hw.ops.graph import Attributes, bits

RAM_STYLES = ("distributed", "block")
NEVER = 1 << 30
THRESHOLD_BRAM_DEPTHS = (256, 1024, NEVER)  # the least depth of a threshold memory that goes into BRAM


def lane_steps(source: int, sink: int) -> list[tuple[int, int]]:
    """The width conversions between two ports. FINN's converter is small only for whole ratios."""
    common = lcm(source, sink)
    return [(a, b) for a, b in ((source, common), (common, sink)) if a != b]


def describe(model: ModelWrapper, node: NodeProto) -> dict[str, Any]:
    """A node's attributes, and what else its cost depends on."""
    settings = graph.attributes(node)
    if node.op_type == graph.MATRIX:
        least = model.get_tensor_datatype(node.input[1]).min()
        settings["narrow_weights"] = bool(model.get_initializer(node.input[1]).min() > least)
    if node.op_type == graph.THRESHOLD:
        thresholds = model.get_initializer(node.input[1])
        settings["channels_alike"] = bool((thresholds == thresholds[0]).all())
    return settings


@dataclass(frozen=True)
class WindowTiming:
    """In cycles. A frame is the fill, then for each row its windows and a gap."""

    rows: int
    columns: int
    fill: int
    pitch: int
    gap: int

    @property
    def cycles(self) -> int:
        return self.fill + self.rows * (self.columns * self.pitch + self.gap)


@dataclass(frozen=True)
class Block:
    nodes: tuple[NodeProto, ...]
    settings: tuple[Attributes, ...]  # of each node; a folding differs from the graph only here

    @property
    def op_type(self) -> str:
        return str(self.nodes[-1].op_type)

    @property
    def main(self) -> Attributes:
        return self.settings[-1]

    @property
    def window(self) -> Attributes | None:
        return self.settings[-2] if len(self.nodes) > 1 else None

    @property
    def pad(self) -> Attributes | None:
        return self.settings[0] if len(self.nodes) == 3 else None

    @property
    def main_lanes(self) -> int:
        return int(self.main.get("SIMD") or self.main["PE"])

    @property
    def window_lanes(self) -> int:
        assert self.window
        pixels = prod(self.window["ConvKernelDim"]) if self.window["parallel_window"] else 1
        return int(self.window["SIMD"] * pixels)

    @property
    def main_cycles(self) -> int:
        """For a frame, if the last node never waited."""
        main = self.main
        match self.op_type:
            case graph.MATRIX:
                return int(
                    prod(main["numInputVectors"]) * (main["MW"] // main["SIMD"]) * (main["MH"] // main["PE"])
                )
            case graph.THRESHOLD:
                return int(prod(main["numInputVectors"]) * main["NumChannels"] // main["PE"])
            case graph.ZERO_INSERTION:
                return int(
                    prod(2 * side - 1 for side in main["ImgDim"]) * main["NumChannels"] // main["SIMD"]
                )
        return int(max(prod(main["ImgDim"]) * main["Channels"][0], prod(main["outputShape"])) // main["PE"])

    @cached_property
    def window_timing(self) -> WindowTiming:
        """FINN's generator starts a frame only when it has finished the last, so its fill is not hidden."""
        assert self.window
        (height, width), (rows, columns) = self.window["IFMDim"], self.window["OFMDim"]
        kernel, stride = self.window["ConvKernelDim"][0], self.window["Stride"][0]
        fold = self.window["IFMChannels"] // self.window["SIMD"]
        work = self.main_cycles // (rows * columns)
        if self.window["parallel_window"] or kernel == 1:  # a shift register: no window while it skips pixels
            fill, gap = max(0, height - stride * rows) * width * fold, stride * (width - columns) * fold
            return WindowTiming(rows, columns, fill, max(work, stride * fold), gap)
        first_window = (kernel - 1) * width + kernel
        pitch = max(work, kernel * kernel * fold)
        lacking = stride * (width - columns + 1) + first_window - cost.window_capacity(self.window)
        return WindowTiming(rows, columns, first_window * fold, pitch, max(0, lacking * fold - pitch // 2))

    @cached_property
    def cycles(self) -> int:
        return self.window_timing.cycles if self.window else self.main_cycles

    @property
    def window_fifo_depth(self) -> int:
        """A matrix unit that reuses its input takes each window in a burst, which a FIFO must hold."""
        bursts = self.op_type == graph.MATRIX and self.main["PE"] < self.main["MH"]
        return (
            self.main["MW"] // self.main["SIMD"] + 4 if bursts and self.window_lanes < self.main_lanes else 0
        )

    def resources(self, family: Family) -> Resources:
        """With the converters inside the block, and a share of those round it."""
        costs = [cost.node_cost(n.op_type, s, family) for n, s in zip(self.nodes, self.settings, strict=True)]
        input_bits = bits(self.main.get("inputDataType") or self.main["inputDataTypes"][0])
        output_bits = bits(self.main.get("outputDataType") or self.main["inputDataType"])
        if self.window:
            steps = lane_steps(self.window_lanes, self.main_lanes)
            costs += [cost.converter(source * input_bits, sink * input_bits) for source, sink in steps]
            if self.window_fifo_depth:
                costs.append(cost.fifo(self.window_fifo_depth, self.main_lanes * input_bits, family))
        first_lanes = self.window["SIMD"] if self.window else self.main_lanes
        # A FIFO at each end, a converter into wide beats, and the dearer one out of them.
        edge_bits = first_lanes * input_bits + 1.5 * self.main.get("PE", 1) * output_bits
        return sum(costs, Resources(lut=round(2 * edge_bits), ff=round(2 * edge_bits)))

    def foldings(self) -> Iterator["Block"]:
        for main in self._main_foldings():
            if not self.window:
                yield replace(self, settings=({**self.main, **main},))
                continue
            for window in self._window_foldings(main.get("SIMD") or main["PE"]):
                pad = [{**self.pad, "SIMD": window["SIMD"]}] if self.pad else []
                yield replace(self, settings=(*pad, {**self.window, **window}, {**self.main, **main}))

    def _main_foldings(self) -> list[dict[str, Any]]:
        match self.op_type:
            case graph.MATRIX:
                choices = {
                    "SIMD": divisors(self.main["MW"]),
                    "PE": divisors(self.main["MH"]),
                    "ram_style": RAM_STYLES,
                }
            case graph.THRESHOLD:
                choices = {
                    "PE": divisors(self.main["NumChannels"]),
                    "depth_trigger_bram": THRESHOLD_BRAM_DEPTHS,
                }
            case graph.ZERO_INSERTION:
                choices = {"SIMD": divisors(self.main["NumChannels"])}
            case _:
                choices = {"PE": getCustomOp(self.nodes[-1]).lane_choices()}
        return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]

    def _window_foldings(self, sink_lanes: int) -> Iterator[dict[str, Any]]:
        assert self.window
        channels = self.window["IFMChannels"]
        shapes = [(lanes, 0) for lanes in divisors(channels) if len(lane_steps(lanes, sink_lanes)) < 2]
        if (
            self.window["ConvKernelDim"][0] > 1
            and self.window["IFMDim"][1] >= self.window["ConvKernelDim"][0] + 2
        ):
            shapes.append((channels, 1))  # its line buffers need two places or more
        for (lanes, parallel), style in product(shapes, RAM_STYLES):
            yield {"SIMD": lanes, "parallel_window": parallel, "ram_style": style}


def find_blocks(model: ModelWrapper) -> list[Block]:
    """In the graph's order. The graph must not have its converters and FIFOs yet."""
    blocks, pending = [], []
    for node in model.graph.node:
        pending.append(node)
        if node.op_type not in (graph.PAD, graph.WINDOW):
            blocks.append(Block(tuple(pending), tuple(describe(model, member) for member in pending)))
            pending = []
    return blocks
