"""Sizes the FIFOs by writing down one schedule that repeats every frame.

The schedule says when each node takes and gives each pixel, and no FIFO overflows in it. A real node
acts as soon as it can, and acting early never delays another, so the core is at least as fast as the
schedule. And as the order of events is fixed, no pattern of stalls can deadlock it.
"""

from dataclasses import dataclass
from math import lcm

import numpy as np

from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, SPARE_PIXELS, Times, Visit, backlog, spaced_out
from sonoflow.hw.ops.stream.fork import Fork
from sonoflow.hw.plan.bus import Bus

ROUNDING_CYCLES = 0.5


@dataclass(frozen=True)
class Schedule:
    """In pixels."""

    waiting: dict[str, int]  # the most on each stream that a node reads; 0 if it takes them as they come
    queues: dict[str, tuple[int, ...]]  # for the FIFOs inside each node


def make_schedule(graph: Graph, bus: Bus, period: float) -> Schedule:
    pixels, groups = graph.tensors[INPUT].pixels, pixels_moved_together(graph, bus)
    given, ready, visits = {INPUT: np.arange(pixels) * period / pixels}, {}, {}
    for node in graph.nodes:
        for name in node.inputs:
            ready[name] = in_whole_beats(given[name], groups[name])
        visits[node] = node.op.visit([ready[name] for name in node.inputs], period)
        given.update(dict.fromkeys(node.outputs, visits[node].given))

    delays, waiting = cheapest_delays(graph, visits, ready), {}
    for node in graph.nodes:
        if isinstance(node.op, Fork) and all(
            len(each.inputs) > 1 for name in node.outputs for each in graph.readers(name)
        ):
            latest = as_late_as_possible(graph, node, visits, delays, groups, period)
            visits[node] = Visit([latest - PIPELINE_CYCLES], latest)
            for name in node.outputs:
                given[name], ready[name] = latest, in_whole_beats(latest, groups[name])

    lead = {INPUT: float(PIPELINE_CYCLES)}  # how much sooner than `given` a stream's pixels may come
    for node in graph.nodes:
        passed_on = 0.0
        for name, taken in zip(node.inputs, visits[node].taken, strict=True):
            group, departures = groups[name], taken + delays[node] - delays.get(graph.sources.get(name), 0)
            waits = (departures - ready[name]).max() > group * node.op.cycles / len(taken) + ROUNDING_CYCLES
            if waits or node.op.holds_input or len(node.inputs) > 1 or not node.op.takes_steadily:
                waiting[name] = backlog(given[name] - lead[name], departures, period) + group * SPARE_PIXELS
            else:
                # With no FIFO, what comes early must pass through, and wait further on.
                waiting[name], passed_on = 0, lead[name] + (departures - given[name]).max()
        lead.update(dict.fromkeys(node.outputs, passed_on + PIPELINE_CYCLES))
    return Schedule(waiting, {node.name: visit.queues for node, visit in visits.items()})


def in_whole_beats(times: Times, group: int) -> Times:
    return np.repeat(times[group - 1 :: group], group)


def as_late_as_possible(
    graph: Graph,
    fork: Node,
    visits: dict[Node, Visit],
    delays: dict[Node | None, float],
    groups: dict[str, int],
    period: float,
) -> Times:
    """When a fork must give each pixel. What all its readers wait for is then held once, before it."""
    deadlines = []
    for name in fork.outputs:
        (reader,) = graph.readers(name)
        taken = visits[reader].taken[reader.inputs.index(name)] + delays[reader] - delays[fork]
        deadlines.append(np.repeat(taken[:: groups[name]], groups[name]) - reader.op.cycles / len(taken))
    backwards = spaced_out(-np.min(deadlines, axis=0)[::-1], fork.op.cycles / len(deadlines[0]), period)
    return np.maximum(-backwards[::-1], visits[fork].given)


def pixels_moved_together(graph: Graph, bus: Bus) -> dict[str, int]:
    """A pixel waits for the others that share a beat with it, at either end of its stream."""
    groups = {}
    for node in graph.nodes:
        for name, tensor, lanes in zip(node.inputs, node.op.inputs, node.op.input_lanes, strict=True):
            source_lanes = graph.sources[name].op.output_lanes if name in graph.sources else bus.input_lanes
            groups[name] = lcm(source_lanes, lanes, tensor.channels) // tensor.channels
    return groups


def cheapest_delays(
    graph: Graph, visits: dict[Node, Visit], ready: dict[str, Times]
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
            spare = (taken - ready[name]).min() - node.op.cycles / len(taken)
            slacks.append(max(0, spare) if len(node.inputs) > 1 else 0)
            frame_bits.append(graph.tensors[name].size * graph.tensors[name].bits)
    bits_held = np.array(frame_bits) @ edges / max(frame_bits)
    from scipy.optimize import linprog  # slow to import, and running a design needs none of it

    delays = linprog(bits_held + 1e-6, A_ub=-np.array(edges), b_ub=slacks).x
    return dict(zip(graph.nodes, delays, strict=True))
