"""Loads the design through pynq, onto the real board or the virtual one."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sonoflow.board.deployment import BITSTREAM, HANDOFF
from sonoflow.board.errors import SonoflowError
from sonoflow.board.global_state import LoadRecord, forget_last_load

VIRTUAL_VARIABLE = "SONOFLOW_VIRTUAL"  # names a build folder
HOW_TO_RUN = (
    "On a PYNQ board, run as root in a login shell (`sudo -i`) or from Jupyter. "
    "On any other machine, use `sonoflow virtual`."
)


@dataclass(frozen=True)
class Hardware:
    """A loaded design. The registers are `pynq.MMIO` objects."""

    overlay: Any
    record: LoadRecord
    core: Any
    dma: Any
    length_bits: int  # of the DMA's length registers
    simulated: bool
    now: Callable[[], float]  # in seconds, which on the virtual board pass only as the core is simulated

    def is_loaded(self) -> bool:
        """Touches no register: in another overlay, a read of our addresses could hang the processor."""
        return self.record.is_latest() and self.overlay.is_loaded()

    def check_loaded(self) -> None:
        if not self.is_loaded():
            raise SonoflowError("Another overlay has been loaded since this one. Make a new Accelerator.")


def load(folder: Path) -> Hardware:
    if find_spec("pynq") is None:
        raise SonoflowError(f"This Python has no pynq package. {HOW_TO_RUN}")
    if build := os.environ.get(VIRTUAL_VARIABLE):
        from sonoflow.board.virtual.device import plug_in

        board = plug_in(Path(build))
        # pynq wants the name of a file that exists, and leaves reading it to the device.
        return _program(board.handoff, simulated=True, now=board.now)
    for name in (BITSTREAM, HANDOFF):
        if not (folder / name).is_file():
            raise SonoflowError(
                f"{folder} has no {name}, so there is no bitstream to load. Run `sonoflow build --bitstream` "
                "where Vivado is, and copy its deploy folder here."
            )
    return _program(folder / BITSTREAM, simulated=False, now=time.perf_counter)


def _program(file: Path, *, simulated: bool, now: Callable[[], float]) -> Hardware:
    import pynq

    try:
        asyncio.get_event_loop()
    except RuntimeError:  # pynq's device needs one, and a worker thread of Streamlit or Flask has none
        asyncio.set_event_loop(asyncio.new_event_loop())
    try:
        forget_last_load()
        overlay = pynq.Overlay(str(file), download=False)
        # pynq files a block under one or the other, as Vivado calls its addresses memory or registers.
        cells = {**overlay.mem_dict, **overlay.ip_dict}
        if missing := {"core", "dma"} - cells.keys():
            raise SonoflowError(
                f"{file} is not a sonoflow design: it has no block named {' or '.join(sorted(missing))}."
            )
        overlay.download()
        core, dma = (
            pynq.MMIO(cells[name]["phys_addr"], cells[name]["addr_range"]) for name in ("core", "dma")
        )
    except (OSError, RuntimeError) as error:
        raise SonoflowError(f"pynq could not load {file}: {str(error).rstrip('.')}. {HOW_TO_RUN}") from error
    length_bits = int(cells["dma"]["parameters"]["c_sg_length_width"])
    return Hardware(overlay, LoadRecord(), core, dma, length_bits, simulated, now)
