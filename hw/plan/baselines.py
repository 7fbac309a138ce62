"""What the same network would make on the same DSPs, lowered as FINN lowers it. All of it is calculated."""

import logging
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

from finn.transformation.fpgadataflow.set_folding import SetFolding
from finn.util.logging import log
from qonnx.custom_op.registry import getCustomOp
from qonnx.util.basic import get_by_name

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board
from sonoflow.hw.finn.graph import to_finn
from sonoflow.hw.finn.window import with_finns_windows
from sonoflow.hw.ops.core.graph import Graph
from sonoflow.hw.ops.core.operator import IMPLEMENTATION, Operator
from sonoflow.hw.ops.matrix.matrix import Matrix

WEIGHT_STREAM_BITS = (36, 144, 8191)  # SetFolding's limit for each PE, from its default to its most
SET_BY_FINN = ("PE", "SIMD")


@dataclass(frozen=True)
class Estimate:
    cycles: int
    dsps: int


def dsp_roof(lowered: Graph, board: Board) -> Estimate:
    """FINN's matrix unit, with a useful MAC in every lane of every DSP in every cycle."""
    if not board.budget.dsp:
        raise SonoflowError(f"FINN's matrix unit needs DSPs, and the budget of {board.name} has none.")
    ops = [node.op for node in lowered.nodes if node.op.products_per_cycle(board.family)]
    dsp_cycles = sum(
        op.useful_macs * op.cost(board.family).dsp / op.products_per_cycle(board.family) for op in ops
    )
    return Estimate(ceil(dsp_cycles / board.budget.dsp), board.budget.dsp)


def folded_by_finn(zero_inserted: Graph, board: Board) -> Estimate:
    """By FINN's own estimates. SetFolding takes a target, so this seeks the lowest that the DSPs allow."""
    graph = with_finns_windows(zero_inserted)
    model, targets = to_finn(graph), [round(1.005**power) for power in range(1000, 5000)]
    for node, proto in zip(graph.nodes, model.graph.node, strict=True):
        proto.attribute.remove(get_by_name(proto.attribute, IMPLEMENTATION))  # so FINN answers for its own
        if not node.op.as_finn_node():
            proto.domain = "sonoflow"  # and passes over ours

    def fold(target: int, weight_bits: int) -> Estimate:
        # Its second pass cannot walk past our nodes, and only tries a slower target, as the search does.
        folding = SetFolding(target, mvau_wwidth_max=weight_bits, two_pass_relaxation=False)
        cycles, dsps = 0, 0
        for node, proto in zip(graph.nodes, model.transform(folding, cleanup=False).graph.node, strict=True):
            if node.op.as_finn_node():
                folded = getCustomOp(proto)
                chosen = [name for name in SET_BY_FINN if name in node.op.folding]
                op = node.op.with_folding({name: folded.get_nodeattr(name) for name in chosen})
                cycles = max(cycles, int(folded.get_exp_cycles()))
            else:  # ours run at their widest, for no DSP more than the target needs
                op = min(
                    node.op.foldings(), key=lambda op: (max(op.cycles, target), op.cost(board.family).dsp)
                )
                cycles = max(cycles, min(each.cycles for each in node.op.foldings()))
            dsps += op.cost(board.family).dsp
        return Estimate(cycles, dsps)

    def fastest(bits: int) -> Estimate:
        return fold(
            targets[bisect_left(targets, True, key=lambda t: fold(t, bits).dsps <= board.budget.dsp)], bits
        )

    log.setLevel(logging.ERROR)  # it warns of every target that it misses
    return min(map(fastest, WEIGHT_STREAM_BITS), key=lambda found: found.cycles)


def folded_at_best(zero_inserted: Graph, board: Board) -> Estimate:
    """The best folding of FINN's unit. Our line buffers, and a limit on the DSPs alone, both favour it."""

    def foldings(op: Operator) -> Iterable[Operator]:
        return op.finns_foldings() if isinstance(op, Matrix) else op.foldings()

    nodes = [
        {(op.cycles, op.cost(board.family).dsp) for op in foldings(node.op)} for node in zero_inserted.nodes
    ]
    least = max(min(options)[0] for options in nodes)
    for period in sorted({cycles for options in nodes for cycles, _ in options if cycles >= least}):
        dsps = sum(min(dsp for cycles, dsp in options if cycles <= period) for options in nodes)
        if dsps <= board.budget.dsp:
            return Estimate(period, dsps)
    raise SonoflowError(f"The baseline needs more than the {board.budget.dsp} DSPs of {board.name}.")
