"""Sizes the FIFOs by writing down one schedule that repeats every frame.

The schedule says when each node takes and gives each pixel, and no FIFO overflows in it. A real node
acts as soon as it can, and acting early never delays another, so the core is at least as fast as the
schedule. And as the order of events is fixed, no pattern of stalls can deadlock it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from sonoflow.hw.ops.graph import INPUT, Graph, Node
from sonoflow.hw.ops.timeline import PIPELINE_CYCLES, SPARE_PIXELS, Times, Visit, backlog

ROUNDING_CYCLES = 0.5


@dataclass(frozen=True)
class Schedule:
    """In pixels."""

    waiting: dict[str, int]  # the most on each stream that a node reads; 0 if it takes them as they come
    queues: dict[str, tuple[int, ...]]  # for the FIFOs inside each node


def make_schedule(graph: Graph, period: float) -> Schedule:
    pixels = graph.tensors[INPUT].pixels
    given, visits = {INPUT: np.arange(pixels) * period / pixels}, {}
    for node in graph.nodes:
        visits[node] = node.op.visit([given[name] for name in node.inputs], period)
        given.update(dict.fromkeys(node.outputs, visits[node].given))

    delays, waiting = cheapest_delays(graph, visits, given), {}
    lead = {INPUT: float(PIPELINE_CYCLES)}  # how much sooner than `given` a stream's pixels may come
    for node in graph.nodes:
        passed_on = 0.0
        for name, taken in zip(node.inputs, visits[node].taken, strict=True):
            arrivals = given[name] + delays.get(graph.sources.get(name), 0)
            departures, pixel_time = taken + delays[node], node.op.cycles / len(taken)
            waits = (departures - arrivals).max() > pixel_time + ROUNDING_CYCLES
            if waits or node.op.holds_input or len(node.inputs) > 1 or not node.op.takes_steadily:
                waiting[name] = backlog(arrivals - lead[name], departures, period) + SPARE_PIXELS
            else:
                # With no FIFO, what comes early must pass through, and wait further on.
                waiting[name], passed_on = 0, lead[name] + pixel_time
        lead.update(dict.fromkeys(node.outputs, passed_on + PIPELINE_CYCLES))
    return Schedule(waiting, {node.name: visit.queues for node, visit in visits.items()})


def cheapest_delays(
    graph: Graph, visits: dict[Node, Visit], given: dict[str, Times]
) -> dict[Node | None, float]:
    """How long to put off each node, so that a short branch waits where its stream is narrowest."""
    index = {node: place for place, node in enumerate(graph.nodes)}
    edges, slacks, frame_bits = [], [], []
    for node in graph.nodes:
        for name, taken in zip(node.inputs, visits[node].taken, strict=True):
            added = np.zeros(len(index))  # the time added on this stream, in terms of the delays
            added[index[node]] = 1
            if name in graph.sources:
                added[index[graph.sources[name]]] = -1
            edges.append(added)
            spare = (taken - given[name]).min() - node.op.cycles / len(taken)
            slacks.append(max(0, spare) if len(node.inputs) > 1 else 0)
            frame_bits.append(graph.tensors[name].size * graph.tensors[name].bits)
    bits_held = np.array(frame_bits) @ edges / max(frame_bits)
    delays = linprog(bits_held + 1e-6, A_ub=-np.array(edges), b_ub=slacks).x
    return dict(zip(graph.nodes, delays, strict=True))
