from dataclasses import replace

import numpy as np
import pytest
from support.cores import build_core
from support.graphs import Graph, noise
from support.random_graphs import RandomGraph, random_design
from support.rings import tightest_ring
from support.strict import StrictComparison
from support.video import as_sizes_change

from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.board.tiling import round_up, tiled
from sonoflow.hw.emit.shell import Shell, in_video_order
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.window import window
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.simulation import Simulation, expected_output


def test_the_compiled_graph_computes_what_qonnx_does(graph_seed):
    random = RandomGraph(graph_seed)
    comparison = StrictComparison(random.model())
    unfolded = IntegerModel(comparison.lowered)
    folded = IntegerModel(random_design(comparison.lowered, graph_seed).graph)
    for frame in map(random.frame, range(3)):
        assert comparison.faults(frame) == []
        np.testing.assert_array_equal(folded(frame), unfolded(frame))

    # Two tiles each way, of the smallest size that the overlap allows.
    geometry = comparison.lowered.geometry
    step = round_up(8, geometry.alignment)
    side = round_up(2 * geometry.halo, geometry.alignment) + 2 * step
    image = noise(side + step, side + step, graph_seed, random.channels)
    np.testing.assert_array_equal(
        tiled(image, replace(geometry, width=side, height=side), unfolded), unfolded(image)
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_comparison_catches_one_wrong_value_in_any_layer(seed):
    random = RandomGraph(seed)
    comparison, frame = StrictComparison(random.model()), random.frame(0)
    streams = IntegerModel(comparison.lowered).streams(frame)
    for name in [*comparison.streams.values(), comparison.lowered.output]:
        wrong = streams[name].astype(int)
        wrong.flat[random.rng.integers(wrong.size)] ^= 1
        assert comparison.faults(frame, streams | {name: wrong}), name


@pytest.fixture
def either_ring(simulation_seed, monkeypatch):
    """Two designs in three have the rings of a large frame."""
    if simulation_seed % 3 != 1:
        monkeypatch.setattr(window, "smallest_ring", tightest_ring)


@pytest.mark.usefixtures("either_ring")
def test_the_rtl_is_exact_under_stalls(simulation_seed, tmp_path):
    random = RandomGraph(1000 + simulation_seed)
    design = random_design(
        lower(random.model(most_steps=4)), simulation_seed, ["zynq7", "zynqmp"][simulation_seed % 2]
    )
    built = build_core(design, tmp_path)
    frames = [random.frame(seed) for seed in range(3)]
    with SimulatedCore(built.simulator, built.rtl) as core:
        simulation = Simulation(built.graph, core)
        unstalled = simulation.prove(frames * 2)
        for idle, blocked in ((60, 0), (random.pick(0, 50), 97)):
            core.stall(idle_percent=idle, blocked_percent=blocked)
            assert simulation.prove(frames).mismatched_pixels == 0
    assert unstalled.cycles_per_frame <= 1.03 * design.cycles


def test_unequal_strides_scales_by_channel_and_zero_points_are_exact_in_rtl(tmp_path):
    g = Graph(8, 32)
    x = g.quant_by_channel(
        g.batch_norm(g.conv(g.pixels, 2, stride=(1, 4), bits=8, zero_point=True)), 8, zero_point=True
    )
    x = g.activation(g.conv_transpose(x, 2, (1, 4), (1, 4)))
    x = g.activation(g.conv(x, 2, stride=(2, 1), groups=2, bits=8, zero_point=True))
    comparison = StrictComparison(g.model(g.resize(x, (2, 1), "linear")))
    frames = [noise(8, 32, seed) for seed in range(3)]
    assert [comparison.faults(frame) for frame in frames] == [[]] * 3
    built = build_core(random_design(comparison.lowered, 0), tmp_path)
    with SimulatedCore(built.simulator, built.rtl) as core:
        for idle, blocked in ((0, 0), (50, 90)):
            core.stall(idle_percent=idle, blocked_percent=blocked)
            assert Simulation(built.graph, core).prove(frames).mismatched_pixels == 0


@pytest.mark.usefixtures("either_ring")
def test_a_video_core_is_exact_as_its_size_changes_under_stalls(simulation_seed, tmp_path):
    random = RandomGraph(2000 + simulation_seed)
    lowered = lower(random.model(most_steps=4))
    geometry, rng = lowered.geometry, np.random.default_rng(simulation_seed)
    shell = Shell("video", mask=geometry.blends)
    built = build_core(random_design(lowered, simulation_seed, bus=shell.bus(geometry)), tmp_path, shell)
    sizes = [
        (geometry.height, geometry.width),
        (1, 1),
        *rng.integers(1, [geometry.height, geometry.width], (6, 2)),
    ]
    frames = shell.test_frames([random.frame(n)[:rows, :columns] for n, (rows, columns) in enumerate(sizes)])
    with SimulatedCore(built.simulator, built.rtl) as core:
        simulation = Simulation(built.graph, core)
        for idle, blocked in ((0, 0), (random.pick(0, 50), 90)):
            core.stall(idle_percent=idle, blocked_percent=blocked)
            expected = (in_video_order(expected_output(built.graph, frame)).tobytes() for frame in frames)
            assert as_sizes_change(core, simulation, frames) == b"".join(expected)
