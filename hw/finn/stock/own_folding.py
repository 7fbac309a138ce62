"""What FINN's own SetFolding makes of a stock graph within a board's DSPs, for `sonoflow bench`."""

from bisect import bisect_left
from functools import cache

from finn.transformation.fpgadataflow.set_folding import SetFolding
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from sonoflow.hw.boards import Board
from sonoflow.hw.finn.stock.folding import cycles_of, dsps_of
from sonoflow.hw.finn.stock.plan import specialised

WEIGHT_STREAM_BITS = (36, 144, 8191)  # SetFolding's limit for each PE, from its default to its most
TARGETS = [round(1.01**power) for power in range(500, 2200)]


def folded_by_finn(stock: ModelWrapper, board: Board) -> tuple[int, int]:
    """Its cycles and DSPs. SetFolding takes a target, so this seeks the lowest that the DSPs allow."""
    model = specialised(stock, board)

    @cache
    def fold(target: int, weight_bits: int) -> tuple[int, int]:
        # Its second pass only tries a slower target, as this search does.
        folded = model.transform(SetFolding(target, weight_bits, two_pass_relaxation=False), cleanup=False)
        ops = [getCustomOp(node) for node in folded.graph.node]
        return max(map(cycles_of, ops)), sum(dsps_of(op, folded, board) for op in ops)

    def fastest(bits: int) -> tuple[int, int]:
        place = bisect_left(TARGETS, True, key=lambda target: fold(target, bits)[1] <= board.budget.dsp)
        return fold(TARGETS[min(place, len(TARGETS) - 1)], bits)

    return min(map(fastest, WEIGHT_STREAM_BITS))
