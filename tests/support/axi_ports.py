"""cocotbext-axi's models on the core's three ports, for axi_bench.py and video_bench.py."""

import logging
import random

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamBus, AxiStreamSink, AxiStreamSource

from sonoflow.board.registers import Register

QUIET_CYCLES = 500


def pauses(longest):
    """Runs of both kinds, so that single gaps, bursts and full FIFOs all occur."""
    while True:
        yield from [True] * random.choice([1, 1, 2, 3, random.randint(1, longest)])
        yield from [False] * random.choice([1, 1, 2, random.randint(1, 20)])


class Ports:
    def __init__(self, dut):
        self.dut = dut
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        clocking = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **clocking)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **clocking)
        self.control = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), **clocking)

    @classmethod
    async def start(cls, dut, *, idle=True, blocked=True):
        dut.aresetn.value = 0
        Clock(dut.aclk, 10, "ns").start()
        await ClockCycles(dut.aclk, 2)
        bench = cls(dut)
        await bench.reset()
        if idle:
            bench.source.set_pause_generator(pauses(100))
        if blocked:
            bench.sink.set_pause_generator(pauses(250))
        return bench

    async def reset(self):
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 4)
        self.source.clear()
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    async def registers(self, *names):
        return [await self.control.read_dword(Register[name]) for name in names]

    async def expect_nothing_more(self):
        await ClockCycles(self.dut.aclk, QUIET_CYCLES)
        assert self.source.idle() and self.sink.idle() and self.sink.empty()
        assert not self.dut.m_axis_tvalid.value


async def output_holds_until_taken(dut):
    bus = AxiStreamBus.from_prefix(dut, "m_axis")
    signals = [getattr(bus, name) for name in ("tvalid", "tdata", "tuser", "tlast") if hasattr(bus, name)]

    def offer():
        return [signal.value for signal in signals]

    waiting = None
    while True:
        await RisingEdge(dut.aclk)
        assert waiting is None or offer() == waiting
        waiting = offer() if dut.m_axis_tvalid.value and not dut.m_axis_tready.value else None
