"""The virtual board as a pynq device: registers, memory and time."""

import asyncio
import atexit
import ctypes
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pynq.ps
from numpy.typing import NDArray
from pynq.buffer import PynqBuffer
from pynq.metadata.runtime_metadata_parser import RuntimeMetadataParser
from pynq.pl_server import global_state
from pynq.pl_server.device import Device
from pynqmetadata.frontends import Metadata

from sonoflow.board.deployment import Manifest
from sonoflow.board.registers import Register
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.board.virtual.bus import uninterrupted
from sonoflow.board.virtual.dma import VirtualDma
from sonoflow.board.virtual.handoff import WINDOW, write_handoff
from sonoflow.board.virtual.memory import Memory
from sonoflow.board.virtual.processor import PROCESSORS, ClockTree

POLLS_PER_FRAME = 200  # more would time a frame more finely, and simulate it more slowly


class VirtualBoard(Device):
    def __init__(self, build: Path) -> None:
        super().__init__("sonoflow-virtual")
        manifest = Manifest.load(build / "deploy")
        processor = PROCESSORS[manifest.family]
        self.processor = replace(processor, pll_mhz=manifest.pll_mhz or processor.pll_mhz)
        self.name = f"simulated {manifest.board}"
        self.arch = self.processor.architecture
        self.capabilities = {"REGISTER_RW": True}

        self.clocks = ClockTree(self.processor, manifest.crystal_mhz)
        self.memory = Memory()
        self._build, self._poll_cycles = build, max(manifest.cycles_per_frame // POLLS_PER_FRAME, 64)
        self._seconds = 0.0
        self.loop: asyncio.AbstractEventLoop | None = None
        self._configure()

        self._scratch = tempfile.TemporaryDirectory(prefix="sonoflow-")
        self.folder = Path(self._scratch.name)
        self.handoff = self.folder / "virtual.hwh"
        write_handoff(self.handoff, self.processor, manifest.clock_mhz)

    def _configure(self) -> None:
        """A new simulator, since only a new bitstream brings back the weights that a preset replaced."""
        self.core = SimulatedCore(self._build / "sim" / "core", self._build / "rtl", survives_ctrl_c=True)
        self.dma = VirtualDma(self.core, self.memory, poll_cycles=self._poll_cycles)
        self._cycle, self._weights_changed = 0, False

    @uninterrupted
    def now(self) -> float:
        """Simulated seconds. The processor takes none."""
        cycle = self.core.run(0, accept=0).cycle
        self._seconds += (cycle - self._cycle) / (self.clocks.mhz * 1e6)
        self._cycle = cycle
        return self._seconds

    # The rest is what pynq asks of a device.

    def get_bitfile_metadata(self, bitfile_name: str) -> RuntimeMetadataParser:
        # A real device is made for the first Overlay, and fails in a thread that has no event loop.
        self.loop = self.loop or asyncio.get_event_loop()
        if global_state.global_state_file_exists():
            global_state.load_global_state()  # as a real board does, to see whether it has the metadata
        return RuntimeMetadataParser(Metadata(input=str(self.handoff)))

    @uninterrupted
    def download(self, bitstream: Any, parser: RuntimeMetadataParser) -> None:
        if self._weights_changed:
            self.now()
            self.core.close()
            self._configure()
        self.core.reset()
        self.dma.reset()
        self.post_download(bitstream, parser, self.name)
        record = {"bitfile_name": bitstream.bitfile_name, "timestamp": bitstream.timestamp}
        global_state.save_global_state(global_state.GlobalState(active_name=self.name, **record))

    @uninterrupted
    def read_registers(self, address: int, length: int) -> bytes:
        block, offset = address - address % WINDOW, address % WINDOW
        if block == self.processor.core_address:
            value = self.core.read(offset)
        elif block == self.processor.dma_address:
            value = self.dma.read(offset)
        else:
            value = self.clocks.registers.get(address, 0)
        return value.to_bytes(length, "little")

    @uninterrupted
    def write_registers(self, address: int, data: bytes) -> None:
        block, offset, value = address - address % WINDOW, address % WINDOW, int.from_bytes(data, "little")
        if block == self.processor.core_address:
            self.core.write(offset, value)
            self._weights_changed |= offset == Register.LOAD_START
        elif block == self.processor.dma_address:
            self.dma.write(offset, value)
        else:
            self.now()  # the cycles so far ran at the old rate
            self.clocks.registers[address] = value

    def allocate(self, shape: Any, dtype: Any, *, cacheable: bool = False) -> PynqBuffer:
        address, block = self.memory.allocate(int(np.prod(shape)) * np.dtype(dtype).itemsize)
        seen = block.copy() if cacheable else block
        return PynqBuffer(shape, dtype, buffer=seen, device=self, device_address=address, bo=block)

    def flush(self, block: NDArray[np.uint8], offset: int, pointer: int, size: int) -> None:
        ctypes.memmove(block.ctypes.data + offset, pointer, size)

    def invalidate(self, block: NDArray[np.uint8], offset: int, pointer: int, size: int) -> None:
        ctypes.memmove(pointer, block.ctypes.data + offset, size)


@cache
def plug_in(build: Path) -> VirtualBoard:
    """Make a build's simulated core pynq's active device."""
    board = Device.active_device = VirtualBoard(build)
    global_state.STATE_DIR = str(board.folder)  # each process has a board of its own
    pynq.ps.CPU_ARCH = board.arch  # pynq 3.0 asks the host for this, and not the device
    atexit.register(uninterrupted(lambda: board.core.close()))
    print(f"This is a {board.name}: no hardware is used, and all times are simulated.", file=sys.stderr)
    return board
