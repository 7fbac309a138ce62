import pytest
from support.graphs import Graph, noise

from sonoflow.hw.backends.yosys.cells import count_resources, read_netlist
from sonoflow.hw.backends.yosys.mapping import map_to_primitives
from sonoflow.hw.backends.yosys.recipe import CELL_LIBRARY
from sonoflow.hw.boards import load_board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.shell import DMA
from sonoflow.hw.emit.stitch import write_rtl
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.activation.threshold import NEVER
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.hw.plan.folding_file import FoldingFile
from sonoflow.hw.plan.preparation import prepare
from sonoflow.hw.sim.simulation import prove
from sonoflow.hw.sim.verilator import build_simulator

# Two products in a DSP at W8A8, and at W5A6 three in FINN's unit and four in a cascade.
FOLDINGS = {
    "matrix": [{"PE": 2, "SIMD": 1}, {"PE": 4, "SIMD": 1}],
    "systolic": [
        {"PE": 2, "SIMD": 3, "steps": 3, "in_dsps": 1},
        {"PE": 2, "SIMD": 6, "lanes": 2, "steps": 2, "in_dsps": 1, "pixels": 2},
    ],
}


@pytest.fixture(scope="module", params=FOLDINGS)
def synthesised(request, tmp_path_factory):
    """Yosys has no model of a BRAM, and nothing here needs one."""
    g, folder = Graph(8, 16), tmp_path_factory.mktemp("netlist")
    lowered = lower(g.model(g.conv_transpose(g.activation(g.conv(g.pixels, 2, stride=2, bits=8)), 1)))
    matrices = [node.name for node in prepare(lowered).nodes if node.op.weight_count]
    entries = {
        name: {"implementation": request.param, **entry}
        for name, entry in zip(matrices, FOLDINGS[request.param], strict=True)
    }
    compiler = Compiler(lowered, load_board("pynq-z2"), 100, DMA.bus(lowered.geometry))
    design = compiler.folded_as(FoldingFile("the test's", entries, {"depth_trigger_bram": (NEVER, "all")}))
    write_rtl(design, DMA, folder / "rtl")
    nodes = [node.name for node in design.graph.nodes]
    netlist = map_to_primitives(folder / "rtl", nodes, design.family, folder, verilog=folder / "netlist.v")
    return design, folder, read_netlist(netlist)


def test_the_netlist_with_real_dsps_simulates_exactly(synthesised):
    design, folder, _ = synthesised
    assert (folder / "netlist.v").read_text().count("DSP48E1 #(") == design.resources.dsp > 0
    sources = [CELL_LIBRARY / "cells_sim.v", folder / "netlist.v"]
    build_simulator(design.graph, sources, folder / "core", log=folder / "core.log")
    assert (
        prove(
            design.graph, folder / "rtl", folder / "core", [noise(8, 16, seed) for seed in range(3)]
        ).mismatched_pixels
        == 0
    )


def test_the_cost_model_agrees_with_yosys(synthesised):
    design, _, cells = synthesised
    counted = sum(count_resources(cells).values(), Resources())
    assert (counted.dsp, counted.bram36) == (design.resources.dsp, design.resources.bram36)
    assert design.resources.lut == pytest.approx(counted.lut, rel=0.15)
    assert design.resources.slices == pytest.approx(counted.slices, rel=0.15)


def test_the_netlist_has_the_cascades_that_the_plan_placed(synthesised):
    design, _, netlist = synthesised
    dsps = [cell for cell in netlist.cells if cell.kind == "DSP48E1"]
    follower = {net: cell for cell in dsps for port, bit, net in cell.inputs if (port, bit) == ("PCIN", 0)}

    def length(dsp):
        after = [follower[net] for port, _, net in dsp.outputs if port == "PCOUT" and net in follower]
        return 1 + length(after[0]) if after else 1

    firsts = [dsp for dsp in dsps if not any(dsp is each for each in follower.values())]
    assert sorted(n for n in map(length, firsts) if n > 1) == sorted(design.cascades)


def test_shift_registers_become_srls(synthesised):
    fifos = [cell.kind for cell in synthesised[2].cells if cell.owner.endswith("fifo")]
    assert "SRLC32E" in fifos
