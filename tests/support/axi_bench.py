"""A core's DMA ports and registers under cocotbext-axi. tests/hw/emit/test_axi_ports.py runs this."""

import os
import random

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge, gather
from cocotbext.axi import AxiResp
from support.axi_ports import Ports, output_holds_until_taken, pauses

from sonoflow.board.registers import FRAMING_ERROR, MAGIC, SOFT_RESET, Register

BEAT = 8
test = cocotb.test(timeout_time=5, timeout_unit="ms")


class Bench(Ports):
    def __init__(self, dut):
        super().__init__(dut)
        with np.load(os.environ["SONOFLOW_CASES"]) as cases:
            self.cases = dict(cases)
        self.inputs, self.outputs = ([frame.tobytes() for frame in self.cases[key]] for key in ("in", "out"))

    async def expect(self, *packets):
        """The sink ends a packet at tlast, so equal bytes also put tlast on exactly the last beat."""
        for packet in packets:
            assert bytes((await self.sink.recv()).tdata) == packet

    async def run_into_a_frame(self):
        """Leaves the core full: output has begun, and nothing takes the rest."""
        self.source.send_nowait(self.inputs[0])
        await RisingEdge(self.dut.m_axis_tvalid)
        await ClockCycles(self.dut.aclk, 200)
        self.sink.clear_pause_generator()
        self.sink.pause = True
        await ClockCycles(self.dut.aclk, 200)
        assert self.sink.empty()


@test
@cocotb.parametrize((("idle", "blocked"), [(False, False), (False, True), (True, True)]))
async def frames_stream_with_no_register_written(dut, idle, blocked):
    bench = await Bench.start(dut, idle=idle, blocked=blocked)
    cocotb.start_soon(output_holds_until_taken(dut))
    for frame in bench.inputs:
        bench.source.send_nowait(frame)
    await bench.expect(*bench.outputs)
    await bench.expect_nothing_more()
    assert await bench.registers("FRAMES_IN", "FRAMES_OUT", "STATUS") == [2, 2, 0]


@test
async def an_early_tlast_gives_a_frame_filled_with_black(dut):
    bench = await Bench.start(dut, blocked=False)
    bench.source.send_nowait(bench.inputs[0][: int(bench.cases["short_bytes"])])
    bench.source.send_nowait(bench.inputs[1])
    await bench.expect(bench.cases["short_out"].tobytes(), bench.outputs[1])
    await bench.expect_nothing_more()

    await bench.control.write_dword(Register.STATUS, 0)
    await bench.control.write(Register.STATUS + 1, b"\xff")  # another byte lane
    assert await bench.registers("STATUS") == [FRAMING_ERROR]
    await bench.control.write_dword(Register.STATUS, FRAMING_ERROR)
    assert await bench.registers("STATUS", "FRAMES_OUT") == [0, 2]


@test
@cocotb.parametrize(excess=[1, 40])
async def a_late_tlast_loses_only_the_excess(dut, excess):
    bench = await Bench.start(dut, blocked=False)
    bench.source.send_nowait(bench.inputs[0] + b"\xff" * BEAT * excess)
    bench.source.send_nowait(bench.inputs[1])
    await bench.expect(*bench.outputs)
    await bench.expect_nothing_more()
    assert await bench.registers("STATUS", "FRAMES_IN") == [FRAMING_ERROR, 2]


@test
@cocotb.parametrize(soft=[False, True])
async def a_reset_in_mid_frame_leaves_nothing_behind(dut, soft):
    bench = await Bench.start(dut, blocked=False)
    await bench.run_into_a_frame()
    if soft:
        bench.source.assert_reset()
        bench.sink.assert_reset()
        (before,) = await bench.registers("CYCLES")
        await bench.control.write_dword(Register.CONTROL, SOFT_RESET)
        control, after = await bench.registers("CONTROL", "CYCLES")
        assert control == SOFT_RESET and after > before
    else:
        await bench.reset()
    # The next frame is offered at once, while the core is still resetting.
    bench.sink.pause = False
    bench.source.send_nowait(bench.inputs[1])
    await bench.expect(bench.outputs[1])
    await bench.expect_nothing_more()
    assert await bench.registers("CONTROL", "STATUS", "FRAMES_IN", "FRAMES_OUT") == [0, 0, 1, 1]


@test
async def registers_answer_with_every_channel_stalled_at_random(dut):
    bench = await Bench.start(dut, idle=False, blocked=False)
    writes, reads = bench.control.write_if, bench.control.read_if
    for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel):
        channel.set_pause_generator(pauses(6))
    (height, width), (out_height, out_width) = bench.cases["in"][0].shape, bench.cases["out"][0].shape
    constants = {
        Register.MAGIC: MAGIC,
        Register.BUILD_ID: int(bench.cases["build_id"]),
        Register.INPUT_SIZE: height << 16 | width,
        Register.OUTPUT_SIZE: out_height << 16 | out_width,
        0x808: 0,  # unmapped, though its low bits are CONTROL's
    }

    async def access(address):
        written, read = await gather(
            bench.control.write(address, b"\xff" * 4), bench.control.read(address, 4)
        )
        assert (written.resp, read.resp) == (AxiResp.OKAY, AxiResp.OKAY)
        assert int.from_bytes(read.data, "little") == constants[address]

    # None of these writes may disturb the frame that is passing.
    bench.source.send_nowait(bench.inputs[0])
    await gather(*(access(address) for address in random.choices(list(constants), k=100)))
    await bench.expect(bench.outputs[0])
