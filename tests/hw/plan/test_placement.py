"""Every design can be placed, and has the matrix units that were asked for."""

import random
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from support.graphs import skip_network
from support.shapes import lowered_unet

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import load_board
from sonoflow.hw.boards.cascades import DspColumns
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.shell import DMA, Shell
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.hw.plan.folding_file import FoldingFile
from sonoflow.hw.plan.units import from_file, roomier, solved

# The DSPs in each column of the real parts. Those of the 7-series are from Project X-Ray's database.
COLUMNS = {
    "pynq-z2": [20, 20, 60, 60, 60],
    "xc7a35t": [60, 60],
    "xc7s50": [60, 60],
    "xc7a100t": [80] * 3,
    "xc7k160t": [100] * 6,
    "ultra96-v2": [72] * 5,
    "kv260": [96] * 13,
}
Z2, WIDE = load_board("pynq-z2"), (18, 30, 60)
RELEASED_FOLDING = Path(__file__).parents[2] / "released/format-3/folding.json"


def fit_in(columns, cascades):
    """The longest first, each into the column with the most room."""
    room = list(columns)
    for length in sorted(cascades, reverse=True):
        room[room.index(max(room))] -= length
    return min(room) >= 0


@cache
def compiler_for(widths, board=Z2, frame=(640, 480), shell=DMA):
    lowered = lowered_unet(widths, *frame, loadable=shell.loadable)
    return Compiler(lowered, board, 100, shell.bus(lowered.geometry))


@pytest.mark.parametrize("name", COLUMNS)
def test_planned_cascades_fit_the_real_columns(name):
    rng, board, cascaded = random.Random(name), load_board(name), 0
    for reserve in (0, rng.uniform(0.1, 0.6)):
        reserved = round(reserve * board.resources.dsp)
        left = board.reserving(Resources(lut=round(reserve / 2 * board.resources.lut), dsp=reserved))
        compiler = compiler_for((12, 24, 36), left, (64, 48))
        for products_a_dsp in (rng.uniform(2, 3), rng.uniform(3, 4.5)):
            fps = 1e8 * products_a_dsp * left.left.dsp / (1309 * 64 * 48)
            if design := compiler.fit(fps):
                assert fit_in(COLUMNS[name], [*design.cascades, *[1] * reserved])
                assert sum(design.cascades) <= 0.9 * left.left.dsp
                assert design.resources.slices + 1100 <= 0.9 * left.left.slices
                cascaded = max(cascaded, sum(design.cascades) / left.left.dsp)
    assert cascaded > 0.5


@pytest.mark.parametrize("name", COLUMNS)
def test_whatever_the_placer_accepts_fits_the_real_columns(name):
    rng, columns = random.Random(0), load_board(name).dsp_columns
    for _ in range(50):
        lengths, cascades = rng.sample(range(2, 11), rng.randint(1, 4)), []
        while not columns.flaw(more := [*cascades, rng.choice(lengths)]):
            cascades = more
        assert fit_in(COLUMNS[name], cascades) and sum(cascades) >= 0.6 * columns.dsps


def test_cascades_that_are_few_enough_may_still_not_pack():
    assert "sure to hold only 154" in DspColumns(220, "zynq7").flaw([7] * 28)


def test_the_folding_of_the_released_default_is_refused_with_the_cause():
    cause = (
        r"cannot be placed on pynq-z2: it has 217 DSPs in cascades \(6 of 9, 9 of 8, 13 of 7\).* at most 198"
    )
    with pytest.raises(SonoflowError, match=cause):
        compiler_for(WIDE).folded_as(FoldingFile.read(RELEASED_FOLDING))


def test_a_lower_rate_never_gives_a_clearly_larger_design():
    sizes = [compiler_for(WIDE).smallest(fps).resources for fps in (110, 130, 145, 150, 160)]
    for place, slower in enumerate(sizes):
        for faster in sizes[place + 1 :]:
            assert slower.lut <= 1.05 * faster.lut and slower.slices <= 1.05 * faster.slices


def long_lines(board):
    shell = Shell("video", loadable=True, frame=(2048, 256))
    return compiler_for((8, 12, 18), board, (2048, 256), shell).smallest(30).resources


def test_a_few_block_rams_less_cost_a_modest_number_of_luts():
    board = load_board("xc7a100t")
    free = long_lines(board)
    left = round((free.bram36 - 6) / 0.9)
    short = long_lines(board.reserving(Resources(bram36=135 - left)))
    assert free.bram36 - 10 < short.bram36 < free.bram36 - 5 and short.lut < 1.6 * free.lut


def test_a_refusal_names_the_true_least_of_what_is_lacking():
    def with_block_rams(count):
        board = load_board("xc7a35t")
        return replace(board, resources=replace(board.resources, bram36=count))

    def needed(count, cause):
        with pytest.raises(SonoflowError, match=cause) as refusal:
            long_lines(with_block_rams(count))
        return float(re.search(r"needs ([\d.]+) BRAM36", str(refusal.value))[1])

    at_any_rate = needed(20, "at any rate.*BRAM36 where the budget is 18")
    assert needed((at_any_rate - 1) / 0.9, "at any rate") == at_any_rate
    least = needed((at_any_rate + 0.5) / 0.9, "30 fps is out of reach.*best rate that fits")
    assert long_lines(with_block_rams((least + 1) / 0.9)).bram36 <= least + 1
    with pytest.raises(SonoflowError):
        long_lines(with_block_rams((least - 2) / 0.9))


@pytest.fixture(scope="module")
def few_dsps():
    return Compiler(lower(skip_network(48, 64)), Z2.reserving(Resources(lut=45_000, dsp=200)), 100)


def test_finns_units_come_first_and_ours_take_over_where_the_rate_needs_them(few_dsps):
    default = solved(few_dsps, "auto", None)
    assert not default.systolic_nodes and default.cycles == solved(few_dsps, "finn", None).cycles
    assert default.units.with_any.cycles == solved(few_dsps, "any", None).cycles < default.cycles

    within, beyond = 1e8 / default.cycles / 2, 0.99e8 / default.utmost.cycles
    assert not solved(few_dsps, "auto", within).systolic_nodes
    faster = solved(few_dsps, "auto", beyond)
    assert faster.systolic_nodes and "FINN's units alone do not make" in faster.units.reason
    with pytest.raises(SonoflowError, match=r"With --units finn: .* out of reach.* Without --units, it fits"):
        solved(few_dsps, "finn", beyond)


def test_with_no_dsp_only_our_units_will_do():
    compiler = Compiler(lower(skip_network(48, 64)), Z2.reserving(Resources(dsp=220)), 100)
    assert solved(compiler, "auto", 100).systolic_nodes
    with pytest.raises(SonoflowError, match="more than all 0 DSPs"):
        solved(compiler, "finn", 100)


def test_a_folding_file_is_built_as_it_says_unless_units_forbids_it(few_dsps):
    folding = FoldingFile("mine.json", {}, {"implementation": ("systolic", "all")})
    assert from_file(few_dsps, "auto", None, folding).systolic_nodes
    with pytest.raises(SonoflowError, match="--units finn rules out"):
        from_file(few_dsps, "finn", None, folding)


@pytest.mark.parametrize("units", ["finn", "any"])
def test_the_advice_for_a_full_part_gives_a_smaller_design(few_dsps, units):
    full = few_dsps.utmost(finns_only=units == "finn")
    advised = re.search(r"(?:--units (\w+) )?--fps ([\d.]+)", roomier(full, lambda cycles: 1e8 / cycles))
    assert solved(few_dsps, advised[1] or "auto", float(advised[2])).resources.slices < full.resources.slices
