"""Loading presets into whole cores, while video flows."""

from dataclasses import replace

import numpy as np
import pytest
from support.graphs import gated_network
from support.video import drain, images

from sonoflow.board.errors import SonoflowError
from sonoflow.board.preset import Preset
from sonoflow.board.registers import SOFT_RESET, LoadStatus, Register
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.hw.emit.core import sources
from sonoflow.hw.emit.stitch import write_rtl
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.sim.simulation import Simulation, expected_output


@pytest.fixture(scope="module")
def retrained(video_core):
    geometry = video_core.core.geometry
    lowered = lower(gated_network(geometry.height, geometry.width, seed=1), loadable=True)
    return video_core.design.with_constants_of(lowered)


def preset_of(graph, built):
    return Preset("test", built.core.build_id, graph.preset_words())


def test_another_training_changes_only_the_memory_files(video_core, retrained, tmp_path):
    core = write_rtl(retrained, video_core.core.shell, tmp_path)
    assert core.build_id == video_core.core.build_id and core.preset_crc != video_core.core.preset_crc
    for name in sources(tmp_path):
        assert (tmp_path / name).read_bytes() == (video_core.rtl / name).read_bytes()


def test_loaded_weights_outlast_a_reset(video_core, retrained):
    preset = preset_of(retrained.graph, video_core)
    with SimulatedCore(video_core.simulator, video_core.rtl) as core:
        assert core.read(Register.PRESET_CRC) == preset_of(video_core.graph, video_core).checksum
        assert core.read(Register.PRESET_WORDS) == len(preset.words)
        simulation = Simulation(retrained.graph, core)
        assert 64 < simulation.load(preset) - 3 * len(preset.words) < 80
        assert simulation.prove(images(video_core, 1)).mismatched_pixels == 0
        assert core.read(Register.PRESET_CRC) == preset.checksum


def test_video_flows_through_a_load_with_the_old_weights_then_none_then_the_new(video_core, retrained):
    preset, frames = preset_of(retrained.graph, video_core), images(video_core, 7)
    period = int(1.05 * video_core.design.cycles)
    with SimulatedCore(video_core.simulator, video_core.rtl) as core:
        simulation, data = Simulation(video_core.graph, core), bytearray()

        def flow_until(condition):
            while not condition():
                received = core.run(100, accept=10**6)
                assert received.cycle < 20 * period
                data.extend(received.data)

        core.pace(cycles=period, packets=len(frames[0]))
        for frame in frames:
            simulation.send(frame)
        flow_until(lambda: core.read(Register.FRAMES_IN) == 2)
        core.write(Register.LOAD_START, preset.hardware_id)
        assert core.read(Register.LOAD_STATUS) == LoadStatus.DRAINING
        flow_until(lambda: core.read(Register.LOAD_STATUS) == LoadStatus.OPEN)
        assert core.read(Register.FRAMES_OUT) == 2
        for word in preset.words:
            core.write(Register.LOAD_DATA, int(word))
            data.extend(core.run(3, accept=10**6).data)
        core.write(Register.LOAD_FINISH, preset.checksum)
        bypassed = core.read(Register.FRAMES_IN)
        flow_until(lambda: core.read(Register.FRAMES_OUT) == len(frames))

    assert 2 < bypassed < len(frames) - 1
    old = [expected_output(video_core.graph, frame) for frame in frames[:2]]
    new = [expected_output(retrained.graph, frame) for frame in frames[bypassed:]]
    assert data == np.array([*old, *frames[2:bypassed], *new]).tobytes()


@pytest.mark.parametrize("fault", ["damaged", "short", "long", "abandoned", "reset", "soft reset"])
def test_bad_weights_are_bypassed_or_else_no_frame_comes_out(any_video_core, fault):
    built, (frame,) = any_video_core, images(any_video_core, 1)
    preset = preset_of(built.graph, built)
    scrambled = np.random.default_rng(0).permutation(preset.words)
    words = {"damaged": scrambled, "long": [*preset.words, 0]}.get(fault, scrambled[:-1])
    with SimulatedCore(built.simulator, built.rtl) as core:
        simulation = Simulation(built.graph, core)
        core.write(Register.LOAD_START, preset.hardware_id)
        core.write_many(Register.LOAD_DATA, words)
        if fault == "reset":
            core.reset()
        elif fault == "soft reset":
            core.write(Register.CONTROL, SOFT_RESET)
        elif fault != "abandoned":
            core.write(Register.LOAD_FINISH, preset.checksum)
        assert core.read(Register.LOAD_STATUS) & LoadStatus.INCOMPLETE
        simulation.send(frame)
        assert drain(core, 3 * built.design.cycles) == [frame.tobytes()] * built.core.geometry.blends

        simulation.load(preset)
        np.testing.assert_array_equal(simulation.run([frame]).outputs, [expected_output(built.graph, frame)])


def test_a_preset_for_other_hardware_touches_nothing(video_core, retrained):
    preset = replace(preset_of(retrained.graph, video_core), hardware_id=video_core.core.build_id ^ 1)
    (frame,) = images(video_core, 1)
    with SimulatedCore(video_core.simulator, video_core.rtl) as core:
        simulation = Simulation(video_core.graph, core)
        with pytest.raises(SonoflowError, match="fits hardware"):
            simulation.load(preset)
        core.write(Register.LOAD_START, preset.hardware_id)
        core.write_many(Register.LOAD_DATA, preset.words)
        core.write(Register.LOAD_FINISH, preset.checksum)
        assert core.read(Register.LOAD_STATUS) == LoadStatus.WRONG_HARDWARE
        (output,) = simulation.run([frame]).outputs
    np.testing.assert_array_equal(output, expected_output(video_core.graph, frame))
