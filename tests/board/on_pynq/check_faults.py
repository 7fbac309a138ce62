"""Each fault gives a clear error and no wrong frame, and the next frame is right."""

import signal
import threading
import time
from itertools import count

import pytest
from numpy.testing import assert_array_equal

from sonoflow.board.dma import RECEIVE, RESET, SEND, DmaRegister, Status
from sonoflow.board.errors import HardwareFault
from sonoflow.board.registers import SOFT_RESET, Register


@pytest.fixture
def fails_and_recovers(accelerator, tests):
    def check(message):
        with pytest.raises(HardwareFault, match=message):
            for output, test in zip(accelerator.stream(test.input for test in tests), tests, strict=True):
                assert_array_equal(output, test.exact)
        assert_array_equal(accelerator.enhance(tests[1].input), tests[1].exact)

    return check


@pytest.fixture
def corrupt(board, monkeypatch):
    """Change the value in the nth write to one of the DMA's registers."""

    def arm(register, nth, change):
        write, writes = board.dma.write, count(1)

        def faulty(offset, value):
            write(offset, change(value) if offset == register and next(writes) == nth else value)

        monkeypatch.setattr(board.dma, "write", faulty)

    return arm


@pytest.fixture
def strike(board, accelerator, monkeypatch):
    """Do something once, so many frame times from now."""

    def arm(frames, action):
        read, actions = board.dma.read, [action]
        due = board.now() + frames * accelerator.manifest.cycles_per_frame / (accelerator.clock_mhz * 1e6)

        def interrupted(offset):
            if actions and board.now() >= due:
                actions.pop()()
            return read(offset)

        monkeypatch.setattr(board.dma, "read", interrupted)

    return arm


@pytest.mark.parametrize(("idle", "blocked"), [(100, 0), (0, 100)])
def test_a_stalled_core(board, strike, fails_and_recovers, monkeypatch, idle, blocked):
    write = board.core.write

    def cured_by_reset(address, value):
        if (address, value) == (Register.CONTROL, SOFT_RESET):
            board.core.stall(idle_percent=0, blocked_percent=0)
        write(address, value)

    monkeypatch.setattr(board.core, "write", cured_by_reset)
    strike(1.8, lambda: board.core.stall(idle_percent=idle, blocked_percent=blocked))
    fails_and_recovers(
        r"Timed out after .* simulated ms .* taken \d frames and given \d.* DMA's status is 0x"
    )


@pytest.mark.parametrize(("channel", "name"), [(SEND, "send"), (RECEIVE, "receive")])
def test_a_dma_address_with_no_memory(corrupt, fails_and_recovers, channel, name):
    corrupt(channel + DmaRegister.ADDRESS, 3, lambda address: 0)
    fails_and_recovers(f"{name} channel reports a decode error")


def test_a_dma_error_in_mid_frame(board, strike, fails_and_recovers):
    strike(0.7, lambda: board.dma.receive.end(Status.SLAVE_ERROR | Status.HALTED))
    fails_and_recovers("receive channel reports a slave error")


def test_an_output_longer_than_its_buffer(corrupt, fails_and_recovers):
    corrupt(RECEIVE + DmaRegister.LENGTH, 2, lambda length: length // 2)
    fails_and_recovers("longer than its buffer")


@pytest.mark.parametrize("nth", [1, 3])
def test_a_short_input_frame(corrupt, fails_and_recovers, nth):
    corrupt(SEND + DmaRegister.LENGTH, nth, lambda length: length - 8)
    fails_and_recovers("framing error: an input frame was short")


def test_a_short_output_frame(board, strike, fails_and_recovers):
    strike(0.7, lambda: board.core.run(10**6, accept=3))  # three beats that the DMA never sees
    fails_and_recovers("A short frame came back")


@pytest.mark.parametrize("frames", [0.02, 0.5, 1.0, 1.7, 2.6])
def test_a_reset_of_the_core_in_mid_frame(board, strike, fails_and_recovers, frames):
    strike(frames, lambda: board.core.write(Register.CONTROL, SOFT_RESET))
    fails_and_recovers("reset|longer than its buffer|Timed out")


@pytest.mark.parametrize("lost", [1, 2])
def test_a_reset_that_swallows_a_whole_frame(board, fails_and_recovers, monkeypatch, lost):
    """The next frame then comes out well formed, in the place of the lost one."""
    send, frames = board.core.send, count(1)

    def swallow(packet):
        if next(frames) == lost:
            board.core.reset()
        else:
            send(packet)

    monkeypatch.setattr(board.core, "send", swallow)
    fails_and_recovers("something reset it|Timed out")


def test_a_reset_of_the_whole_fabric_in_mid_frame(board, strike, fails_and_recovers):
    strike(1.6, lambda: (board.core.reset(), board.dma.reset()))
    fails_and_recovers("has halted: something reset")


def test_a_dma_that_will_not_reset(board, accelerator, tests, corrupt, monkeypatch):
    corrupt(RECEIVE + DmaRegister.LENGTH, 1, lambda length: length // 2)
    read = board.dma.read
    with monkeypatch.context() as stuck:
        stuck.setattr(board.dma, "read", lambda offset: read(offset) | (RESET if offset == SEND else 0))
        accelerator.timeout /= 5
        with pytest.raises(HardwareFault, match="waiting for the DMA to reset"):
            accelerator.enhance(tests[0].input)
    assert_array_equal(accelerator.enhance(tests[1].input), tests[1].exact)


@pytest.mark.parametrize("nth", [1, 2, 9, 40])
def test_an_interrupt_while_the_simulator_s_reply_is_due(board, accelerator, tests, monkeypatch, nth):
    replies, reads = board.core._process.stdout, count(1)

    class Interrupting:
        def read(self, length):
            if next(reads) == nth:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
                time.sleep(0.02)
            return replies.read(length)

    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    monkeypatch.setattr(board.core._process, "stdout", Interrupting())
    with pytest.raises(KeyboardInterrupt):
        accelerator.enhance(tests[0].input)
    assert_array_equal(accelerator.enhance(tests[1].input), tests[1].exact)
