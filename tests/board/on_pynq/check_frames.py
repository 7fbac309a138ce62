"""The driver when nothing goes wrong, and when its caller does."""

import os
import shutil
import sys
import zlib

import numpy as np
import pynq
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from sonoflow.board.dma import RECEIVE, DmaRegister, Status
from sonoflow.board.driver import Accelerator
from sonoflow.board.errors import SonoflowError
from sonoflow.board.registers import Register
from sonoflow.board.self_test import self_test


def test_this_is_the_boards_software():
    assert sys.version_info[:2] == (3, 10)
    assert np.__version__.startswith("1.") and pynq.__version__ == os.environ["EXPECTED_PYNQ"]


def test_pynqs_own_dma_class_works_on_the_model(board, tests):
    dma = pynq.Overlay(str(board.handoff)).dma
    assert type(dma) is pynq.lib.DMA
    source = pynq.allocate(tests[0].input.shape, np.uint8, cacheable=True)
    target = pynq.allocate(tests[0].exact.shape, np.uint8, cacheable=True)
    for test in tests[:2]:
        source[:] = test.input
        dma.recvchannel.transfer(target)
        dma.sendchannel.transfer(source)
        dma.sendchannel.wait()
        dma.recvchannel.wait()
        assert dma.recvchannel.transferred == target.nbytes
        assert_array_equal(target, test.exact)


def test_a_stream_is_exact_though_the_source_reuses_its_array_and_the_bus_stalls(board, accelerator, tests):
    def camera():
        frame = np.empty_like(tests[0].input)
        for test in tests * 2:
            frame[:] = test.input
            yield frame

    board.core.stall(idle_percent=30, blocked_percent=30)
    outputs = list(accelerator.stream(camera()))
    board.core.stall(idle_percent=0, blocked_percent=0)
    assert all(type(output) is np.ndarray for output in outputs)
    assert_array_equal(outputs, [test.exact for test in tests * 2])


def test_the_core_has_the_next_frame_while_the_caller_has_this_one(board, accelerator, tests):
    accelerator.enhance(tests[0].input)
    busy = [board.dma.receive.busy for _ in accelerator.stream(test.input for test in tests)]
    assert busy == [True, True, False]


def test_the_receiver_is_armed_before_anything_is_checked(board, accelerator, tests, monkeypatch):
    accelerator.enhance(tests[0].input)
    read, idle_reads = board.read_registers, []

    def watched(address, length):
        if board.dma.receive.status == Status.IDLE and board.dma.send.busy:  # the core waits for the receiver
            idle_reads.append(address - board.processor.dma_address - RECEIVE)
        return read(address, length)

    monkeypatch.setattr(board, "read_registers", watched)
    list(accelerator.stream(test.input for test in tests))
    assert DmaRegister.LENGTH in idle_reads
    assert not [offset for offset in idle_reads if abs(offset) > 0x100]  # none of the core's


def test_a_processor_that_is_held_up_for_a_whole_frame(board, accelerator, tests, monkeypatch):
    accelerator.enhance(tests[0].input)
    read = board.core.read

    def late(address):
        while address == Register.FRAMES_OUT and board.dma.receive.busy:
            board.dma.read(RECEIVE + DmaRegister.STATUS)
        return read(address)

    monkeypatch.setattr(board.core, "read", late)
    outputs = list(accelerator.stream(test.input for test in tests))
    assert_array_equal(outputs, [test.exact for test in tests])


def test_a_stream_of_mixed_sizes_equals_single_calls(accelerator, tests):
    wide = np.hstack([tests[0].input, tests[1].input[:, :5]])
    images = [wide, tests[1].input[:1, :1], tests[2].input[::-1]]
    for output, image in zip(list(accelerator.stream(images)), images, strict=True):
        assert output.shape == tuple(side * accelerator.manifest.geometry.scale for side in image.shape)
        assert_array_equal(output, accelerator.enhance(image))
    assert list(accelerator.stream([])) == []


def test_an_open_stream_keeps_others_out_and_a_closed_one_leaves_nothing(accelerator, tests):
    stream = accelerator.stream(test.input for test in tests)
    next(stream), next(stream)
    with pytest.raises(SonoflowError, match="busy with a stream"):
        accelerator.enhance(tests[0].input)
    stream.close()
    assert_array_equal(accelerator.enhance(tests[0].input), tests[0].exact)


def test_a_bad_image_in_a_stream_spoils_nothing_after_it(accelerator, tests):
    with pytest.raises(SonoflowError, match=r"2-D uint8 array.*float64"):
        list(accelerator.stream([tests[0].input, tests[1].input, tests[2].input / 255]))
    assert_array_equal(accelerator.enhance(tests[0].input), tests[0].exact)


def test_the_core_is_found_when_vivado_calls_its_registers_memory(board, tests, tmp_path, monkeypatch):
    text = board.handoff.read_text()
    before, _, after = text.rpartition('MEMTYPE="REGISTER"')
    monkeypatch.setattr(board, "handoff", tmp_path / "virtual.hwh")
    board.handoff.write_text(before + 'MEMTYPE="MEMORY"' + after)
    accelerator = Accelerator()
    assert "core" not in board.ip_dict
    assert_array_equal(accelerator.enhance(tests[0].input), tests[0].exact)


def test_the_self_test_measures_the_cores_rate(accelerator):
    result = self_test(accelerator)
    assert result.fps == pytest.approx(result.core_fps, rel=0.05)
    assert result.clock_mhz == pytest.approx(accelerator.clock_mhz, rel=0.003)
    assert result.psnr == pytest.approx(48.13, abs=0.01) and 0.9 < result.ssim < 1
    assert "by simulated cycles" in str(result) and "measured" not in str(result)


def test_the_self_test_compares_frame_crc_with_the_manifest(accelerator, tests):
    assert "equal to the manifest's" in str(self_test(accelerator))
    output = accelerator.enhance(tests[1].input)
    assert accelerator.frame_crc == zlib.crc32(output.tobytes()) == accelerator.manifest.frame_crcs[1]
    accelerator.manifest.frame_crcs.reverse()
    with pytest.raises(SonoflowError, match="FRAME_CRC reads"):
        self_test(accelerator)


def test_the_self_test_finds_one_wrong_pixel(deployment, tests, tmp_path):
    shutil.copytree(deployment.folder, tmp_path / "deploy")
    tests[1].exact[5, 9] ^= 1
    Image.fromarray(tests[1].exact).save(tmp_path / "deploy/frames/1_exact.png")
    with pytest.raises(SonoflowError, match=r"frame 1 differs .* in 1 of .* row 5 and column 9"):
        self_test(Accelerator(tmp_path / "deploy"))
