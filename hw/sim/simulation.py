"""Runs frames through the simulated core, and proves them equal to the integer model's.

A frame is as the ports have it: of 16 bits for a deep core, and a masked array where it has a mask.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, prod
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sonoflow.board.depth import top_bits, with_low_bits
from sonoflow.board.errors import SonoflowError
from sonoflow.board.preset import Preset
from sonoflow.board.registers import Feature, LoadStatus, Register, size_word
from sonoflow.board.simulated_core import Received, SimulatedCore, Waveform
from sonoflow.board.strength import FULL
from sonoflow.board.tiling import Frame, frame_shape
from sonoflow.hw.emit.core import Core
from sonoflow.hw.emit.shell import beat_masks, from_video_order, in_video_order, pixel_type
from sonoflow.hw.ops.core.graph import Graph
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.sim.diagnosis import explain_deadlock, locate_mismatch
from sonoflow.hw.sim.integer import IntegerModel

SLICE_CYCLES = 20_000
# Beyond the longest that a matrix unit works on one pixel, a sound core is never silent for this long.
QUIET_CYCLES = 10_000
DRAINED_CYCLES = 1_000
SHORTER_LINES = (2, 4)  # by these factors
SLOWER = 1.02  # than a source that had to wait, for the next try


@dataclass(frozen=True)
class VideoTiming:
    """With a source that sends evenly spaced lines, each in one burst, and none in its blanking."""

    total_lines: int  # in a frame period, with the blanking
    line_cycles: float  # from the start of one line to the start of the next
    shortest_line_cycles: float  # with which the source still did not wait
    latency_lines: float  # from a frame's first beat in to its first beat out
    stalled_cycles: int  # in which the source had to wait
    shorter_lines: dict[int, float]  # the shortest line period, for lines of so many pixels


@dataclass(frozen=True)
class Run:
    outputs: list[Frame]
    ends: list[int]  # the cycle of each frame's last beat
    latency_cycles: int  # the longest of any frame
    # The rest come from a proof.
    mismatched_pixels: int | None = None
    video: VideoTiming | None = None
    load_cycles: int | None = None  # for a preset, from a bus master that never pauses

    @property
    def cycles_per_frame(self) -> int:
        return int(np.diff(self.ends).max())


def network_input(graph: Graph, frame: Values) -> Values:
    """What the network gets when this frame comes to the ports."""
    padded = np.zeros((*graph.padded_size(frame.shape[0], frame.shape[1]), *frame.shape[2:]), frame.dtype)
    padded[: frame.shape[0], : frame.shape[1]] = frame
    return padded


def expected_output(graph: Graph, frame: Frame, strength: int = FULL) -> Frame:
    """What the core must give for a frame, which at the video ports may be smaller than the built one."""
    pixels, scale = np.ma.getdata(frame), graph.geometry.scale
    output = IntegerModel(graph)(network_input(graph, top_bits(pixels, graph.pixel_bits)), strength)
    output = output[: frame.shape[0] * scale, : frame.shape[1] * scale]
    if graph.pixel_bits > 8:
        output = with_low_bits(output, pixels, graph.pixel_bits)
    return np.where(np.ma.getmask(frame), pixels, output) if np.ma.is_masked(frame) else output


class Simulation:
    def __init__(self, graph: Graph, core: SimulatedCore) -> None:
        self._graph, self._core = graph, core
        self._features = Feature(core.read(Register.FEATURES))
        self._pixel_type = pixel_type(graph.pixel_bits)
        self._beat_pixels = graph.wires[0].lanes // graph.geometry.channels_in
        self._patience = QUIET_CYCLES + max(node.op.cycles // node.op.output.pixels for node in graph.nodes)

    def set_strength(self, strength: int) -> None:
        """From 0 to 256, until the next reset."""
        if strength != FULL and Feature.STRENGTH not in self._features:
            raise SonoflowError(
                "This core has no strength, as its output is not of its input's kind and size."
            )
        self._core.write(Register.STRENGTH, strength)

    def set_size(self, frame: Frame) -> None:
        """Of the video frames that start from now on, until the next reset."""
        if Feature.VIDEO in self._features:
            self._core.write(Register.ACTIVE_SIZE, size_word(frame.shape[1], frame.shape[0]))

    def load(self, preset: Preset) -> int:
        """Loads a preset while no frame is in the core, and returns the cycles that it took."""
        if Feature.LOADABLE not in self._features:
            raise SonoflowError("This core's weights are fixed. Build it with --loadable.")
        preset.check_fits(self._core.read(Register.BUILD_ID))
        start = self._counters().cycle
        self._core.write(Register.LOAD_START, preset.hardware_id)
        self._core.write_many(Register.LOAD_DATA, preset.words)
        self._core.write(Register.LOAD_FINISH, preset.checksum)
        if status := LoadStatus(self._core.read(Register.LOAD_STATUS)):
            raise SonoflowError(f"The core refused the preset '{preset.name}': {status.name}.")
        return self._counters().cycle - start

    def send(self, frame: Frame) -> None:
        if Feature.VIDEO in self._features:
            lines = in_video_order(np.ma.getdata(frame)).astype(self._pixel_type)
            for row, (line, masks) in enumerate(
                zip(lines, beat_masks(frame, self._beat_pixels), strict=True)
            ):
                self._core.send(line.tobytes(), starts_frame=row == 0, masks=masks.tobytes())
        else:
            self._core.send(frame.tobytes())

    def run(self, frames: Sequence[Frame]) -> Run:
        """Sends the frames back to back."""
        for frame in frames:
            self.send(frame)
        return self.receive([(frame.shape[0], frame.shape[1]) for frame in frames])

    def receive(self, input_shapes: Sequence[tuple[int, int]]) -> Run:
        """Takes the outputs of frames that have been sent, given the height and width of each."""
        scale, channels = self._graph.geometry.scale, self._graph.geometry.channels_out
        shapes = [frame_shape(height * scale, width * scale, channels) for height, width in input_shapes]
        outputs, ends, latency = list[Frame](), [], 0
        total = sum(map(prod, shapes)) * self._pixel_type.itemsize
        with tqdm(
            total=total, desc="simulating", unit="B", unit_scale=True, leave=False, disable=None
        ) as bar:
            for shape in shapes:
                data = bytearray()
                for received in self._parts_of_frame(shape):
                    data += received.data
                    bar.update(len(received.data))
                output = np.frombuffer(bytes(data), self._pixel_type).reshape(shape)
                outputs.append(from_video_order(output) if Feature.VIDEO in self._features else output)
                ends.append(received.cycle)
                latency = max(latency, received.first_output_cycle - received.first_input_cycle)
        return Run(outputs, ends, latency)

    def prove(
        self, frames: Sequence[Frame], *, frame_cycles: float | None = None, total_lines: int | None = None
    ) -> Run:
        """Runs the frames from reset. Every pixel must equal the integer model's, and nothing may be left.

        A loadable core then loads its own weights again, and must stay exact. A video core must then never
        stall a source that sends a frame in every `frame_cycles`, or at the core's own rate if that is lower.
        Those cycles are `total_lines` line periods, of which the ones beyond the frame's height are blank.
        It must do the same with shorter lines, which may come more often.
        """
        expected = [expected_output(self._graph, frame) for frame in frames]
        self._core.reset()
        run = self._run_exactly(frames, expected)
        if Feature.LOADABLE in self._features:
            own = Preset("built in", self._core.read(Register.BUILD_ID), self._graph.preset_words())
            run = replace(run, load_cycles=self.load(own))
            self._core.reset()
            self._run_exactly(frames[:1], expected[:1])
        if Feature.VIDEO in self._features and len(frames) > 1:
            lines = total_lines or len(frames[0])
            shortest = self._shortest_period(frames[0], lines, run.cycles_per_frame)
            period = max(int(frame_cycles or 0), shortest)
            run = replace(run, video=self._prove_never_stalls(frames, expected, lines, period, shortest))
        return run

    def _parts_of_frame(self, shape: tuple[int, ...]) -> Iterator[Received]:
        """Checks that tuser and tlast are on the beats that they belong to, and on no others."""
        video, beat_bytes = Feature.VIDEO in self._features, self._core.output_beat_bytes
        beats, done = prod(shape) * self._pixel_type.itemsize // beat_bytes, 0
        packet_beats = beats // shape[0] if video else beats
        while done < beats:
            due = 1 if video and done == 0 else packet_beats - done % packet_beats
            received = self._core.run(SLICE_CYCLES, accept=due)
            if received.data:
                done += len(received.data) // beat_bytes
                if received.last != (done % packet_beats == 0):
                    raise SonoflowError(f"tlast is wrong on beat {done:,} of a frame's {beats:,}.")
                if received.starts_frame != (video and done == 1):
                    raise SonoflowError(f"tuser is wrong on beat {done:,} of a frame's {beats:,}.")
                yield received
            elif received.quiet_cycles > self._patience:
                since = received.cycle - received.quiet_cycles
                raise SonoflowError(explain_deadlock(self._graph, self._core.streams(), since))

    def _run_exactly(self, frames: Sequence[Frame], expected: Sequence[Frame]) -> Run:
        """The core must be fresh from a reset, and the frames of one size."""
        self.set_size(frames[0])
        run, graph = self.run(frames), self._graph.for_frame(frames[0].shape[0], frames[0].shape[1])
        wrong = [
            int(np.atleast_3d(output != right).any(axis=2).sum())
            for output, right in zip(run.outputs, expected, strict=True)
        ]
        if any(wrong):
            first = next(index for index, count in enumerate(wrong) if count)
            self._core.reset()
            self._core.record(0)
            self.set_size(frames[0])
            self.run(frames[: first + 1])
            place = locate_mismatch(graph, self._core, self._words(frames[first]), first)
            raise SonoflowError(
                f"{sum(wrong):,} pixels differ between the RTL and the integer model. {place}"
            )
        self._check_drained(graph, len(frames))
        self._check_frame_crc(expected[-1])
        return replace(run, mismatched_pixels=sum(wrong))

    def _prove_never_stalls(
        self, frames: Sequence[Frame], expected: Sequence[Frame], lines: int, period: int, shortest: int
    ) -> VideoTiming:
        """`period` is the source's frame period, and `shortest` the one that the core should just take."""

        run, stalled = self._run_paced(frames, expected, lines, period)
        line_cycles = period / lines
        if stalled:
            raise SonoflowError(
                f"With a line every {line_cycles:,.1f} cycles, the core made its source wait for "
                f"{stalled:,} cycles. Build for a higher --fps than the source's."
            )
        if shortest < period and self._run_paced(frames[:2], expected[:2], lines, shortest)[1]:
            shortest = period

        beats, shorter = frames[0].shape[1] // self._beat_pixels, {}
        for width in {max(1, beats // factor) * self._beat_pixels for factor in SHORTER_LINES}:
            narrow = [frame[:, :width] for frame in frames[:2]]
            right = [expected_output(self._graph, frame) for frame in narrow]
            cycles = self._shortest_period(narrow[0], lines)
            while self._run_paced(narrow, right, lines, cycles)[1] and cycles < period:
                cycles = min(period, ceil(SLOWER * cycles))
            shorter[width] = cycles / lines
        latency = run.latency_cycles / line_cycles
        return VideoTiming(
            lines, line_cycles, shortest / lines, latency, stalled, dict(sorted(shorter.items()))
        )

    def _shortest_period(self, frame: Frame, lines: int, measured_cycles: int = 0) -> int:
        """Of a source with so many `lines`. The FIFOs were not sized for more than the calculated rate."""
        graph = self._graph.for_frame(frame.shape[0], frame.shape[1])
        return ceil(max(measured_cycles, graph.cycles) * lines / min(lines, graph.geometry.height))

    def _run_paced(
        self, frames: Sequence[Frame], expected: Sequence[Frame], lines: int, period: int
    ) -> tuple[Run, int]:
        """Also gives the cycles for which the source had to wait."""
        self._core.reset()
        self._core.pace(cycles=period, packets=lines, blank_packets=lines - len(frames[0]))
        run = self._run_exactly(frames, expected)
        self._core.pace(cycles=0)
        return run, self._counters().stalled_cycles

    def _words(self, frame: Frame) -> Values:
        """As the shell gives them to the graph."""
        words = np.ma.getdata(frame).astype(np.int32)
        if Feature.MASK in self._features:
            words = words << 1 | np.ma.getmaskarray(frame)
        return network_input(self._graph, words)

    def _check_drained(self, graph: Graph, frames: int) -> None:
        quiet_cycles = 0
        while quiet_cycles < DRAINED_CYCLES:
            received = self._core.run(2 * DRAINED_CYCLES, accept=1)
            if received.data:
                raise SonoflowError(f"After {frames} frames the core gave more output.")
            quiet_cycles = received.quiet_cycles
        for wire, state in zip(graph.wires, self._core.streams(), strict=True):
            if (surplus := state.beats - frames * wire.beats) or state.valid:
                raise SonoflowError(
                    f"After {frames} frames the stream {wire} is not empty ({surplus:+} beats)."
                )

    def _check_frame_crc(self, output: Frame) -> None:
        right = zlib.crc32((in_video_order(output) if Feature.VIDEO in self._features else output).tobytes())
        if (crc := self._core.read(Register.FRAME_CRC)) != right:
            raise SonoflowError(f"FRAME_CRC reads {crc:08x} after a frame whose CRC-32 is {right:08x}.")

    def _counters(self) -> Received:
        return self._core.run(0, accept=0)


def prove(
    graph: Graph,
    rtl: Path,
    simulator: Path,
    frames: Sequence[Frame],
    *,
    frame_cycles: float | None = None,
    waveform: Waveform | None = None,
) -> Run:
    total_lines = Core.load(rtl).shell.lines_with_blanking(len(frames[0]))
    with SimulatedCore(simulator, rtl, waveform=waveform) as core:
        return Simulation(graph, core).prove(frames, frame_cycles=frame_cycles, total_lines=total_lines)
