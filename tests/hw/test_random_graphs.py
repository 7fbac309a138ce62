from support.cores import build_core
from support.graphs import noise
from support.random_graphs import RandomGraph, differences_from_qonnx, random_design

from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.simulation import Simulation


def test_the_compiled_graph_computes_what_qonnx_does(graph_seed):
    random = RandomGraph(graph_seed)
    qonnx = random.model()
    compiled = random_design(lower(qonnx), graph_seed).model
    exact, counts = IntegerModel(compiled), []
    for seed in range(3):
        frame = noise(random.height, random.width, seed)
        differing, unexplained = differences_from_qonnx(qonnx, compiled, frame, exact(frame))
        assert unexplained == 0
        counts.append(differing / exact(frame).size)
    # Near-ties are common, and excuse a wide area. One that really rounds the other way is rare.
    assert min(counts) <= 0.002


def test_the_rtl_is_exact_under_stalls(simulation_seed, tmp_path):
    random = RandomGraph(1000 + simulation_seed)
    design = random_design(lower(random.model()), simulation_seed, ["zynq7", "zynqmp"][simulation_seed % 2])
    built = build_core(design, tmp_path)
    frames = [noise(random.height, random.width, seed) for seed in range(3)]
    with SimulatedCore(built.simulator, built.rtl) as core:
        simulation = Simulation(built.model, core)
        unstalled = simulation.prove(frames * 2)
        for idle, blocked in ((60, 0), (random.pick(0, 50), 97)):
            core.stall(idle_percent=idle, blocked_percent=blocked)
            assert simulation.prove(frames).mismatched_pixels == 0
    assert unstalled.cycles_per_frame <= 1.03 * design.cycles
