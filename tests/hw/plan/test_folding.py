import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from support.graphs import Graph, gated_network, skip_network
from support.matrices import systolic

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import load_board
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.matrix.matrix import Matrix
from sonoflow.hw.ops.stream.fifo import Fifo
from sonoflow.hw.ops.window.window import WideWindow, Window
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.capacity import check_weights_fit
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.hw.plan.folding import Solver, area_prices
from sonoflow.hw.plan.preparation import prepare
from sonoflow.hw.plan.schedule import make_schedule
from sonoflow.hw.plan.units import solved


def board_with(**resources):
    board = load_board("pynq-z2")
    slices = resources.get("lut", board.resources.lut) // 4
    return replace(board, resources=replace(board.resources, **resources, slices=slices))


@pytest.fixture(scope="module")
def lowered():
    return lower(skip_network(48, 64))


@pytest.mark.parametrize(
    ("weights", "inputs", "lanes"), [(8, 8, 2), (6, 6, 2), (5, 6, 3), (4, 7, 3), (4, 4, 4)]
)
def test_lanes_in_a_dsp48e1(weights, inputs, lanes):
    pixel = Tensor(1, 1, 1, inputs)
    matrix = Matrix(inputs=(pixel,), output=pixel, weights=np.ones((1, 1)), weight_bits=weights, narrow=True)
    assert matrix.weights_in_a_dsp("zynq7") == lanes


@pytest.mark.parametrize(("weights", "inputs", "products"), [(8, 8, 2), (5, 6, 4), (4, 7, 4), (4, 4, 4)])
def test_a_cascade_makes_up_to_four_products_in_a_dsp(weights, inputs, products):
    op = systolic(12, 12, bits=inputs, signed=False, weight_bits=weights)
    in_dsps = [each for each in op.foldings() if each.in_dsps == each.group]
    assert max(each.pe * each.simd * each.pixels / each.cost("zynq7").dsp for each in in_dsps) == products
    assert not any(flaw for each in op.foldings() for flaw in each.flaws())


@pytest.mark.parametrize(("luts", "dsps"), [(900, 0), (1500, 0), (1500, 3)])
def test_the_solver_finds_the_rate_that_exhaustive_search_does(luts, dsps):
    g, board = Graph(8, 8), board_with(lut=luts * 5 // 4, dsp=dsps)
    graph = prepare(lower(g.model(g.depth_to_space(g.conv(g.pixels, 4, 1)))))
    solver, budget = Solver(graph, board, Bus()), board.budget
    plans = (graph.with_ops(ops) for ops in product(*(node.op.foldings() for node in graph.nodes)))
    quickest_first = sorted(plans, key=lambda plan: plan.cycles)
    fitting = (plan for plan in quickest_first if not solver.cost(plan).excess(budget))
    assert solver.fastest(budget).cycles == next(fitting).cycles


def test_the_solver_finds_the_area_that_exhaustive_search_does():
    g, board = Graph(8, 8), load_board("pynq-z2")
    graph = prepare(lower(g.model(g.depth_to_space(g.conv(g.pixels, 4, 1)))))
    solver, budget = Solver(graph, board, Bus()), board.budget

    def area(folded):
        return solver.cost(folded).amounts() @ area_prices(budget)[:-1]

    schedule = make_schedule(graph, Bus(), graph.cycles)
    options = [
        [
            op.with_room(max(map(schedule.waiting.get, node.inputs)), schedule.queues[node.name])
            for op in node.op.foldings()
            if op.cycles <= 256
        ]
        for node in graph.nodes
    ]
    plans = (graph.with_ops(ops) for ops in product(*options))
    assert area(solver.smallest(256, budget)) == pytest.approx(min(map(area, plans)), rel=0.01)


def test_the_solver_takes_whole_windows_only_where_the_rate_needs_them():
    compiler = Compiler(lower(gated_network(48, 64)), load_board("kv260"), 100)

    def windows(design):
        return {type(node.op) for node in design.graph.nodes if isinstance(node.op, Window)}

    slow, fast = compiler.smallest(1e8 / 40_000), compiler.smallest(1e8 / (0.7 * 48 * 64))
    assert windows(slow) == {Window} and WideWindow in windows(fast)
    assert fast.cycles < 48 * 64


def test_the_gate_and_the_strength_share_one_delay_of_the_image():
    design = Compiler(lower(gated_network(48, 256)), load_board("pynq-z2"), 100).smallest(1000)
    delays = [
        n.op for n in design.graph.nodes if isinstance(n.op, Fifo) and n.op.output == Tensor(48, 256, 1)
    ]
    assert sum(fifo.depth * fifo.lanes > 3 * 256 for fifo in delays) == 1


def test_no_ready_runs_through_two_nodes(lowered):
    for wire in Compiler(lowered, load_board("pynq-z2"), 100).smallest(20_000).graph.wires:
        assert not (wire.source and wire.sink and wire.source.op.passes_ready and wire.sink.op.passes_ready)


def test_a_lower_rate_gives_a_smaller_design(lowered):
    compiler = Compiler(lowered, load_board("pynq-z2"), 100)
    slow, fast = compiler.smallest(2_000), compiler.smallest(20_000)
    assert fast.cycles <= 5_000 < slow.cycles <= 50_000
    assert slow.resources.dsp < fast.resources.dsp


def test_luts_multiply_only_once_the_dsps_have_run_out(lowered):
    def in_luts(design):
        return design.useful_macs - sum(node.op.macs_in_dsps for node in design.graph.nodes)

    plenty, few, none = (
        Compiler(lowered, board_with(dsp=dsps), 100).smallest(20_000) for dsps in (220, 8, 0)
    )
    assert in_luts(plenty) < 0.1 * plenty.useful_macs < in_luts(few) < in_luts(none) == none.useful_macs
    assert (none.resources.dsp, none.dsp_utilization(none.cycles)) == (0, 0) and few.resources.dsp <= 8


def test_the_default_leaves_room_and_says_what_the_whole_budget_gives(lowered):
    board = board_with(lut=8000, dsp=8)
    compiler = Compiler(lowered, board, 100)
    roomy = solved(compiler, "any", None)
    assert roomy.resources.slices <= 0.7 * 2000 < roomy.utmost.resources.slices <= 0.9 * 2000
    assert compiler.smallest(0.999e8 / roomy.utmost.cycles).cycles <= roomy.utmost.cycles < roomy.cycles


def test_a_network_that_cannot_leave_room_is_still_built(lowered):
    least = Compiler(lowered, board_with(bram36=10**5), 100).smallest(1).resources.slices
    board = board_with(lut=round(4 * least / 0.8))
    slices = Compiler(lowered, board, 100).fastest().resources.slices
    assert 0.7 * board.resources.slices < slices <= board.budget.slices


def test_an_unreachable_rate_names_the_resource_and_a_rate_that_fits(lowered):
    board = board_with(lut=3000, dsp=8)
    compiler = Compiler(lowered, board, 100)
    with pytest.raises(SonoflowError, match=r"\d+ DSPs where the budget is 8") as raised:
        compiler.smallest(30_000)
    best = float(re.search(r"The best rate that fits is ([\d.]+)", str(raised.value))[1])
    assert not compiler.smallest(best).resources.excess(board.budget)


def test_a_network_that_fits_at_no_rate(lowered):
    with pytest.raises(
        SonoflowError, match=r"at any rate: at its smallest it needs [\d,]+ LUTs where the budget is 800"
    ):
        Compiler(lowered, board_with(lut=1000), 100).fastest()


def test_weights_beyond_all_memory_are_refused_with_the_numbers():
    with pytest.raises(
        SonoflowError, match=r"4,000,000 weights, in 100 convolutions, take 20\.0 Mbit .* 7\.4 Mbit"
    ):
        check_weights_fit([(40_000, 5)] * 100, load_board("pynq-z2"))


def test_the_skip_fifo_holds_about_the_rows_that_the_other_branch_needs():
    g = Graph(64, 256)
    x = skip = g.activation(g.conv(g.pixels, 2, 1), scale=0.05)
    for _ in range(4):
        x = g.activation(g.conv(x, 2), scale=0.05)
    design = Compiler(lower(g.model(g.conv(g.concat(skip, x), 1, 1))), load_board("pynq-z2"), 100).smallest(
        200
    )
    fifos = [
        node.op for node in design.graph.nodes if isinstance(node.op, Fifo) and node.op.output.channels == 2
    ]
    rows = max(fifo.depth * fifo.lanes for fifo in fifos) / (256 * 2)
    assert 4 <= rows <= 5
