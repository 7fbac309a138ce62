import shutil

import numpy as np
import pytest
from qonnx.custom_op.registry import getCustomOp
from support.cores import build_core, design_for
from support.graphs import noise, skip_network

from sonoflow.board.errors import SonoflowError
from sonoflow.board.simulated_core import SimulatedCore, Waveform
from sonoflow.hw.emit import library
from sonoflow.hw.ops import graph
from sonoflow.hw.sim.simulation import Simulation, prove

FRAMES = [noise(48, 64, seed) for seed in range(3)]


def skip_fifo(model):
    fork = model.get_nodes_by_op_type("Fork")[0]
    readers = map(model.find_consumer, fork.output)
    return next(fifo for fifo in readers if model.find_consumer(fifo.output[0]).op_type == "Concat")


def test_the_predicted_cycles_are_the_simulated_ones(small_core):
    run = prove(small_core.model, small_core.rtl, small_core.simulator, FRAMES)
    assert run.cycles_per_frame == pytest.approx(
        int(small_core.model.get_metadata_prop("predicted_cycles")), rel=0.03
    )
    assert 0 < run.latency_cycles < run.cycles_per_frame


@pytest.mark.parametrize(("idle", "blocked"), [(50, 50), (99, 0), (0, 99)])
def test_a_skip_survives_random_stalls_however_slow(small_core, idle, blocked):
    with SimulatedCore(small_core.simulator, small_core.rtl) as core:
        core.stall(idle_percent=idle, blocked_percent=blocked)
        run = Simulation(small_core.model, core).prove(FRAMES)
    np.testing.assert_array_equal(run.outputs, [small_core.exact(frame) for frame in FRAMES])


def test_tall_frames_leave_every_stream_empty_and_a_waveform(tmp_path):
    built = build_core(design_for(skip_network(40, 16), 4000), tmp_path, waveform=True)
    frames, waveform = [noise(40, 16, seed) for seed in range(3)], Waveform(tmp_path / "run.vcd", 500)
    assert prove(built.model, built.rtl, built.simulator, frames, waveform=waveform).mismatched_pixels == 0
    header, _, changes = waveform.path.read_text().partition("$enddefinitions")
    assert "stream3_valid" in header and "\n#5000\n" in changes and "\n#4990\n" not in changes


def test_wide_frames_with_a_skip_just_past_a_power_of_two(tmp_path):
    design = design_for(skip_network(16, 40), 1200)
    fifo = getCustomOp(skip_fifo(design.model))
    assert fifo.get_nodeattr("depth") <= 515
    fifo.set_nodeattr("depth", 515)
    fifo.set_nodeattr("ram_style", "block")
    built, frames = build_core(design, tmp_path), [noise(16, 40, seed) for seed in range(8)]
    with SimulatedCore(built.simulator, built.rtl) as core:
        for blocked in (0, 99):
            core.stall(idle_percent=0, blocked_percent=blocked)
            assert Simulation(built.model, core).prove(frames).mismatched_pixels == 0


def test_a_fifo_that_is_too_small_is_named_quickly(tmp_path):
    design = design_for(skip_network(48, 64), 20_000)
    fifo = skip_fifo(design.model)
    getCustomOp(fifo).set_nodeattr("depth", 8)
    built = build_core(design, tmp_path)
    with SimulatedCore(built.simulator, built.rtl) as core:
        with pytest.raises(
            SonoflowError, match=rf"(?s)deadlocked.*The FIFO {fifo.name} .*depth 8.*stuck.*fork"
        ):
            Simulation(built.model, core).prove(FRAMES)
        assert core.run(0, accept=0).cycle < 50_000


def test_a_mismatch_names_the_first_layer_and_pixel(small_core, tmp_path):
    rtl = shutil.copytree(small_core.rtl, tmp_path / "rtl")
    middle = next(n for n in small_core.model.get_nodes_by_op_type(graph.MATRIX) if n.doc_string == "middle")
    *words, last = (rtl / f"{middle.name}_weights.dat").read_text().split()
    (rtl / f"{middle.name}_weights.dat").write_text("\n".join([*words, f"{int(last, 16) ^ 2:x}"]))
    with pytest.raises(
        SonoflowError, match=rf"pixels differ.*'middle', at node {middle.name}: in frame 1, row 0, column \d+"
    ):
        prove(small_core.model, rtl, small_core.simulator, FRAMES)


def test_a_missing_memory_file_stops_the_simulator(small_core, tmp_path):
    rtl = shutil.copytree(small_core.rtl, tmp_path / "rtl")
    missing = next(rtl.glob("*threshs*.dat"))
    missing.unlink()
    with pytest.raises(SonoflowError, match=missing.name):
        prove(small_core.model, rtl, small_core.simulator, FRAMES)


def test_a_result_in_every_cycle_survives_back_pressure(small_upscaler):
    with SimulatedCore(small_upscaler.simulator, small_upscaler.rtl) as core:
        core.stall(idle_percent=0, blocked_percent=90)
        assert Simulation(small_upscaler.model, core).prove(FRAMES[:1]).mismatched_pixels == 0


def test_an_edit_that_no_longer_applies_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "EDITS", (library.Edit("fifo.sv", "no such text", ""),))
    with pytest.raises(SonoflowError, match=r"fifo\.sv no longer has 'no such text'"):
        library.stage_library(tmp_path)
