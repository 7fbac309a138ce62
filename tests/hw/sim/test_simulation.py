import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from support.cores import build_core, design_for
from support.graphs import noise, skip_network

from sonoflow.board.errors import SonoflowError
from sonoflow.board.preset import Preset
from sonoflow.board.registers import Register
from sonoflow.board.simulated_core import SimulatedCore, Waveform
from sonoflow.hw.emit import library
from sonoflow.hw.ops.stream.concat import Concat
from sonoflow.hw.ops.stream.converter import Converter
from sonoflow.hw.ops.stream.fifo import Fifo
from sonoflow.hw.sim.simulation import Simulation, prove

FRAMES = [noise(48, 64, seed) for seed in range(3)]
FRAME_BEATS = 48 * 64 // 8


def skip_fifo(graph):
    """The deepest FIFO at the concatenation, which holds the branch that has no layers."""
    concat = next(node for node in graph.nodes if isinstance(node.op, Concat))
    before = [graph.sources[name] for name in concat.inputs]
    before += [graph.sources[node.inputs[0]] for node in before if isinstance(node.op, Converter)]
    return max((node for node in before if isinstance(node.op, Fifo)), key=lambda node: node.op.depth)


def with_depth(design, fifo, depth):
    ops = [replace(node.op, depth=depth) if node is fifo else node.op for node in design.graph.nodes]
    return replace(design, graph=design.graph.with_ops(ops))


def test_the_predicted_cycles_are_the_simulated_ones(small_core):
    run = prove(small_core.graph, small_core.rtl, small_core.simulator, FRAMES)
    assert run.cycles_per_frame == pytest.approx(small_core.design.cycles, rel=0.03)
    assert 0 < run.latency_cycles < run.cycles_per_frame


@pytest.mark.parametrize(("idle", "blocked"), [(50, 50), (99, 0), (0, 99)])
def test_a_skip_survives_random_stalls_however_slow(small_core, idle, blocked):
    with SimulatedCore(small_core.simulator, small_core.rtl) as core:
        core.stall(idle_percent=idle, blocked_percent=blocked)
        run = Simulation(small_core.graph, core).prove(FRAMES)
    np.testing.assert_array_equal(run.outputs, [small_core.exact(frame) for frame in FRAMES])


def test_tall_frames_leave_every_stream_empty_and_a_waveform(tmp_path):
    built = build_core(design_for(skip_network(40, 16), 4000), tmp_path, waveform=True)
    frames, waveform = [noise(40, 16, seed) for seed in range(3)], Waveform(tmp_path / "run.vcd", 500)
    assert prove(built.graph, built.rtl, built.simulator, frames, waveform=waveform).mismatched_pixels == 0
    header, _, changes = waveform.path.read_text().partition("$enddefinitions")
    assert "stream3_valid" in header and "\n#5000\n" in changes and "\n#4990\n" not in changes


def test_wide_frames_with_a_skip_just_past_a_power_of_two(tmp_path):
    design = design_for(skip_network(16, 40), 1200)
    fifo = skip_fifo(design.graph)
    assert fifo.op.depth <= 1027 and "block" in replace(fifo.op, depth=1027).detail
    built = build_core(with_depth(design, fifo, 1027), tmp_path)
    frames = [noise(16, 40, seed) for seed in range(8)]
    with SimulatedCore(built.simulator, built.rtl) as core:
        for blocked in (0, 99):
            core.stall(idle_percent=0, blocked_percent=blocked)
            assert Simulation(built.graph, core).prove(frames).mismatched_pixels == 0


def test_a_fifo_that_is_too_small_is_named_quickly(tmp_path):
    design = design_for(skip_network(48, 64), 20_000)
    fifo = skip_fifo(design.graph)
    built = build_core(with_depth(design, fifo, 8), tmp_path)
    with SimulatedCore(built.simulator, built.rtl) as core:
        with pytest.raises(
            SonoflowError, match=rf"(?s)deadlocked.*The FIFO {fifo.name} .*depth 8.*stuck.*fork"
        ):
            Simulation(built.graph, core).prove(FRAMES)
        assert core.run(0, accept=0).cycle < 50_000


def test_a_mismatch_names_the_first_layer_and_pixel(small_core, tmp_path):
    rtl = shutil.copytree(small_core.rtl, tmp_path / "rtl")
    middle = next(node for node in small_core.graph.nodes if node.layer == "middle" and node.op.weight_count)
    weights = min(rtl.glob(f"*{middle.name}_*.dat"))
    *words, last = weights.read_text().split()
    weights.write_text("\n".join([*words, f"{int(last, 16) ^ 2:x}"]))
    with pytest.raises(
        SonoflowError, match=rf"pixels differ.*'middle', at node {middle.name}: in frame 1, row 0, column \d+"
    ):
        prove(small_core.graph, rtl, small_core.simulator, FRAMES)


def test_a_missing_memory_file_stops_the_simulator(small_core, tmp_path):
    rtl = shutil.copytree(small_core.rtl, tmp_path / "rtl")
    missing = next(rtl.glob("*.dat"))
    missing.unlink()
    with pytest.raises(SonoflowError, match=missing.name):
        prove(small_core.graph, rtl, small_core.simulator, FRAMES)


def test_a_result_in_every_cycle_survives_back_pressure(small_upscaler):
    with SimulatedCore(small_upscaler.simulator, small_upscaler.rtl) as core:
        core.stall(idle_percent=0, blocked_percent=90)
        assert Simulation(small_upscaler.graph, core).prove(FRAMES[:1]).mismatched_pixels == 0


def test_each_frame_keeps_the_strength_that_it_started_with(small_core):
    strengths = [0, 77, 256]
    with SimulatedCore(small_core.simulator, small_core.rtl) as core:
        simulation, data = Simulation(small_core.graph, core), b""
        for frame, strength in zip(FRAMES, strengths, strict=True):
            simulation.set_strength(strength)
            simulation.send(frame)
            while (received := core.run(8, accept=10**6)).unsent_beats >= FRAME_BEATS:
                data += received.data
            data += received.data
        simulation.set_strength(1)
        while core.read(Register.FRAMES_OUT) < len(FRAMES):
            data += core.run(1000, accept=10**6).data
    assert data == b"".join(small_core.exact(*case).tobytes() for case in zip(FRAMES, strengths, strict=True))


def test_a_core_says_what_it_lacks(small_upscaler):
    with SimulatedCore(small_upscaler.simulator, small_upscaler.rtl) as core:
        simulation = Simulation(small_upscaler.graph, core)
        with pytest.raises(SonoflowError, match="has no strength"):
            simulation.set_strength(128)
        with pytest.raises(SonoflowError, match="--loadable"):
            simulation.load(Preset("any", small_upscaler.core.build_id, np.zeros(1, np.uint32)))


def test_a_patch_that_no_longer_applies_is_an_error(tmp_path, monkeypatch):
    patch = tmp_path / "stale.patch"
    patch.write_text(re.sub(r"(?m)^-(?!--)", "-no such text ", library.PATCHES[0].read_text()))
    monkeypatch.setattr(library, "PATCHES", [patch])
    with pytest.raises(SonoflowError, match=r"stale\.patch no longer applies"):
        library.stage_library(tmp_path)
