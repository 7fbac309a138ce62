import pytest
from support.cores import design_for
from support.graphs import Graph

from sonoflow.hw.backends.yosys.cells import count_resources, read_netlist
from sonoflow.hw.backends.yosys.mapping import map_to_primitives
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.shell import DMA
from sonoflow.hw.emit.stitch import write_rtl


def test_the_cost_model_agrees_with_yosys_on_tables(tmp_path):
    g = Graph(8, 16)
    curved = g.node("Gelu", [g.batch_norm(g.conv(g.pixels, 6, 1))])
    design = design_for(g.model(g.conv(g.quant(curved, 7), 1, 1)), 1000)
    write_rtl(design, DMA, tmp_path / "rtl")
    nodes = [node.name for node in design.graph.nodes]
    counted = count_resources(
        read_netlist(map_to_primitives(tmp_path / "rtl", nodes, design.family, tmp_path))
    )
    (table,) = (node for node in design.graph.nodes if node.op.kind == "table")
    assert table.op.style == "distributed"
    assert table.op.cost(design.family).lut == pytest.approx(counted[table.name].lut, rel=0.2)
    assert design.resources.lut == pytest.approx(sum(counted.values(), Resources()).lut, rel=0.15)
