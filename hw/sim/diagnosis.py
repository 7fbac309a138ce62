"""Explains a wrong pixel or a deadlock, from the streams inside the simulated core."""

from collections.abc import Sequence

import numpy as np

from sonoflow.board.simulated_core import SimulatedCore, StreamState
from sonoflow.hw.ops.core.graph import Graph, Wire
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.stream.converter import Converter
from sonoflow.hw.ops.stream.fifo import Fifo
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.verilator import recorded_wires


def locate_mismatch(graph: Graph, core: SimulatedCore, words: Values, index: int) -> str:
    """The core has recorded its streams since a reset, and `words` were the frame of this index."""
    expected_streams, places = IntegerModel(graph).streams_from(words), [wire.name for wire in graph.wires]
    for wire in recorded_wires(graph):
        expected = expected_streams[wire.name]
        carried = unpack(core.record(places.index(wire.name)), wire, frame=index)
        if len(differing := np.flatnonzero(carried != expected.ravel()[: len(carried)])):
            assert wire.source
            row, column, channel = np.unravel_index(differing[0], expected.shape)
            return (
                f"The first layer that differs is {wire.source.layer!r}, "
                f"at node {wire.source.name}: in frame {index + 1}, row {row}, column {column}, "
                f"channel {channel}, the RTL gives {carried[differing[0]]} "
                f"for {int(expected[row, column, channel])}."
            )
    return "Every layer is right, so the fault is between the last one and the bus."


def explain_deadlock(graph: Graph, streams: Sequence[StreamState], cycle: int) -> str:
    states = dict(zip((wire.name for wire in graph.wires), streams, strict=True))

    def blocked(state: StreamState) -> bool:
        return state.valid and not state.ready

    def full_fifo_before(tensor: str) -> str | None:
        node = graph.sources.get(tensor)
        while node and isinstance(node.op, Converter):
            node = graph.sources.get(node.inputs[0])
        if node and isinstance(node.op, Fifo) and blocked(states[node.inputs[0]]):
            return f"{node.name} ({node.layer}, depth {node.op.depth})"
        return None

    # Where one branch is full while the other has nothing to offer, the full one is too short.
    joins = [node.inputs for node in graph.nodes if len(node.inputs) > 1]
    starved = [inputs for inputs in joins if not all(states[name].valid for name in inputs)]
    too_small = [fifo for inputs in starved for name in inputs if (fifo := full_fifo_before(name))]
    stuck = [str(wire) for wire in graph.wires if blocked(states[wire.name])]
    return "\n".join(
        [
            f"The core deadlocked in cycle {cycle:,}.",
            *(f"The FIFO {fifo} is full while the branch that it joins is empty." for fifo in too_small),
            "These streams are stuck, the furthest first:" if stuck else "No stream is offering a beat.",
            *(f"  {stream}" for stream in stuck[:-9:-1]),
        ]
    )


def unpack(recording: bytes, wire: Wire, *, frame: int) -> Values:
    beats = np.frombuffer(recording, np.uint8).reshape(-1, (wire.width + 7) // 8)[frame * wire.beats :][
        : wire.beats
    ]
    width = wire.tensor.bits
    digits = np.unpackbits(beats, axis=1, count=wire.width, bitorder="little").reshape(-1, width)
    weights = 1 << np.arange(width, dtype=np.int32)
    weights[-1] *= -1 if wire.tensor.signed else 1
    return digits @ weights
