"""A core's video ports under cocotbext-axi. tests/hw/emit/test_axi_ports.py runs this in Verilator."""

import os
import pickle
import zlib
from pathlib import Path

import cocotb
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamFrame
from support.axi_ports import Ports, output_holds_until_taken

from sonoflow.board.registers import FRAMING_ERROR, Register, size_word


async def send(ports, frames):
    """Each frame's settings are written while the frame before it is still going in."""
    ports.source.send_nowait(AxiStreamFrame(frames[0]["lines"][0], tuser=0))  # the core joins in mid-frame
    unended, was_faulty = b"", False
    for count, frame in enumerate(frames, 1):
        await ports.control.write_dword(Register.ACTIVE_SIZE, size_word(*frame["size"]))
        await ports.control.write_dword(Register.STRENGTH, frame["strength"])
        first, *rest = frame["lines"]
        tuser = [0] * len(unended) + [1] * ports.source.byte_lanes + [0]
        ports.source.send_nowait(AxiStreamFrame(unended + first, tuser=tuser))
        await ports.source.wait()
        await ClockCycles(ports.dut.aclk, 3)
        assert await ports.registers("FRAMES_IN", "STATUS") == [count, was_faulty * FRAMING_ERROR], frame[
            "name"
        ]
        await ports.control.write_dword(Register.STATUS, FRAMING_ERROR)

        # A line that breaks off has no tlast, so it is in one packet with the next frame's first.
        unended, was_faulty = rest.pop() if frame["name"] == "broken off" else b"", frame["faulty"]
        for line in rest:
            ports.source.send_nowait(AxiStreamFrame(line, tuser=0))


@cocotb.test(timeout_time=200, timeout_unit="ms")
async def video_is_exact_through_faults_and_changes(dut):
    frames = pickle.loads(Path(os.environ["SONOFLOW_CASES"]).read_bytes())
    ports = await Ports.start(dut)
    cocotb.start_soon(output_holds_until_taken(dut))
    sender = cocotb.start_soon(send(ports, frames))
    for frame in frames:
        for row, pixels in enumerate(frame["output"]):
            line = await ports.sink.recv(compact=False)  # which ends at tlast
            assert bytes(line.tdata) == pixels.tobytes(), (frame["name"], row)
            marked = [place for place, tuser in enumerate(line.tuser) if tuser]
            assert marked == (list(range(ports.sink.byte_lanes)) if row == 0 else [])
    await sender
    await ports.expect_nothing_more()
    assert await ports.registers("FRAME_CRC") == [zlib.crc32(frames[-1]["output"].tobytes())]
    assert await ports.registers("FRAMES_OUT", "STATUS") == [len(frames), 0]
