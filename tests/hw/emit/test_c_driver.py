"""The C driver, compiled with warnings as errors, on the registers of the Verilated video core."""

import re
from ctypes import CFUNCTYPE, byref, c_uint32, c_void_p
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.c_driver import CDriver
from support.graphs import noise
from support.ip import packaged
from support.retrained import retrained

from sonoflow.board.errors import SonoflowError
from sonoflow.board.preset import Preset
from sonoflow.board.registers import MAGIC, SOFT_RESET, Feature, Register, size_word
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.hw.sim.simulation import Simulation, expected_output

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")  # from a callback


@pytest.fixture(scope="module")
def compiled(video_core, tmp_path_factory):
    return CDriver(packaged(video_core, tmp_path_factory.mktemp("ip")))


@pytest.fixture(scope="module")
def other(video_core):
    return retrained(video_core, "thyroid")


@pytest.fixture
def core(video_core):
    with SimulatedCore(video_core.simulator, video_core.rtl) as core:
        yield core


@pytest.fixture
def driver(compiled, core):
    assert compiled.connect(core) == "OK"
    return compiled


@pytest.fixture
def frame(video_core):
    width, height = video_core.core.input_size
    return noise(height, width)


@pytest.fixture
def enhance(video_core, core):
    return lambda frame: Simulation(video_core.graph, core).run([frame]).outputs[0]


def test_it_identifies_the_core(driver, video_core):
    found, built = driver.core, video_core.core
    assert (found.build_id, tuple(found.input)) == (built.build_id, built.input_size)
    assert found.features == Feature.STRENGTH | Feature.VIDEO | Feature.LOADABLE
    assert driver.status().preset_crc == built.preset_crc


def test_registers_in_memory_and_a_core_without_features(compiled, other):
    memory = np.zeros(32, np.uint32)
    assert compiled.call("open", memory.ctypes.data) == "NO_CORE"
    memory[[Register.MAGIC // 4, Register.OUTPUT_SIZE // 4]] = MAGIC, size_word(640, 480)
    assert compiled.call("open", memory.ctypes.data) == "OK" and tuple(compiled.core.output) == (640, 480)
    results = compiled.call("set_strength", 0), compiled.call("set_size", 8, 8)
    assert {*results, compiled.load(other.preset.to_bytes())} == {"UNSUPPORTED"}
    memory[Register.FEATURES // 4] = Feature.STRENGTH
    assert compiled.call("open", memory.ctypes.data) == compiled.call("set_strength", 77) == "OK"
    assert memory[Register.STRENGTH // 4] == 77


def test_strength_and_size_reach_the_pixels_until_a_reset(driver, video_core, enhance, frame):
    assert driver.call("set_strength", 77) == driver.call("set_size", 20, 9) == "OK"
    assert driver.call("set_strength", 257) == "BAD_VALUE"
    for width, height in [(21, 9), (0, 9), (20, 0), (20, 9 + 2**16), (frame.shape[1] + 2, 9)]:
        assert driver.call("set_size", width, height) == "BAD_VALUE"
    assert_array_equal(enhance(frame[:9, :20]), expected_output(video_core.graph, frame[:9, :20], 77))
    status = driver.status()
    assert (status.strength, tuple(status.size), status.frames_in, status.frames_out) == (77, (20, 9), 1, 1)
    assert driver.call("reset") == "OK"
    assert_array_equal(enhance(frame), expected_output(video_core.graph, frame))


def test_a_framing_error_is_reported_and_cleared(driver, core):
    assert not driver.status().framing_error
    core.send(bytes(8), starts_frame=True)
    core.run(100, accept=0)
    assert driver.status().framing_error
    driver.library.sonoflow_clear_error(byref(driver.core))
    assert not driver.status().framing_error


def test_a_preset_gives_its_own_networks_pixels(driver, other, video_core, enhance, frame):
    in_flash = other.preset.to_bytes() + b"\xff" * 101
    assert driver.load(in_flash) == "OK"
    assert driver.library.sonoflow_preset_name(in_flash) == b"thyroid"
    assert driver.library.sonoflow_preset_note(in_flash) == b""
    assert driver.status().preset_crc == other.preset.checksum
    assert_array_equal(enhance(frame), expected_output(other.graph, frame))
    assert not np.array_equal(expected_output(other.graph, frame), expected_output(video_core.graph, frame))


@pytest.mark.parametrize("rest_of_flash", [b"", b"\xff" * 101, b"\0" * 101], ids=["none", "erased", "zeros"])
def test_a_preset_with_accepted_harm_loads_and_says_so(driver, other, enhance, frame, rest_of_flash):
    note = "It failed its verdict:\n3 × 3 spots fade."
    file = replace(other.preset, note=note).to_bytes()
    assert file[4] == 2 and driver.load(file + rest_of_flash) == "OK"
    assert driver.library.sonoflow_preset_note(in_flash := file + rest_of_flash).decode() == note
    assert driver.library.sonoflow_preset_name(in_flash) == b"thyroid"
    assert_array_equal(enhance(frame), expected_output(other.graph, frame))
    without_its_note = file[: len(other.preset.to_bytes())]
    assert driver.load(without_its_note + rest_of_flash) == "DAMAGED_PRESET"


@pytest.mark.parametrize("note", ["", "It failed."])
def test_both_drivers_take_the_same_files(driver, other, tmp_path, note):
    def python_takes(file):
        (tmp_path / "any.preset").write_bytes(file)
        try:
            return Preset.load(tmp_path / "any.preset").note == note
        except SonoflowError:
            return False

    whole = replace(other.preset, note=note).to_bytes()
    places = [
        *range(100),
        *range(len(whole) - 20, len(whole)),
    ]  # the header, the note, and words at both ends
    damaged = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for file in [whole, *damaged, *(whole[:at] for at in places)]:
        assert (driver.check(file) == "OK") == python_takes(file) == (file == whole)


def test_a_bad_file_leaves_the_old_weights_in_use(driver, other, video_core, enhance, frame):
    preset, file = other.preset, other.preset.to_bytes()
    for bad, result in [
        (b"", "NOT_A_PRESET"),
        (b"\xff" * len(file), "NOT_A_PRESET"),
        (file[:4] + b"\3" + file[5:], "NEWER_PRESET"),
        (file.replace(b"thyroid", b"thyroix"), "DAMAGED_PRESET"),
        (file[:-1], "DAMAGED_PRESET"),
        (file[:-1] + bytes([file[-1] ^ 1]), "DAMAGED_PRESET"),
        (replace(preset, hardware_id=preset.hardware_id ^ 1).to_bytes(), "OTHER_HARDWARE"),
        (replace(preset, words=preset.words[1:]).to_bytes(), "OTHER_HARDWARE"),
    ]:
        assert driver.load(bad) == result
    assert_array_equal(enhance(frame), expected_output(video_core.graph, frame))


def test_a_word_lost_on_the_bus_gives_a_bypass_until_the_next_load(
    driver, core, other, enhance, frame, monkeypatch
):
    write, lost = core.write, [Register.LOAD_DATA]
    monkeypatch.setattr(core, "write", lambda at, value: lost.pop() if at in lost else write(at, value))
    assert driver.load(other.preset.to_bytes()) == "LOAD_FAILED"
    assert not driver.status().enhancing
    assert_array_equal(enhance(frame), frame)
    assert driver.load(other.preset.to_bytes()) == "OK" and driver.status().enhancing
    assert_array_equal(enhance(frame), expected_output(other.graph, frame))


def test_a_reset_at_the_start_of_a_load_is_no_success(driver, core, other, monkeypatch):
    write = core.write

    def interrupted(address, value):
        write(address, value)
        if address == Register.LOAD_START:
            write(Register.CONTROL, SOFT_RESET)

    monkeypatch.setattr(core, "write", interrupted)
    assert driver.load(other.preset.to_bytes()) == "LOAD_FAILED"


def test_a_load_that_waits_too_long_for_a_frame_leaves_the_old_weights_in_use(
    driver, core, other, video_core, enhance, frame
):
    simulation = Simulation(video_core.graph, core)
    simulation.send(frame)
    core.run(1_000, accept=0)
    driver.core.patience_cycles = 2_000
    assert driver.load(other.preset.to_bytes()) == "TIMED_OUT"
    assert_array_equal(simulation.receive([frame.shape]).outputs[0], expected_output(video_core.graph, frame))
    assert driver.status().enhancing
    assert_array_equal(enhance(frame), expected_output(video_core.graph, frame))
    assert driver.load(other.preset.to_bytes()) == "OK"


def test_a_bus_that_dies_times_out(compiled, core):
    bus = SimpleNamespace(read=core.read, write=core.write)
    assert compiled.connect(bus) == "OK"
    bus.read = lambda offset: 0xFFFFFFFF
    assert compiled.call("reset") == self_test(compiled, lambda: None) == "TIMED_OUT"


def self_test(driver, send_frame):
    header = (driver.ip / "drivers/sonoflow_registers.h").read_text()
    crc = int(re.search(r"SONOFLOW_TEST_FRAME_CRC 0x(\w{8})", header)[1], 16)
    return driver.call("self_test", c_uint32(crc), CFUNCTYPE(None, c_void_p)(lambda _: send_frame()), None)


def test_the_self_test_passes_only_with_the_frame_and_the_built_weights(driver, other, enhance, frame):
    test_frame = np.fromfile(driver.ip / "drivers/test_frame.bin", np.uint8).reshape(frame.shape)
    assert driver.call("set_strength", 77) == driver.call("set_size", 20, 9) == "OK"
    assert self_test(driver, lambda: enhance(test_frame)) == "OK"
    assert (driver.status().strength, tuple(driver.status().size)) == (77, (20, 9))
    driver.core.patience_cycles = 2_000
    assert self_test(driver, lambda: None) == "TIMED_OUT"  # the last frame's CRC does not pass for a new one
    assert driver.load(other.preset.to_bytes()) == "OK"
    assert self_test(driver, lambda: enhance(test_frame)) == "WRONG_OUTPUT"


def test_a_deep_core_passes_its_self_test_only_with_every_bit_of_the_frame(deep_core, tmp_path):
    driver, (width, height) = CDriver(packaged(deep_core, tmp_path / "ip")), deep_core.core.input_size
    test_frame = np.fromfile(driver.ip / "drivers/test_frame.bin", "<u2").reshape(height, width)
    with SimulatedCore(deep_core.simulator, deep_core.rtl) as core:
        assert driver.connect(core) == "OK" and driver.core.pixel_bits == 12

        def result_for(frame):
            return self_test(driver, lambda: Simulation(deep_core.graph, core).run([frame]))

        assert result_for(test_frame) == "OK"
        assert result_for(test_frame & 0xFF0) == "WRONG_OUTPUT"
        assert result_for(np.ma.array(test_frame, mask=np.eye(height, width))) == "WRONG_OUTPUT"


def test_every_result_has_its_own_sentence(compiled):
    sentences = {compiled.library.sonoflow_explain(result) for result in range(len(compiled.results) + 1)}
    assert len(sentences) == len(compiled.results) + 1
