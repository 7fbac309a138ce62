"""The Verilated core, in a process of its own. `harness.cpp` is the other end of the pipe."""

import struct
import subprocess
import tempfile
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sonoflow.board.errors import SonoflowError

BEAT_BYTES = 8  # of a core with DMA ports

_RUN_HEADER = struct.Struct("<8Q")


class Command(IntEnum):
    RESET = 0
    READ = 1
    WRITE = 2
    SEND = 3
    DROP = 4
    RUN = 5
    STALL = 6
    STREAMS = 7
    RECORD = 8
    PORTS = 9
    PACE = 10
    WRITE_MANY = 11
    IGNORE_READY = 12
    RASTER = 13
    MASK = 14


@dataclass(frozen=True)
class Received:
    """What one `SimulatedCore.run` saw. Cycles count from the start of the process."""

    data: bytes
    starts_frame: bool  # the final beat carried tuser, which only video has
    last: bool  # the final beat carried tlast
    cycle: int
    first_input_cycle: int  # when the frame that is now coming out began to go in, or 0
    first_output_cycle: int  # when it began to come out, or 0
    unsent_beats: int
    quiet_cycles: int  # since any stream in the core last moved
    stalled_cycles: int  # since the reset, in which `s_axis` was offered a beat and did not take it


@dataclass(frozen=True)
class StreamState:
    valid: bool
    ready: bool
    beats: int  # since the reset


@dataclass(frozen=True)
class Waveform:
    """A VCD file of 100,000 cycles, from a simulator that was built to write one."""

    path: Path
    first_cycle: int = 0


class SimulatedCore:
    """The core's three AXI ports. Time passes only inside the calls."""

    def __init__(
        self, executable: Path, rtl: Path, *, waveform: Waveform | None = None, survives_ctrl_c: bool = False
    ) -> None:
        tracing = [str(waveform.path.resolve()), str(waveform.first_cycle)] if waveform else []
        command = [str(executable.resolve()), *tracing]
        # A file, since a pipe that nobody reads would block the simulator once the RTL's warnings filled it.
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        # The RTL looks for its memory files in the working folder.
        self._process = subprocess.Popen(
            command,
            cwd=rtl,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            start_new_session=survives_ctrl_c,  # a terminal and Jupyter both signal the whole process group
        )
        self.input_beat_bytes, self.output_beat_bytes = struct.unpack("<2Q", self._call(Command.PORTS))
        self.reset()

    def __enter__(self) -> "SimulatedCore":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.communicate()
        self._messages.close()

    def reset(self) -> None:
        """Pulse `aresetn`, and forget the input that was still queued."""
        self._call(Command.RESET)

    def read(self, address: int) -> int:
        return int.from_bytes(self._call(Command.READ, address), "little")

    def write(self, address: int, value: int) -> None:
        self._call(Command.WRITE, address, value)

    def write_many(self, address: int, words: ArrayLike) -> None:
        """Write the words to one address, back to back."""
        values = np.asarray(words, "<u4")
        self._call(Command.WRITE_MANY, address, values.size, payload=values.tobytes())

    def send(self, packet: bytes, *, starts_frame: bool = False, masks: bytes = b"") -> None:
        """Queue a packet for `s_axis`, with tlast on its last beat. It moves during `run`.

        A DMA's packet is a frame. Video's is a line, and `starts_frame` puts tuser on its first beat.
        `masks` has a byte for each beat, with the further bits of tuser.
        """
        beats, spare = divmod(len(packet), self.input_beat_bytes)
        if spare:
            raise ValueError(
                f"A packet must be whole {self.input_beat_bytes}-byte beats, not {len(packet)} bytes"
            )
        self._call(Command.SEND, beats, starts_frame, payload=packet)
        if any(masks):
            self._call(Command.MASK, len(masks), payload=masks)

    def drop_input(self) -> None:
        """Forget the queued input, as a DMA does when it is reset."""
        self._call(Command.DROP)

    def run(self, cycles: int, *, accept: int) -> Received:
        """Run for `cycles`, or until tuser, tlast or `accept` beats come out. With 0, nothing comes out."""
        reply = self._call(Command.RUN, cycles, accept)
        tuser, tlast, *counters = _RUN_HEADER.unpack_from(reply)
        return Received(reply[_RUN_HEADER.size :], bool(tuser), bool(tlast), *counters)

    def pace(self, *, cycles: int, packets: int = 1, blank_packets: int = 0, beat_cycles: float = 1) -> None:
        """From now on, begin `packets` in every `cycles`, evenly spaced. With 0 cycles they do not wait.

        Between two frames of video, the places of `blank_packets` stay empty. A packet's beats come
        `beat_cycles` apart, as they do from a slower pixel clock.
        """
        self._call(Command.PACE, cycles, packets)
        self._call(Command.RASTER, blank_packets, round(1000 * beat_cycles))

    def ignore_ready(self) -> None:
        """From now on, lose the beats that `s_axis` does not take at once, as a beamformer would."""
        self._call(Command.IGNORE_READY)

    def stall(self, *, idle_percent: int, blocked_percent: int) -> None:
        """Leave `s_axis` idle and `m_axis` not ready, at random, in these shares of the cycles."""
        self._call(Command.STALL, idle_percent, blocked_percent)

    def streams(self) -> list[StreamState]:
        """The state of every stream inside the core, in the order of the compiled graph."""
        states = struct.iter_unpack("<3Q", self._call(Command.STREAMS))
        return [StreamState(bool(valid), bool(ready), beats) for valid, ready, beats in states]

    def record(self, stream: int) -> bytes:
        """Record the inner streams from now on, and return what one of them has carried so far."""
        return self._call(Command.RECORD, stream)

    def _call(self, command: Command, first: int = 0, second: int = 0, *, payload: bytes = b"") -> bytes:
        assert self._process.stdin and self._process.stdout
        if self._process.returncode is not None:
            raise SonoflowError("The simulator has stopped.")
        try:
            self._process.stdin.write(struct.pack("<3Q", command, first, second) + payload)
            self._process.stdin.flush()
            (length,) = struct.unpack("<Q", self._process.stdout.read(8))
            return self._process.stdout.read(length)
        except KeyboardInterrupt:
            # The next call would take this one's reply for its own.
            self._process.kill()
            self._process.communicate()
            raise
        except (BrokenPipeError, struct.error):
            self._process.communicate()
            self._messages.seek(0)
            complaint = b"".join(self._messages.readlines()[-10:]).decode(errors="replace").strip()
            raise SonoflowError(f"The simulator stopped: {complaint or 'it was killed'}") from None
