"""What the same network would make on the same DSPs, lowered as FINN lowers it. All of it is calculated."""

import logging
from bisect import bisect_left
from dataclasses import dataclass, replace
from math import ceil

from finn.transformation.fpgadataflow.set_folding import SetFolding
from finn.util.logging import log
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops import cost, graph
from sonoflow.hw.plan.blocks import describe, find_blocks
from sonoflow.hw.plan.folding import ApplyFolding, Solver

UNLIMITED = 10**9
WEIGHT_STREAM_BITS = (36, 144, 8191)  # SetFolding's limit for each PE, from its default to its most


@dataclass(frozen=True)
class Estimate:
    cycles: int
    dsps: int


def estimate(folded: ModelWrapper, family: Family) -> Estimate:
    """By FINN's own cycle estimates. Forks, joins and our other blocks run at their widest."""

    def cycles(node: NodeProto) -> int:
        op = getCustomOp(node)
        ours = node.domain == graph.OUR_DOMAIN
        return int(op.values_moved() // max(op.lane_choices()) if ours else op.get_exp_cycles())

    nodes = folded.graph.node
    dsps = sum(cost.dsps(describe(folded, node), family) for node in nodes if node.op_type == graph.MATRIX)
    return Estimate(max(map(cycles, nodes)), dsps)


def dsp_roof(lowered: ModelWrapper, board: Board) -> Estimate:
    """Every lane of every DSP doing a useful MAC in every cycle."""
    dsp_cycles = sum(
        graph.useful_macs(lowered, node) / cost.dsp_lanes(describe(lowered, node), board.family)
        for node in lowered.get_nodes_by_op_type(graph.MATRIX)
    )
    return Estimate(ceil(dsp_cycles / board.budget.dsp), board.budget.dsp)


def folded_by_finn(zero_inserted: ModelWrapper, board: Board) -> Estimate:
    """SetFolding takes a target, so this searches for the lowest whose design has few enough DSPs."""
    targets = [round(1.005**power) for power in range(1000, 5000)]

    def fastest(weight_bits: int) -> Estimate:
        def fold(target: int) -> Estimate:
            # Its second pass cannot walk past our forks, and only tries a slower target, as the search does.
            folding = SetFolding(target, mvau_wwidth_max=weight_bits, two_pass_relaxation=False)
            return estimate(zero_inserted.transform(folding, cleanup=False), board.family)

        return fold(targets[bisect_left(targets, True, key=lambda t: fold(t).dsps <= board.budget.dsp)])

    log.setLevel(logging.ERROR)  # it warns of every target that it misses
    return min(map(fastest, WEIGHT_STREAM_BITS), key=lambda found: found.cycles)


def folded_by_solver(zero_inserted: ModelWrapper, board: Board) -> Estimate:
    """Held to the DSP budget alone, which favours the baseline."""
    budget = replace(Resources(*[UNLIMITED] * 5), dsp=board.budget.dsp)
    plan = Solver(find_blocks(zero_inserted), board.family, budget).fastest(budget)
    if plan is None:
        raise SonoflowError(f"The baseline needs more than the {budget.dsp} DSPs of {board.name}.")
    return estimate(zero_inserted.transform(ApplyFolding(plan), cleanup=False), board.family)
