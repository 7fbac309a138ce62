import pytest
from support.cores import design_for
from support.graphs import Graph, noise

from sonoflow.hw.backends.yosys.cells import count_resources, read_netlist
from sonoflow.hw.backends.yosys.mapping import map_to_primitives
from sonoflow.hw.backends.yosys.recipe import CELL_LIBRARY
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.shell import DMA
from sonoflow.hw.emit.stitch import write_rtl
from sonoflow.hw.sim.simulation import prove
from sonoflow.hw.sim.verilator import build_simulator


@pytest.fixture(scope="module")
def synthesised(tmp_path_factory):
    """Two lanes at W8A8 and three at W5A6. Yosys has no model of a BRAM, and nothing here needs one."""
    g, folder = Graph(8, 16), tmp_path_factory.mktemp("netlist")
    down = g.activation(g.conv(g.pixels, 2, stride=2, bits=8))
    design = design_for(g.model(g.conv_transpose(down, 1)), 420)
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
            design.graph, folder, folder / "core", [noise(8, 16, seed) for seed in range(3)]
        ).mismatched_pixels
        == 0
    )


def test_the_cost_model_agrees_with_yosys(synthesised):
    design, _, cells = synthesised
    counted = sum(count_resources(cells).values(), Resources())
    assert (counted.dsp, counted.bram36) == (design.resources.dsp, design.resources.bram36)
    assert design.resources.lut == pytest.approx(counted.lut, rel=0.15)


def test_shift_registers_become_srls(synthesised):
    fifos = [cell.kind for cell in synthesised[2].cells if cell.owner.endswith("fifo")]
    assert "SRLC32E" in fifos
