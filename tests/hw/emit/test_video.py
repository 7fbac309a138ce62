"""Whole cores with video ports."""

import zlib

import numpy as np
import pytest
from support.cores import build_core, design_for
from support.graphs import Graph, gated_network
from support.video import drain, from_a_beamformer, images, random_image, troubled_video

from sonoflow.board.errors import SonoflowError
from sonoflow.board.registers import FRAMING_ERROR, Feature, Register, size_word
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.sim.integer import IntegerModel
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
    padded = built.graph.for_frame(*frames[0].shape[:2])
    own_period = padded.cycles / built.core.shell.active_share(padded.geometry.height)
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
    with pytest.raises(SonoflowError, match=r"is 61274\.5 fps .*50\.0% of the time lost to blanking"):
        design_for(network, 1_000, shell=shell)  # a window a cycle makes 34 cycles for each of 48 lines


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


def test_a_smaller_frame_takes_less_time_and_has_the_bytes_of_a_core_of_its_size(video_core):
    frames = [random_image(30, 15, seed=seed) for seed in range(4)]
    with SimulatedCore(video_core.simulator, video_core.rtl) as core:
        core.write(Register.ACTIVE_SIZE, size_word(30, 15))
        run = Simulation(video_core.graph, core).run(frames)
    its_own = IntegerModel(lower(gated_network(24, 64)))
    for frame, output in zip(frames, run.outputs, strict=True):
        np.testing.assert_array_equal(output, its_own(np.pad(frame, ((0, 1), (0, 0))))[:15])
    assert run.cycles_per_frame < 0.4 * video_core.design.cycles  # for a third of the pixels


def test_the_depth_may_change_with_every_frame_of_a_source_that_cannot_wait(video_core):
    sizes = [(58, 20), (28, 20), (58, 10), (16, 20), (58, 20), (16, 10), (58, 20)]
    frames = [random_image(*size, seed=seed) for seed, size in enumerate(sizes)]
    periods = [round(1.12 * video_core.graph.for_frame(*frame.shape).cycles) for frame in frames]
    with SimulatedCore(video_core.simulator, video_core.rtl) as core:
        output = from_a_beamformer(core, Simulation(video_core.graph, core), frames, periods)
        assert (core.run(0, accept=0).stalled_cycles, core.read(Register.STATUS)) == (0, 0)
    assert output == b"".join(expected_output(video_core.graph, frame).tobytes() for frame in frames)


@pytest.mark.parametrize("strength", [0, 100, 256])
def test_low_bits_and_masked_pixels_come_out_as_they_went_in_under_stalls(deep_core, strength):
    rng, network = np.random.default_rng(strength), IntegerModel(lower(gated_network(20, 38)))
    pixels, masks = rng.integers(1 << 12, size=(2, 19, 38), dtype="u2"), rng.random((2, 19, 38)) < 0.3
    unused_bits = rng.integers(16, size=pixels.shape, dtype="u2") << 12
    with SimulatedCore(deep_core.simulator, deep_core.rtl) as core:
        assert (core.read(Register.PIXEL_BITS), core.read(Register.FEATURES) & Feature.MASK) == (12, 8)
        core.stall(idle_percent=40, blocked_percent=70)
        core.write(Register.STRENGTH, strength)
        outputs = Simulation(deep_core.graph, core).run(np.ma.array(pixels | unused_bits, mask=masks)).outputs
        assert core.read(Register.FRAME_CRC) == zlib.crc32(outputs[-1].astype("<u2").tobytes())
    for frame, masked, output in zip(pixels.astype(int), masks, outputs, strict=True):
        top, low = np.divmod(frame, 16)
        result = network(np.pad(top, ((0, 1), (0, 0))).astype(np.uint8))[:19].astype(int)
        mixed = (top * (256 - strength) + result * strength + 128) // 256
        np.testing.assert_array_equal(output, np.where(masked, frame, 16 * mixed + low))
        assert (output == frame).all() == (strength == 0)


def test_a_deep_core_passes_its_proof_with_shorter_lines_more_often(deep_core):
    frames = deep_core.core.shell.test_frames(images(deep_core, 3))
    video = prove(deep_core.graph, deep_core.rtl, deep_core.simulator, frames).video
    assert list(video.shorter_lines) == [8, 18]
    assert video.shorter_lines[8] <= video.shorter_lines[18] < 0.7 * video.shortest_line_cycles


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
