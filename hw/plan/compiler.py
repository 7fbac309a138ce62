"""From a lowered graph to the folded, buffered design that suits a board."""

from dataclasses import asdict, dataclass
from math import floor

from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops import cost, graph
from sonoflow.hw.plan.blocks import describe, find_blocks
from sonoflow.hw.plan.buffers import InsertBuffers
from sonoflow.hw.plan.capacity import check_weights_fit
from sonoflow.hw.plan.folding import ApplyFolding, Plan, Solver, less

COST_MARGIN = 0.08  # of the LUTs, flip-flops and BRAM, left for the cost model's error
RATE_MARGIN = 0.02  # of the cycles, for the cycle model's


@dataclass(frozen=True)
class Design:
    """A finished dataflow graph, and what is calculated from it."""

    model: ModelWrapper
    family: Family

    @property
    def cycles(self) -> int:
        return int(self.model.get_metadata_prop("predicted_cycles"))

    @property
    def useful_macs(self) -> int:
        return graph.total_useful_macs(self.model)

    @property
    def resources(self) -> Resources:
        return sum(map(self.node_cost, self.model.graph.node), cost.SHELL)

    def node_cost(self, node: NodeProto) -> Resources:
        return cost.node_cost(node.op_type, describe(self.model, node), self.family)

    def dsp_utilization(self, cycles: int) -> float:
        """The useful MACs over what the DSPs could do in `cycles`, each with all its lanes."""
        matrices = [describe(self.model, node) for node in self.model.get_nodes_by_op_type(graph.MATRIX)]
        lanes = sum(
            cost.dsps(matrix, self.family) * cost.dsp_lanes(matrix, self.family) for matrix in matrices
        )
        return self.useful_macs / (cycles * lanes) if lanes else 0.0


def realise(lowered: ModelWrapper, plan: Plan, family: Family) -> Design:
    folded = lowered.transform(ApplyFolding(plan), cleanup=False)
    return Design(folded.transform(InsertBuffers(), cleanup=False), family)


class Compiler:
    def __init__(self, lowered: ModelWrapper, board: Board, clock_mhz: float) -> None:
        self._lowered, self._board, self._hertz = lowered, board, clock_mhz * 1e6
        budget = board.budget
        self._budget = less(
            budget, **{name: COST_MARGIN * getattr(budget, name) for name in ("lut", "ff", "bram36")}
        )
        matrices = map(graph.attributes, lowered.get_nodes_by_op_type(graph.MATRIX))
        check_weights_fit([(m["MW"] * m["MH"], graph.bits(m["weightDataType"])) for m in matrices], board)
        self._solver = Solver(find_blocks(lowered), board.family, budget)

    def fastest(self) -> Design:
        if design := self._fit(None):
            return design
        raise SonoflowError(
            f"The network does not fit {self._board.name} at any rate: at its smallest it needs "
            f"{self._shortfall(self._solver.periods[-1])}. Use fewer channels or bits, a narrower --frame, "
            "or a larger board."
        )

    def smallest(self, fps: float) -> Design:
        cycles = self._hertz / fps
        if design := self._fit(cycles * (1 - RATE_MARGIN)):
            return design
        fastest = self.fastest()
        if fastest.cycles <= cycles:
            return fastest
        best = floor(10 * self._hertz / fastest.cycles) / 10
        raise SonoflowError(
            f"{fps:g} fps is out of reach on {self._board.name}: it needs {self._shortfall(cycles)}. "
            f"The best rate that fits is {best:.1f} fps (calculated). Lower --fps, or use a smaller "
            "--frame, a faster --clock or a larger board."
        )

    def _fit(self, cycles: float | None) -> Design | None:
        """The FIFOs are known only after folding, so what they overdraw is set aside for another try."""
        budget = self._budget
        while (
            plan := self._solver.fastest(budget) if cycles is None else self._solver.smallest(cycles, budget)
        ):
            design = realise(self._lowered, plan, self._board.family)
            needed = asdict(design.resources)
            over = {
                name: needed[name] - limit
                for name, limit in asdict(self._budget).items()
                if needed[name] > limit
            }
            if not over:
                return design
            planned = asdict(sum((block.resources(self._board.family) for block in plan), Resources()))
            budget = less(
                budget, **{name: getattr(budget, name) - planned[name] + 1.2 * over[name] for name in over}
            )
        return None

    def _shortfall(self, cycles: float) -> str:
        plan = self._solver.smallest(cycles, None)
        if plan is None:
            slowest = self._solver.slowest_block()
            if (
                slowest.op_type == graph.MATRIX
                and cost.dsps(slowest.main, self._board.family) * 2 > self._budget.dsp
            ):
                return (
                    f"more than all {self._budget.dsp} DSPs for layer {slowest.nodes[-1].doc_string!r} alone"
                )
            return f"more than one pixel a cycle in layer {slowest.nodes[-1].doc_string!r}"
        needed = realise(self._lowered, plan, self._board.family).resources
        excess = needed.excess(self._board.budget)
        return " and ".join(excess or [*needed.excess(self._budget), "a margin for the cost model"])
