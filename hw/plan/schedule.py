"""Sizes the FIFOs by writing down one schedule that repeats every frame.

The schedule says when each block takes and gives each pixel, and no FIFO overflows in it. A real block
acts as soon as it can, and acting early never delays another, so the core is at least as fast as the
schedule. And as the order of events is fixed, no pattern of stalls can deadlock it.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray
from qonnx.core.modelwrapper import ModelWrapper
from scipy.optimize import linprog

from sonoflow.hw.ops import cost, graph
from sonoflow.hw.plan.blocks import Block

Times = NDArray[np.float64]  # one for each pixel of a frame; the next frame's are a period later

PIPELINE_CYCLES = 32  # at most, through any block's registers and the FIFO after it
SPARE_PIXELS = 3  # the times are of whole pixels: one is being written, one read, and one converted


@dataclass(frozen=True)
class Visit:
    """A frame's passage through a block."""

    taken: list[Times]  # from each input
    given: Times


@dataclass(frozen=True)
class Depths:
    """In pixels."""

    streams: dict[str, int]  # for each stream that enters a block
    rows: dict[str, list[int]]  # for the FIFOs inside each DepthToSpace node


def paced(ready: Times, interval: float, period: float) -> Times:
    """The earliest times, `interval` or more apart, that follow `ready` and the frame before."""
    line = np.arange(2 * len(ready)) * interval
    return (line + np.maximum.accumulate(np.concatenate([ready - period, ready]) - line))[len(ready) :]


def backlog(arrivals: Times, departures: Times, period: float) -> int:
    """The most pixels that wait at once."""
    frames, phase = np.divmod(departures - arrivals[0], period)
    arrived = frames * len(arrivals) + np.searchsorted(arrivals - arrivals[0], phase, side="right")
    return max(0, int((arrived - np.arange(len(departures))).max()))


def visit_window(block: Block, arrivals: Times, period: float) -> Visit:
    assert block.window
    timing, (height, width) = block.window_timing, block.window["IFMDim"]
    kernel, stride = block.window["ConvKernelDim"][0], block.window["Stride"][0]
    stretch = period / timing.cycles  # a block with time to spare is scheduled as if it were slower
    pixel_time = block.window["IFMChannels"] // block.window["SIMD"]
    row, column = np.divmod(np.arange(timing.rows * timing.columns), timing.columns)
    starts = stretch * (
        timing.fill + row * (timing.columns * timing.pitch + timing.gap) + column * timing.pitch
    )
    ends = starts + stretch * timing.pitch
    corners = (row * width + column) * stride

    pixels = np.arange(height * width)
    first_reader = np.searchsorted(corners + (kernel - 1) * (width + 1), pixels)
    due = np.append(starts, period)[first_reader] - pixels * pixel_time
    due = np.minimum.accumulate(due[::-1])[::-1] + pixels * pixel_time
    displaced = np.searchsorted(corners + cost.window_capacity(block.window), pixels, side="right")
    has_room = (
        np.maximum.accumulate(np.append(0, ends)[displaced] - pixels * pixel_time) + pixels * pixel_time
    )

    top, left, bottom, right = block.pad["Padding"] if block.pad else (0, 0, 0, 0)
    real = pixels.reshape(height, width)[top : height - bottom, left : width - right].ravel()
    offset = (arrivals + pixel_time - due[real]).max()
    taken = paced(np.maximum(arrivals, offset + has_room[real]), pixel_time, period)
    return Visit([taken + pixel_time], offset + ends + stretch * timing.pitch + PIPELINE_CYCLES)


def visit_depth_to_space(block: Block, taken: Times, period: float) -> tuple[Visit, list[int]]:
    size, crop, (height, width) = block.main["block"], block.main["crop"], block.main["ImgDim"]
    rows, columns = np.arange(crop, size * height - crop), np.arange(crop, size * width - crop)
    written = taken.reshape(height, width)[np.ix_(rows // size, columns // size)]
    given = paced(written.ravel() + PIPELINE_CYCLES, period / (size * size * height * width), period)
    read = given.reshape(written.shape)
    queues = [rows % size == row for row in range(size)]
    depths = [
        backlog(written[queue].ravel(), read[queue].ravel(), period) + size * SPARE_PIXELS for queue in queues
    ]
    return Visit([taken], given), depths


def size_fifos(model: ModelWrapper, blocks: list[Block], period: float) -> Depths:
    _, height, width, _ = model.get_tensor_shape(model.graph.input[0].name)
    given = {model.graph.input[0].name: np.arange(height * width) * period / (height * width)}
    visits, rows = [], {}
    for block in blocks:
        arrivals = [given[name] for name in graph.stream_inputs(block.nodes[0])]
        pixel_time = block.cycles / len(arrivals[0])
        taken = paced(np.max(arrivals, axis=0) + pixel_time, pixel_time, period)
        if block.window:
            visit = visit_window(block, arrivals[0], period)
        elif block.op_type == "DepthToSpace":
            visit, rows[block.nodes[0].name] = visit_depth_to_space(block, taken, period)
        else:
            visit = Visit([taken] * len(arrivals), taken + PIPELINE_CYCLES)
        visits.append(visit)
        given.update(dict.fromkeys(block.nodes[-1].output, visit.given))

    delays = cheapest_delays(model, blocks, visits, given)
    source_delay = {
        name: delay for block, delay in zip(blocks, delays, strict=True) for name in block.nodes[-1].output
    }
    streams = {}
    for block, visit, delay in zip(blocks, visits, delays, strict=True):
        for name, taken in zip(graph.stream_inputs(block.nodes[0]), visit.taken, strict=True):
            # A pixel may arrive as early as it is late in the schedule.
            early = given[name] + source_delay.get(name, 0) - PIPELINE_CYCLES
            streams[name] = backlog(early, taken + delay, period) + SPARE_PIXELS
    return Depths(streams, rows)


def cheapest_delays(
    model: ModelWrapper, blocks: list[Block], visits: list[Visit], given: dict[str, Times]
) -> Times:
    """How long to put off each block, so that a short branch waits where its stream is narrowest."""
    sources = {name: index for index, block in enumerate(blocks) for name in block.nodes[-1].output}
    edges, slacks, frame_bits = [], [], []
    for index, (block, visit) in enumerate(zip(blocks, visits, strict=True)):
        names = graph.stream_inputs(block.nodes[0])
        for name, taken in zip(names, visit.taken, strict=True):
            waiting = np.zeros(len(blocks))  # the time added on this stream, in terms of the delays
            waiting[index] = 1
            if name in sources:
                waiting[sources[name]] = -1
            edges.append(waiting)
            slacks.append(
                max(0, (taken - given[name]).min() - block.cycles / len(taken)) if len(names) > 1 else 0
            )
            frame_bits.append(
                np.prod(model.get_tensor_shape(name)) * model.get_tensor_datatype(name).bitwidth()
            )
    bits_held = np.array(frame_bits) @ edges / max(frame_bits)
    return np.asarray(linprog(bits_held + 1e-6, A_ub=-np.array(edges), b_ub=slacks).x)


def beats(pixels: int, channels: int, lanes: int) -> int:
    """A FIFO's depth. Below the length of one shift-register LUT there is nothing to save."""
    return max(cost.SHIFT_REGISTER_DEPTH, ceil(pixels * channels / lanes))
