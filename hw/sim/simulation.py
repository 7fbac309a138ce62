"""Runs frames through the simulated core, and explains a wrong pixel or a deadlock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.board.simulated_core import BEAT_BYTES, SimulatedCore, StreamState, Waveform
from sonoflow.board.tiling import Frame
from sonoflow.hw.ops.converter import Converter
from sonoflow.hw.ops.fifo import Fifo
from sonoflow.hw.ops.finn_window import Pad
from sonoflow.hw.ops.graph import Graph, Wire
from sonoflow.hw.ops.tensor import Values
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.verilator import recorded_wires

SLICE_CYCLES = 20_000
# Beyond the longest that a matrix unit works on one pixel, a sound core is never silent for this long.
QUIET_CYCLES = 10_000


@dataclass(frozen=True)
class Run:
    outputs: list[Frame]
    ends: list[int]  # the cycle of each frame's last beat
    latency_cycles: int  # the longest of any frame
    mismatched_pixels: int | None = None  # None unless they were compared

    @property
    def cycles_per_frame(self) -> int:
        return int(np.diff(self.ends).max())


class Simulation:
    def __init__(self, graph: Graph, core: SimulatedCore) -> None:
        self._graph, self._core, self._wires = graph, core, graph.wires
        self._patience = QUIET_CYCLES + max(node.op.cycles // node.op.output.pixels for node in graph.nodes)

    def run(self, frames: Sequence[Frame]) -> Run:
        """Sends the frames back to back."""
        height, width = self._graph.geometry.output_shape[:2]
        for frame in frames:
            self._core.send(frame.tobytes())
        outputs, ends, latency, data = list[Frame](), [], 0, bytearray()
        total = len(frames) * height * width
        with tqdm(
            total=total, desc="simulating", unit="px", unit_scale=True, leave=False, disable=None
        ) as bar:
            while len(outputs) < len(frames):
                received = self._core.run(SLICE_CYCLES, accept=(height * width - len(data)) // BEAT_BYTES)
                data += received.data
                bar.update(len(received.data))
                if received.last != (len(data) == height * width):
                    raise SonoflowError(f"tlast is wrong after {len(data):,} of {height * width:,} pixels.")
                if received.last:
                    outputs.append(np.frombuffer(bytes(data), np.uint8).reshape(height, width))
                    ends.append(received.cycle)
                    latency = max(latency, received.first_output_cycle - received.first_input_cycle)
                    data.clear()
                elif received.quiet_cycles > self._patience:
                    raise SonoflowError(self._explain_deadlock(received.cycle - received.quiet_cycles))
        return Run(outputs, ends, latency)

    def prove(self, frames: Sequence[Frame]) -> Run:
        """Runs the frames from reset. Every pixel must equal the integer model's, and nothing may be left."""
        self._core.reset()
        run, exact = self.run(frames), IntegerModel(self._graph)
        wrong = [
            int((output != exact(frame)).sum()) for frame, output in zip(frames, run.outputs, strict=True)
        ]
        if any(wrong):
            first = next(index for index, count in enumerate(wrong) if count)
            raise SonoflowError(
                f"{sum(wrong):,} pixels differ between the RTL and the integer model. "
                + self._locate_mismatch(frames[: first + 1], exact)
            )
        self._check_drained(len(frames))
        return replace(run, mismatched_pixels=sum(wrong))

    def _check_drained(self, frames: int) -> None:
        received = self._core.run(SLICE_CYCLES // 10, accept=1)
        while received.quiet_cycles < SLICE_CYCLES // 20 and not received.data:
            received = self._core.run(SLICE_CYCLES // 10, accept=1)
        ahead = set()  # padding needs no input, so the next frame's top border is already on its way
        for wire, state in zip(self._wires, self._core.streams(), strict=True):
            node, surplus = wire.source, state.beats - frames * wire.beats
            if node and node.op.only_moves_values and (isinstance(node.op, Pad) or node.inputs[0] in ahead):
                ahead.add(wire.name)
            if surplus < 0 or (wire.name not in ahead and (surplus or state.valid)):
                raise SonoflowError(
                    f"After {frames} frames the stream {wire} is not empty ({surplus:+} beats)."
                )

    def _locate_mismatch(self, frames: Sequence[Frame], exact: IntegerModel) -> str:
        self._core.reset()
        self._core.record(0)
        self.run(frames)
        expected_streams, places = exact.streams(frames[-1]), [wire.name for wire in self._wires]
        for wire in recorded_wires(self._graph):
            expected = expected_streams[wire.name]
            carried = unpack(self._core.record(places.index(wire.name)), wire, frame=len(frames) - 1)
            if len(differing := np.flatnonzero(carried != expected.ravel()[: len(carried)])):
                assert wire.source
                row, column, channel = np.unravel_index(differing[0], expected.shape)
                return (
                    f"The first layer that differs is {wire.source.layer!r}, "
                    f"at node {wire.source.name}: in frame {len(frames)}, row {row}, column {column}, "
                    f"channel {channel}, the RTL gives {carried[differing[0]]} "
                    f"for {int(expected[row, column, channel])}."
                )
        return "Every layer is right, so the fault is between the last one and the bus."

    def _explain_deadlock(self, cycle: int) -> str:
        states = dict(zip((wire.name for wire in self._wires), self._core.streams(), strict=True))
        sources = {wire.name: wire.source for wire in self._wires}

        def blocked(state: StreamState) -> bool:
            return state.valid and not state.ready

        def full_fifo_before(tensor: str) -> str | None:
            node = sources[tensor]
            while node and isinstance(node.op, Converter):
                node = sources[node.inputs[0]]
            if node and isinstance(node.op, Fifo) and blocked(states[node.inputs[0]]):
                return f"{node.name} ({node.layer}, depth {node.op.depth})"
            return None

        # Where one branch is full while the other has nothing to offer, the full one is too short.
        joins = [node.inputs for node in self._graph.nodes if len(node.inputs) > 1]
        starved = [inputs for inputs in joins if not all(states[name].valid for name in inputs)]
        too_small = [fifo for inputs in starved for name in inputs if (fifo := full_fifo_before(name))]
        stuck = [str(wire) for wire in self._wires if blocked(states[wire.name])]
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


def prove(
    graph: Graph,
    rtl: Path,
    simulator: Path,
    frames: Sequence[Frame],
    *,
    waveform: Waveform | None = None,
) -> Run:
    with SimulatedCore(simulator, rtl, waveform=waveform) as core:
        return Simulation(graph, core).prove(frames)
