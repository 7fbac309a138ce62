import re
from dataclasses import replace
from itertools import product

import pytest
from support.graphs import Graph, skip_network, upscaler

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import load_board
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops import cost, graph
from sonoflow.hw.plan import baselines
from sonoflow.hw.plan.blocks import find_blocks
from sonoflow.hw.plan.capacity import check_weights_fit
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.hw.plan.folding import Solver, period


def board_with(**resources):
    board = load_board("pynq-z2")
    return replace(board, resources=replace(board.resources, **resources))


@pytest.fixture(scope="module")
def lowered():
    return lower(skip_network(48, 64))


@pytest.mark.parametrize(
    ("weights", "inputs", "lanes"), [(8, 8, 2), (6, 6, 2), (5, 6, 3), (4, 7, 3), (4, 4, 4)]
)
def test_lanes_in_a_dsp48e1(weights, inputs, lanes):
    matrix = {"weightDataType": f"INT{weights}", "inputDataType": f"UINT{inputs}", "narrow_weights": True}
    assert cost.dsp_lanes(matrix, "zynq7") == lanes


@pytest.mark.parametrize("dsps", [3, 7, 16])
def test_the_solver_finds_the_rate_that_exhaustive_search_does(lowered, dsps):
    blocks, budget = find_blocks(lowered), board_with(dsp=dsps).budget
    options = [{(f.resources("zynq7").dsp, f.cycles) for f in block.foldings()} for block in blocks]
    fastest_for_each_count = [dict(sorted(pairs, reverse=True)).items() for pairs in options]
    plans = (plan for plan in product(*fastest_for_each_count) if sum(used for used, _ in plan) <= dsps)
    assert period(Solver(blocks, "zynq7", budget).fastest(budget)) == min(
        max(c for _, c in plan) for plan in plans
    )


def test_a_lower_rate_gives_a_smaller_design(lowered):
    compiler = Compiler(lowered, load_board("pynq-z2"), 100)
    slow, fast = compiler.smallest(2_000), compiler.smallest(20_000)
    assert fast.cycles <= 5_000 < slow.cycles <= 50_000
    assert slow.resources.dsp < fast.resources.dsp


def test_a_tight_lut_budget_is_kept_with_the_fifos_counted(lowered):
    unlimited = Compiler(lowered, load_board("pynq-z2"), 100).fastest()
    board = board_with(lut=unlimited.resources.lut)
    tight = Compiler(lowered, board, 100).fastest()
    assert not tight.resources.excess(board.budget) and tight.cycles >= unlimited.cycles


def test_an_unreachable_rate_names_the_resource_and_a_rate_that_fits(lowered):
    compiler = Compiler(lowered, board_with(dsp=8), 100)
    with pytest.raises(SonoflowError, match=r"\d+ DSPs where the budget is 8") as raised:
        compiler.smallest(12_000)
    best = float(re.search(r"The best rate that fits is ([\d.]+)", str(raised.value))[1])
    assert compiler.smallest(best).resources.dsp <= 8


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
    model = (
        Compiler(lower(g.model(g.conv(g.concat(skip, x), 1, 1))), load_board("pynq-z2"), 100)
        .smallest(200)
        .model
    )
    fifos = [graph.attributes(node) for node in model.get_nodes_by_op_type(graph.FIFO)]
    rows = max(fifo["depth"] * fifo["folded_shape"][-1] for fifo in fifos) / (256 * 2)
    assert 4 <= rows <= 9


def test_baselines_keep_to_the_dsp_budget_and_lie_below_the_roof():
    g = Graph(48, 64)
    deep = g.activation(g.conv(g.activation(g.conv(g.pixels, 6, stride=2)), 12, stride=2))
    qonnx, board = g.model(g.conv_transpose(g.activation(g.conv_transpose(deep, 6)), 1)), board_with(dsp=20)
    roof, ours = baselines.dsp_roof(lower(qonnx), board), Compiler(lower(qonnx), board, 100).fastest()
    by_finn = baselines.folded_by_finn(lower(qonnx, insert_zeros=True), board)
    by_solver = baselines.folded_by_solver(lower(qonnx, insert_zeros=True), board)
    assert max(by_finn.dsps, by_solver.dsps) <= 20
    assert roof.cycles < ours.cycles < by_solver.cycles <= by_finn.cycles


def test_a_baseline_is_no_faster_than_its_pixels_can_leave():
    lowered = lower(upscaler(16, 16), insert_zeros=True)
    assert baselines.folded_by_finn(lowered, load_board("ultra96-v2")).cycles == 64 * 64
