"""Moves frames through the DMA and the core, and delivers none that it has not checked."""

import time
from collections.abc import Callable, Generator, Iterable
from itertools import cycle
from typing import Any

import numpy as np

from sonoflow.board.deployment import Manifest
from sonoflow.board.dma import REACH, RECEIVE, RESET, RUN, SEND, Channel, DmaRegister
from sonoflow.board.errors import HardwareFault, SonoflowError
from sonoflow.board.overlay import Hardware
from sonoflow.board.registers import FRAMING_ERROR, SOFT_RESET, Feature, Register
from sonoflow.board.strength import FULL
from sonoflow.board.tiling import Frame

POLL_SECONDS = 50e-6
# No wait lasts longer than this many frames, and the slack that a tiny frame's latency needs.
PATIENCE_FRAMES = 10
PATIENCE_CYCLES = 100_000


class Transport:
    """After any exception, or a `run` that was not read to its end, it needs a `reset`."""

    def __init__(self, hardware: Hardware, manifest: Manifest, clock_mhz: float) -> None:
        self._hardware, self._core = hardware, hardware.core
        self._send, self._receive = Channel(hardware.dma, SEND), Channel(hardware.dma, RECEIVE)
        self._has_strength = bool(manifest.features & Feature.STRENGTH)
        self.timeout = (PATIENCE_FRAMES * manifest.cycles_per_frame + PATIENCE_CYCLES) / (clock_mhz * 1e6)
        shapes = manifest.geometry.input_shape, manifest.geometry.output_shape
        self._buffers = [tuple(map(self._allocate, shapes)) for _ in range(2)]
        self._frames_in = self._frames_out = 0
        self._strength = FULL  # what the core's register holds
        self.reset()

    def run(self, frames: Iterable[tuple[Frame, int]]) -> Generator[Frame, None, None]:
        """Takes frames with their STRENGTH values. One pair of buffers fills while the other is in use."""
        receiving = None
        for (frame, strength), (source, target) in zip(frames, cycle(self._buffers)):
            self._hardware.check_loaded()  # the caller may have kept us waiting for any time
            source[:] = frame
            source.flush()
            if receiving is None:
                self._receive.transfer(target)
                self._start(source, strength)
            else:
                self._wait_for(self._send)
                self._start(source, strength)
                self._finish(receiving, following=target)
                yield _copy_out(receiving)
            receiving = target
            if self._frames_out == 0:
                # A stray reset shows as a frame counter that falls back, which it cannot do from zero.
                # So the first frame goes alone, and no later one can arrive in its place.
                self._finish(receiving)
                yield _copy_out(receiving)
                receiving = None
        if receiving is not None:
            self._hardware.check_loaded()
            self._finish(receiving)
            yield _copy_out(receiving)

    def _start(self, source: Any, strength: int) -> None:
        if strength != self._strength:
            # The DMA is done with a frame a little before the core is, which reads STRENGTH as one starts.
            self.wait(
                lambda: self._core.read(Register.FRAMES_IN) == self._frames_in, "the core to take a frame"
            )
            self._core.write(Register.STRENGTH, strength)
            self._strength = strength
        self._send.transfer(source)
        self._frames_in = (self._frames_in + 1) % 2**32

    def _finish(self, target: Any, *, following: Any = None) -> None:
        """Wait for an output frame, and make sure that it is whole and the one that is due."""
        self._wait_for(self._receive)
        received = self._receive.read(DmaRegister.LENGTH)  # the next transfer overwrites it
        if following is not None:
            self._receive.transfer(following)  # before any check: the core stalls until this is done
        self._frames_out = (self._frames_out + 1) % 2**32
        # The following frame may be out already, if this process was held up.
        if (counted := self._core.read(Register.FRAMES_OUT)) not in (self._frames_out, self._frames_in):
            raise HardwareFault(
                f"The core counts {counted} frames where {self._frames_out} are due: something reset it."
            )
        if self._has_strength and self._core.read(Register.STRENGTH) != self._strength:
            raise HardwareFault("The core has lost its strength setting: something reset it, or wrote to it.")
        if self._core.read(Register.STATUS) & FRAMING_ERROR:
            raise HardwareFault(
                "The core reports a framing error: an input frame was short or long, or a reset cut it."
            )
        if received != target.nbytes:
            raise HardwareFault(f"A short frame came back: {received} bytes of {target.nbytes}.")

    def _wait_for(self, channel: Channel) -> None:
        other = self._receive if channel is self._send else self._send

        def done() -> bool:
            if channel.done():
                return True
            other.done()  # its fault would starve this channel, and is the better thing to report
            return False

        self.wait(done, f"the DMA to {channel.name} a frame")

    def wait(self, done: Callable[[], bool], what: str) -> None:
        deadline = self._hardware.now() + self.timeout
        while True:
            # The time is read first, so that a process that was held up still gets one more look.
            late = self._hardware.now() > deadline
            if done():
                return
            if late:
                unit = "simulated ms" if self._hardware.simulated else "ms"
                raise HardwareFault(
                    f"Timed out after {self.timeout * 1e3:.1f} {unit} waiting for {what}. {self._status()}"
                )
            time.sleep(POLL_SECONDS)

    def _status(self) -> str:
        return (
            f"The core has taken {self._core.read(Register.FRAMES_IN)} frames and given "
            f"{self._core.read(Register.FRAMES_OUT)}, with status {self._core.read(Register.STATUS):#x}. "
            f"The DMA's status is {self._send.read(DmaRegister.STATUS):#x} (send) and "
            f"{self._receive.read(DmaRegister.STATUS):#x} (receive)."
        )

    def reset(self) -> None:
        if not self._hardware.is_loaded():
            return  # the registers are another design's now
        self._reset_dma()  # stops the input
        self._core.write(Register.CONTROL, SOFT_RESET)
        self.wait(lambda: not self._core.read(Register.CONTROL) & SOFT_RESET, "the core to reset")
        self._reset_dma()  # even an idle receiver takes in a few beats, which would lead the next frame
        for channel in (self._send, self._receive):
            channel.write(DmaRegister.CONTROL, RUN)
            self.wait(channel.running, "the DMA to start")
        self._frames_in = self._frames_out = 0
        self._strength = FULL

    def _reset_dma(self) -> None:
        self._send.write(DmaRegister.CONTROL, RESET)
        self.wait(
            lambda: not self._send.read(DmaRegister.CONTROL) & RESET,
            "the DMA to reset (a new Accelerator reloads the bitstream)",
        )

    def _allocate(self, shape: tuple[int, ...]) -> Any:
        from pynq import allocate

        try:
            # The processor reads uncached memory many times more slowly.
            buffer = allocate(shape, np.uint8, cacheable=True)
        except RuntimeError as error:
            raise SonoflowError(
                f"No contiguous memory is left for a {shape[1]}×{shape[0]} frame: {error}"
            ) from error
        if buffer.nbytes >= 2**self._hardware.length_bits:
            raise SonoflowError(
                f"The DMA cannot move {buffer.nbytes} bytes with {self._hardware.length_bits}-bit lengths."
            )
        if buffer.device_address + buffer.nbytes > REACH:
            raise SonoflowError(
                f"Linux gave a buffer at {buffer.device_address:#x}, and the DMA reaches only the low 2 GB. "
                "Put the contiguous memory there, as with cma=256M@0-2G on the kernel's command line."
            )
        buffer.flush()  # or a dirty cache line could later be written over the DMA's data
        return buffer


def _copy_out(buffer: Any) -> Frame:
    buffer.invalidate()
    return np.array(buffer)
