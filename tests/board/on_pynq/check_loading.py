"""The wrong bitstream and the wrong clock are refused before any frame."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import pynq
import pytest
from numpy.testing import assert_array_equal
from pynq.pl_server import global_state, xrt_device
from pynq.pl_server.embedded_device import EmbeddedDevice

from sonoflow.board.driver import Accelerator
from sonoflow.board.errors import SonoflowError
from sonoflow.board.overlay import VIRTUAL_VARIABLE
from sonoflow.board.registers import Feature
from sonoflow.board.virtual.processor import ClockTree


@pytest.fixture
def load_with(deployment, tmp_path):
    shutil.copytree(deployment.folder, tmp_path, dirs_exist_ok=True)

    def load(**changes):
        replace(deployment.manifest, **changes).save(tmp_path)
        return Accelerator(tmp_path)

    return load


@pytest.fixture
def edit_handoff(board, tmp_path, monkeypatch):
    def edit(old, new):
        text = board.handoff.read_text()
        monkeypatch.setattr(board, "handoff", tmp_path / "virtual.hwh")
        board.handoff.write_text(text.replace(old, new))

    return edit


def test_a_bitstream_from_another_build(deployment, load_with):
    with pytest.raises(SonoflowError, match=f"is build {deployment.manifest.build_id:08x}, but .* 0000abcd"):
        load_with(build_id=0xABCD)


def test_a_bitstream_of_something_else(edit_handoff):
    edit_handoff('core"', 'resize"')
    with pytest.raises(SonoflowError, match="not a sonoflow design: it has no block named core"):
        Accelerator()


def test_a_bitstream_that_does_not_match_its_handoff(board, monkeypatch):
    monkeypatch.setattr(board.core, "read", lambda address: 0)
    with pytest.raises(SonoflowError, match="has no sonoflow core"):
        Accelerator()


def test_a_dma_with_a_short_length_register(edit_handoff):
    edit_handoff('VALUE="26"', 'VALUE="8"')
    with pytest.raises(SonoflowError, match=r"cannot move .* with 8-bit lengths"):
        Accelerator()


def test_a_buffer_beyond_the_dmas_reach(board, monkeypatch):
    monkeypatch.setattr(board.memory, "free_address", 0x8_0000_0000)
    with pytest.raises(SonoflowError, match="reaches only the low 2 GB"):
        Accelerator()


def test_an_overlay_that_was_replaced(accelerator, tests):
    Accelerator()
    with pytest.raises(SonoflowError, match="Another overlay has been loaded"):
        accelerator.enhance(tests[0].input)


@pytest.fixture
def other_process_loads(board, monkeypatch):
    """As pynq does it: the record changes, and this process's Overlay is none the wiser."""

    def load():
        state = global_state.GlobalState(bitfile_name=__file__, active_name="other", timestamp="later")
        global_state.save_global_state(state)
        for access in ("read_registers", "write_registers"):
            monkeypatch.setattr(board, access, lambda *access: pytest.fail("The bus hangs"))

    return load


def test_an_overlay_from_another_process(accelerator, tests, other_process_loads):
    other_process_loads()
    with pytest.raises(SonoflowError, match="Another overlay has been loaded"):
        accelerator.enhance(tests[0].input)


@pytest.mark.parametrize("delivered", [1, 2])
def test_an_overlay_from_another_process_while_a_stream_waits(
    accelerator, tests, other_process_loads, delivered
):
    stream = accelerator.stream(test.input for test in tests)
    for _ in range(delivered):
        next(stream)
    other_process_loads()
    with pytest.raises(SonoflowError, match="Another overlay has been loaded"):
        next(stream)


def test_the_last_bitstream_has_been_moved(board, tests, tmp_path, monkeypatch):
    monkeypatch.setattr(board, "handoff", shutil.copy(board.handoff, tmp_path / "virtual.hwh"))
    Accelerator()
    board.handoff = board.handoff.rename(tmp_path / "moved.hwh")
    assert_array_equal(Accelerator().enhance(tests[0].input), tests[0].exact)


def test_pynq_still_knows_which_buses_of_the_last_overlay_to_stop(board, monkeypatch):
    state = global_state.GlobalState(bitfile_name=__file__, active_name="other", timestamp="earlier")
    state.add("shutdown", 0x4000_0000)
    global_state.save_global_state(state)
    download, known = board.download, []

    def watched(*arguments):
        known.extend(global_state.load_global_state().shutdown_ips)
        download(*arguments)

    monkeypatch.setattr(board, "download", watched)
    Accelerator()
    assert known == ["shutdown"]


def test_a_video_core_is_sent_to_its_own_driver(load_with):
    with pytest.raises(SonoflowError, match=r"has video ports.*ip/"):
        load_with(features=Feature.VIDEO.value)


def test_fixed_weights_with_accepted_harm_say_so(load_with):
    assert load_with(provenance={"accepted_harm": None}).accepted_harm == ""
    assert load_with(provenance={"accepted_harm": "Spots fade."}).accepted_harm == "Spots fade."


def test_no_bitstream(monkeypatch):
    monkeypatch.delenv(VIRTUAL_VARIABLE)
    with pytest.raises(SonoflowError, match=r"has no sonoflow\.bit.*sonoflow build --bitstream"):
        Accelerator()


@pytest.mark.parametrize("crystal_mhz", [33.333, 40, 50])
@pytest.mark.parametrize("timed_mhz", [100, 140, 245])
def test_the_clock_is_the_fastest_that_is_not_too_fast(board, load_with, monkeypatch, crystal_mhz, timed_mhz):
    monkeypatch.setattr(board, "clocks", ClockTree(board.processor, crystal_mhz))
    accelerator = load_with(clock_mhz=timed_mhz, crystal_mhz=crystal_mhz)
    pll_mhz = round(board.processor.pll_mhz / crystal_mhz) * crystal_mhz
    fastest = next(pll_mhz / divisor for divisor in range(1, 64) if pll_mhz / divisor <= timed_mhz)
    assert board.clocks.mhz == pytest.approx(fastest)
    assert accelerator.clock_mhz == pytest.approx(fastest, rel=1e-5)


def test_a_crystal_faster_than_the_board_file_says(board, monkeypatch):
    monkeypatch.setattr(board.clocks, "crystal_mhz", board.clocks.crystal_mhz * 1.2)
    with pytest.raises(SonoflowError, match=r"clock runs at .* but the design was timed for .* crystal"):
        Accelerator()


def test_divisors_that_cannot_be_written(board, monkeypatch):
    fast = sum(2 << shift for shift in board.processor.divisor_shifts)
    monkeypatch.setitem(board.clocks.registers, board.processor.clock_register, fast)
    monkeypatch.setattr(board, "write_registers", lambda address, data: None)
    with pytest.raises(SonoflowError, match=r"clock reads back as .* but the core was timed for"):
        Accelerator()


def in_a_worker_thread(work):
    with ThreadPoolExecutor(1) as worker:
        return worker.submit(work).result()


@pytest.fixture
def real_device(monkeypatch):
    """pynq's own class for a Zynq, without its calls to XRT and sysfs."""
    for name in ("_get_handle", "_find_sysfs", "device_info"):
        monkeypatch.setattr(EmbeddedDevice, name, Mock())
    monkeypatch.setattr(EmbeddedDevice, "handle", None, raising=False)
    monkeypatch.setattr(xrt_device, "xrt", Mock(), raising=False)  # which pynq 3.0 calls directly
    return EmbeddedDevice


def test_the_virtual_board_needs_an_event_loop_as_the_real_one_does(board, real_device, monkeypatch):
    monkeypatch.setattr(board, "loop", None)
    for first_use in (real_device, lambda: pynq.Overlay(str(board.handoff), download=False)):
        with pytest.raises(RuntimeError, match="no current event loop"):
            in_a_worker_thread(first_use)


def test_the_first_load_may_be_in_a_worker_thread(board, real_device, tests, monkeypatch):
    overlay = pynq.Overlay

    def with_a_real_device(*arguments, **options):
        real_device()
        return overlay(*arguments, **options)

    monkeypatch.setattr(board, "loop", None)
    monkeypatch.setattr(pynq, "Overlay", with_a_real_device)
    accelerator = in_a_worker_thread(Accelerator)
    assert_array_equal(in_a_worker_thread(lambda: accelerator.enhance(tests[0].input)), tests[0].exact)
