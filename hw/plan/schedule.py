"""Sizes the FIFOs by writing down one schedule that repeats every frame."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from sonoflow.hw.ops.graph import INPUT, Graph
from sonoflow.hw.ops.timeline import PIPELINE_CYCLES, SPARE_PIXELS, Times, Visit, backlog
from sonoflow.hw.plan.blocks import Block


@dataclass(frozen=True)
class Depths:
    """In pixels."""

    streams: dict[str, int]  # for each stream that enters a block
    queues: list[tuple[int, ...]]  # for the FIFOs inside each block


def size_fifos(graph: Graph, blocks: list[Block], period: float) -> Depths:
    pixels = graph.tensors[INPUT].pixels
    given, visits = {INPUT: np.arange(pixels) * period / pixels}, []
    for block in blocks:
        visits.append(block.visit([given[name] for name in block.nodes[0].inputs], period))
        given.update(dict.fromkeys(block.nodes[-1].outputs, visits[-1].given))
    delays = cheapest_delays(graph, blocks, visits, given)
    source_delay = {
        name: delay for block, delay in zip(blocks, delays, strict=True) for name in block.nodes[-1].outputs
    }
    streams = {}
    for block, visit, delay in zip(blocks, visits, delays, strict=True):
        for name, taken in zip(block.nodes[0].inputs, visit.taken, strict=True):
            # A pixel may arrive as early as it is late in the schedule.
            early = given[name] + source_delay.get(name, 0) - PIPELINE_CYCLES
            streams[name] = backlog(early, taken + delay, period) + SPARE_PIXELS
    return Depths(streams, [visit.queues for visit in visits])


def cheapest_delays(graph: Graph, blocks: list[Block], visits: list[Visit], given: dict[str, Times]) -> Times:
    """How long to put off each block, so that a short branch waits where its stream is narrowest."""
    sources = {name: index for index, block in enumerate(blocks) for name in block.nodes[-1].outputs}
    edges, slacks, frame_bits = [], [], []
    for index, (block, visit) in enumerate(zip(blocks, visits, strict=True)):
        names = block.nodes[0].inputs
        for name, taken in zip(names, visit.taken, strict=True):
            waiting = np.zeros(len(blocks))  # the time added on this stream, in terms of the delays
            waiting[index] = 1
            if name in sources:
                waiting[sources[name]] = -1
            edges.append(waiting)
            slacks.append(
                max(0, (taken - given[name]).min() - block.cycles / len(taken)) if len(names) > 1 else 0
            )
            frame_bits.append(graph.tensors[name].size * graph.tensors[name].bits)
    bits_held = np.array(frame_bits) @ edges / max(frame_bits)
    return np.asarray(linprog(bits_held + 1e-6, A_ub=-np.array(edges), b_ub=slacks).x)
