"""Groups nodes into blocks that are folded as one: a single node, or FINN's window generator with its
padding and the node that reduces its windows. FIFOs stand between blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.converter import converter_cost, lane_steps
from sonoflow.hw.ops.fifo import fifo_cost
from sonoflow.hw.ops.finn_window import FinnWindow, Pad
from sonoflow.hw.ops.graph import Graph, Node
from sonoflow.hw.ops.matrix import Matrix
from sonoflow.hw.ops.memories import STYLES
from sonoflow.hw.ops.operator import Operator, divisors
from sonoflow.hw.ops.timeline import PIPELINE_CYCLES, Times, Visit, spaced_out


@dataclass(frozen=True)
class Block:
    nodes: tuple[Node, ...]
    main: Operator
    window: FinnWindow | None
    pad: Pad | None

    @property
    def ops(self) -> list[Operator]:
        return [op for op in (self.pad, self.window, self.main) if op]

    @cached_property
    def timing(self) -> tuple[int, int, int]:
        """In cycles: a frame is the fill, then for each row its windows, a pitch apart, and a gap."""
        assert self.window
        source, result, kernel, stride = (
            self.window.inputs[0],
            self.window.output,
            self.window.kernel,
            self.window.stride,
        )
        fold, work = source.channels // self.window.lanes, self.main.cycles // result.pixels
        if self.window.parallel or kernel == 1:
            fill = max(0, source.height - stride * result.height) * source.width * fold
            return fill, max(work, stride * fold), stride * (source.width - result.width) * fold
        first_window, pitch = (kernel - 1) * source.width + kernel, max(work, kernel * kernel * fold)
        lacking = stride * (source.width - result.width + 1) + first_window - self.window.capacity
        return first_window * fold, pitch, max(0, lacking * fold - pitch // 2)

    @cached_property
    def cycles(self) -> int:
        if not self.window:
            return self.main.cycles
        fill, pitch, gap = self.timing
        return fill + self.window.output.height * (self.window.output.width * pitch + gap)

    @property
    def window_fifo_depth(self) -> int:
        main = self.main
        if (
            self.window
            and isinstance(main, Matrix)
            and main.output_folds > 1
            and self.window.output_lanes < main.simd
        ):
            return main.input_folds + 4
        return 0

    def resources(self, family: Family) -> Resources:
        costs, lanes, bits = (
            [op.cost(family) for op in self.ops],
            self.main.input_lanes[0],
            self.main.inputs[0].bits,
        )
        if self.window:
            costs += [
                converter_cost(a * bits, b * bits) for a, b in lane_steps(self.window.output_lanes, lanes)
            ]
            if self.window_fifo_depth:
                costs.append(fifo_cost(self.window_fifo_depth, lanes * bits, family))
        edge_bits = self.ops[0].input_lanes[0] * bits + 1.5 * self.main.output_lanes * self.main.output.bits
        return sum(costs, Resources(lut=round(2 * edge_bits), ff=round(2 * edge_bits)))

    def foldings(self) -> Iterator["Block"]:
        for main in self.main.foldings():
            if not self.window:
                yield replace(self, main=main)
                continue
            source, kernel = self.window.inputs[0], self.window.kernel
            shapes = [
                (n, False) for n in divisors(source.channels) if len(lane_steps(n, main.input_lanes[0])) < 2
            ]
            if kernel > 1 and source.width >= kernel + 2:
                shapes.append((source.channels, True))
            for lanes, parallel in shapes:
                for style in STYLES:
                    window = replace(self.window, lanes=lanes, parallel=parallel, style=style)
                    yield Block(self.nodes, main, window, self.pad and replace(self.pad, lanes=lanes))

    def visit(self, arrivals: list[Times], period: float) -> Visit:
        if not self.window:
            return self.main.visit(arrivals, period)
        (fill, pitch, gap), source, result = self.timing, self.window.inputs[0], self.window.output
        height, width, stretch = source.height, source.width, period / self.cycles
        pixel_time = source.channels // self.window.lanes
        row, column = np.divmod(np.arange(result.pixels), result.width)
        starts = stretch * (fill + row * (result.width * pitch + gap) + column * pitch)
        ends, corners = starts + stretch * pitch, (row * width + column) * self.window.stride
        pixels = np.arange(height * width)
        first_reader = np.searchsorted(corners + (self.window.kernel - 1) * (width + 1), pixels)
        due = np.append(starts, period)[first_reader] - pixels * pixel_time
        due = np.minimum.accumulate(due[::-1])[::-1] + pixels * pixel_time
        displaced = np.searchsorted(corners + self.window.capacity, pixels, side="right")
        has_room = (
            np.maximum.accumulate(np.append(0, ends)[displaced] - pixels * pixel_time) + pixels * pixel_time
        )
        top, left, bottom, right = self.pad.pads if self.pad else (0, 0, 0, 0)
        real = pixels.reshape(height, width)[top : height - bottom, left : width - right].ravel()
        offset = (arrivals[0] + pixel_time - due[real]).max()
        taken = spaced_out(np.maximum(arrivals[0], offset + has_room[real]), pixel_time, period)
        return Visit([taken + pixel_time], offset + ends + stretch * pitch + PIPELINE_CYCLES)


def find_blocks(graph: Graph) -> list[Block]:
    blocks, nodes, pad, window = [], [], None, None
    for node in graph.nodes:
        nodes.append(node)
        if isinstance(node.op, Pad):
            pad = node.op
        elif isinstance(node.op, FinnWindow):
            window = node.op
        else:
            blocks.append(Block(tuple(nodes), node.op, window, pad))
            nodes, pad, window = [], None, None
    return blocks
