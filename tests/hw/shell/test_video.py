"""Whole cores with video ports."""

import zlib

import numpy as np
import pytest
from support.cores import build_core, design_for
from support.graphs import Graph
from support.video import drain, images, random_image, troubled_video

from sonoflow.board.errors import SonoflowError
from sonoflow.board.registers import FRAMING_ERROR, Register, size_word
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.sim.simulation import Simulation, expected_output, prove


def test_the_registers_describe_the_ports(any_video_core):
    described = any_video_core.core
    with SimulatedCore(any_video_core.simulator, any_video_core.rtl) as core:
        assert core.read(Register.FEATURES) == described.features
        assert core.read(Register.INPUT_SIZE) == core.read(Register.ACTIVE_SIZE)
        assert core.read(Register.INPUT_SIZE) == size_word(*described.input_size)
        assert core.read(Register.OUTPUT_SIZE) == size_word(*described.output_size)


@pytest.mark.parametrize("slowdown", [None, 1.01, 3])
def test_evenly_spaced_lines_never_wait(any_video_core, slowdown):
    built, frames = any_video_core, images(any_video_core, 3 if slowdown == 3 else 8)
    own_period = built.design.cycles / built.design.bus.active_share
    period = slowdown and int(slowdown * own_period)
    run = prove(built.graph, built.rtl, built.simulator, frames, frame_cycles=period)
    assert run.video.stalled_cycles == 0
    assert run.video.line_cycles * run.video.total_lines == pytest.approx(period or own_period, rel=0.03)
    assert run.video.shortest_line_cycles * run.video.total_lines == pytest.approx(own_period, rel=0.03)
    assert 0 < run.video.latency_lines < len(frames[0])


def test_a_core_keeps_up_with_the_lines_of_a_source_that_has_blanking(tmp_path):
    """VGA in small: 32×24 of 40×27, at a pixel clock that is not a whole number of cycles."""
    shell, frame_cycles = Shell("video", frame=(32, 24), total_lines=27), 7_400
    g = Graph(24, 32)
    network = g.model(g.conv(g.pixels, 1))  # which one multiplier does in 6,912 cycles, or 288 a line
    built = build_core(design_for(network, frame_cycles, shell=shell), tmp_path, shell)
    frames = images(built, 6)
    with SimulatedCore(built.simulator, built.rtl) as core:
        core.ignore_ready()
        core.pace(cycles=frame_cycles, packets=27, blank_packets=3, beat_cycles=frame_cycles / 27 / 40)
        run = Simulation(built.graph, core).run(frames)
        assert core.run(0, accept=0).stalled_cycles == 0
    np.testing.assert_array_equal(run.outputs, [expected_output(built.graph, frame) for frame in frames])
    assert np.diff(run.ends) == pytest.approx(frame_cycles, abs=2)
    assert built.design.cycles / 24 <= frame_cycles / 27
    assert design_for(network, frame_cycles).cycles / 24 > frame_cycles / 27  # as a DMA's core may be


def test_a_rate_that_the_blanking_puts_out_of_reach_is_refused_with_one_that_fits():
    g = Graph(24, 32)
    network, shell = g.model(g.conv(g.pixels, 1)), Shell("video", frame=(32, 24), total_lines=48)
    with pytest.raises(SonoflowError, match=r"is 65104\.1 fps .*50\.0% of the time lost to blanking"):
        design_for(network, 1_000, shell=shell)  # a pixel a cycle makes 1,536 cycles of 48 lines


def test_colour_crosses_the_ports_as_g_b_r_and_frame_crc_is_zlibs(colour_enlarger):
    (frame,) = images(colour_enlarger, 1)
    red, green, blue = np.moveaxis(frame, 2, 0)
    with SimulatedCore(colour_enlarger.simulator, colour_enlarger.rtl) as core:
        assert core.read(Register.FRAME_CRC) == 0
        for row, line in enumerate(np.dstack([green, blue, red])):
            core.send(line.tobytes(), starts_frame=row == 0)
        (output,) = drain(core, 3 * colour_enlarger.design.cycles)
        assert output == expected_output(colour_enlarger.graph, frame).tobytes()
        assert core.read(Register.FRAME_CRC) == zlib.crc32(output)


def test_a_source_that_has_to_wait_fails_the_proof(video_core):
    class Hurried(SimulatedCore):
        def pace(self, *, cycles, **raster):
            super().pace(cycles=cycles // 2, **raster)

    with (
        Hurried(video_core.simulator, video_core.rtl) as core,
        pytest.raises(SonoflowError, match="source wait"),
    ):
        Simulation(video_core.graph, core).prove(images(video_core, 3))


@pytest.mark.parametrize("stalls", [0, 70])
def test_each_frame_keeps_its_own_size_and_strength_through_faults(any_video_core, stalls):
    built = any_video_core
    frames = list(troubled_video(built.graph, built.core))
    outputs = []
    with SimulatedCore(built.simulator, built.rtl) as core:
        core.stall(idle_percent=stalls, blocked_percent=stalls)
        core.send(frames[0].lines[0])
        for count, frame in enumerate(frames, 1):
            core.write(Register.ACTIVE_SIZE, size_word(*frame.size))
            core.write(Register.STRENGTH, frame.strength)
            for row, line in enumerate(frame.lines):
                core.send(line, starts_frame=row == 0)
            while core.read(Register.FRAMES_IN) < count:
                outputs.append(core.run(50, accept=10**6).data)
        while core.read(Register.FRAMES_OUT) < len(frames):
            received = core.run(1000, accept=10**6)
            assert received.quiet_cycles < 10_000
            outputs.append(received.data)
        assert core.read(Register.STATUS) == FRAMING_ERROR
    assert b"".join(outputs) == b"".join(frame.output.tobytes() for frame in frames)


def test_many_tiny_frames_wait_their_turn(video_core):
    frames = [random_image(2, 1, seed=seed) for seed in range(36)]
    with SimulatedCore(video_core.simulator, video_core.rtl) as core:
        core.write(Register.ACTIVE_SIZE, size_word(2, 1))
        outputs = Simulation(video_core.graph, core).run(frames).outputs
    np.testing.assert_array_equal(outputs, [expected_output(video_core.graph, frame) for frame in frames])


def test_a_source_that_cannot_wait_loses_two_frames_at_most_after_a_short_one(video_core):
    frames, period = images(video_core, 6), int(1.02 * video_core.design.cycles)
    height = len(frames[0])
    with SimulatedCore(video_core.simulator, video_core.rtl) as core:
        simulation = Simulation(video_core.graph, core)
        core.ignore_ready()
        core.pace(cycles=period, packets=height)
        simulation.send(frames[0][:2])
        for frame in frames[1:]:
            simulation.send(frame)
        outputs = drain(core, 9 * period)
        assert core.read(Register.STATUS) == FRAMING_ERROR
        assert core.run(0, accept=0).stalled_cycles > 0
    assert outputs[-3:] == [expected_output(video_core.graph, frame).tobytes() for frame in frames[3:]]
    assert {len(output) for output in outputs} == {frames[0].size}
