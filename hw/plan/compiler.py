"""From a lowered graph to the folded, buffered design that suits a board."""

from dataclasses import asdict
from math import floor

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.graph import Graph
from sonoflow.hw.plan.blocks import find_blocks
from sonoflow.hw.plan.buffers import insert_buffers
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.capacity import check_weights_fit
from sonoflow.hw.plan.design import Design
from sonoflow.hw.plan.folding import Plan, Solver, less, period
from sonoflow.hw.plan.forks import insert_forks

COST_MARGIN = 0.08  # of the LUTs, flip-flops and BRAM, left for the cost model's error
RATE_MARGIN = 0.02  # of the cycles, for the cycle model's


def realise(forked: Graph, plan: Plan, family: Family, bus: Bus) -> Design:
    return Design(insert_buffers(forked, plan, bus), family, bus, period(plan))


class Compiler:
    def __init__(self, lowered: Graph, board: Board, clock_mhz: float, bus: Bus | None = None) -> None:
        self._lowered, self._board, self._hertz = insert_forks(lowered), board, clock_mhz * 1e6
        self._bus = bus or Bus()
        budget = board.budget
        self._budget = less(
            budget, **{name: COST_MARGIN * getattr(budget, name) for name in ("lut", "ff", "bram36")}
        )
        ops = [node.op for node in lowered.nodes if node.op.weight_count]
        check_weights_fit([(op.weight_count, op.weight_memory_bits // op.weight_count) for op in ops], board)
        self._solver = Solver(find_blocks(self._lowered), board.family, budget)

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
            design = realise(self._lowered, plan, self._board.family, self._bus)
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
            if slowest.main.cost(self._board.family).dsp * 2 > self._budget.dsp:
                return f"more than all {self._budget.dsp} DSPs for layer {slowest.nodes[-1].layer!r} alone"
            return f"more than one pixel a cycle in layer {slowest.nodes[-1].layer!r}"
        needed = realise(self._lowered, plan, self._board.family, self._bus).resources
        excess = needed.excess(self._board.budget)
        return " and ".join(excess or [*needed.excess(self._budget), "a margin for the cost model"])
