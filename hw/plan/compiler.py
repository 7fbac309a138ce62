"""From a lowered graph to the folded, buffered design that suits a board."""

from dataclasses import asdict, replace
from functools import cached_property
from math import floor

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.elementwise.strength import Strength
from sonoflow.hw.plan.buffers import remove_buffers
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.capacity import check_weights_fit
from sonoflow.hw.plan.design import Design, Prediction, realise
from sonoflow.hw.plan.folding import Solver
from sonoflow.hw.plan.folding_file import FoldingFile
from sonoflow.hw.plan.forks import insert_forks

COST_MARGIN = 0.08  # of the LUTs, flip-flops and BRAM, left for the cost model's error
RATE_MARGIN = 0.02  # of the cycles, for the cycle model's
# Of the budget, for a design that no rate was asked of: 60% of the part's logic and 75% of its BRAM.
ROOMY_SHARES = {"lut": 0.75, "ff": 0.75, "bram36": 5 / 6}
OVERDRAFT_FACTOR = 1.2  # a little more is set aside than was lacking, so that few tries are needed


def prepare(lowered: Graph) -> Graph:
    """The graph that is folded: with the strength knob where there can be one, and with forks."""
    if lowered.geometry.blends:
        image, result = lowered.tensors[INPUT], lowered.tensors[lowered.output]
        knob = Node(
            Strength(inputs=(image, result), output=image), (INPUT, lowered.output), ("mixed",), "strength"
        )
        lowered = lowered.with_nodes([*lowered.nodes, knob])
    return insert_forks(lowered)


class Compiler:
    def __init__(self, lowered: Graph, board: Board, clock_mhz: float, bus: Bus | None = None) -> None:
        self._board, self._bus = board, bus or Bus()
        self._hertz = clock_mhz * 1e6 * self._bus.active_share  # the cycles of a second that frames may take
        budget = board.budget
        margin = {name: COST_MARGIN * getattr(budget, name) for name in ("lut", "ff", "bram36")}
        self._budget = budget - Resources(**margin)
        ops = [node.op for node in lowered.nodes if node.op.weight_count]
        check_weights_fit([(op.weight_count, op.weight_memory_bits // op.weight_count) for op in ops], board)
        self._graph = prepare(lowered)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self._graph, self._board.family, self._board.budget, self._bus)

    def folded_as(self, folding: FoldingFile, fps: float | None = None) -> Design:
        design = realise(folding.applied_to(self._graph), self._board.family, self._bus)
        if excess := design.resources.excess(self._board.budget):
            raise SonoflowError(
                f"The folding in {folding.name} does not fit {self._room}: it needs {' and '.join(excess)}."
            )
        if fps and design.cycles > self._hertz / fps:
            slowest = max(remove_buffers(design.graph).nodes, key=lambda node: node.op.cycles)
            raise SonoflowError(
                f"The folding in {folding.name} makes {self._hertz / design.cycles:.1f} fps (calculated), "
                f"not {fps:g}. Its slowest node is {slowest.name}."
            )
        return design

    def fastest(self) -> Design:
        """The fastest that leaves the router room, if any does. It says what the whole budget would give."""
        utmost = self.utmost()
        shares = {name: share * getattr(self._board.budget, name) for name, share in ROOMY_SHARES.items()}
        roomy = replace(self._budget, **shares)
        design = (utmost.resources.excess(roomy) and self._fit(None, roomy, utmost.cycles)) or utmost
        return replace(design, utmost=Prediction(utmost.cycles, utmost.resources))

    def utmost(self) -> Design:
        """The fastest within the budget."""
        if design := self.fit(None):
            return design
        raise SonoflowError(
            f"The network does not fit {self._room} at any rate: at its smallest it needs "
            f"{self._shortfall(self._solver.periods[-1])}. Use fewer channels or bits, a narrower --frame, "
            "or a larger board."
        )

    def smallest(self, fps: float) -> Design:
        if design := self.fit(fps):
            return design
        cycles, fastest = self._hertz / fps, self.utmost()
        if fastest.cycles <= cycles:
            return fastest
        best = floor(10 * self._hertz / fastest.cycles) / 10
        blanking = 1 - self._bus.active_share
        basis = f", with {blanking:.1%} of the time lost to blanking: see --total-lines" if blanking else ""
        raise SonoflowError(
            f"{fps:g} fps is out of reach on {self._room}: it needs {self._shortfall(cycles)}. "
            f"The best rate that fits is {best:.1f} fps (calculated{basis}). Lower --fps, or use a smaller "
            "--frame, a faster --clock or a larger board."
        )

    def fit(self, fps: float | None) -> Design | None:
        """The smallest design that makes `fps`, or the fastest, or None if the budget holds none."""
        return self._fit(fps, self._budget)

    def _fit(self, fps: float | None, budget: Resources, at_least: float = 0) -> Design | None:
        """The long FIFOs are known only after folding, so what they overdraw is set aside for another try."""
        allowed, limits = budget - self._bus.cost, asdict(budget)
        while folded := self._fold(fps, allowed, at_least):
            at_least = folded.cycles
            design = realise(folded, self._board.family, self._bus)
            over = {
                name: used - limits[name]
                for name, used in asdict(design.resources).items()
                if used > limits[name]
            }
            if not over:
                return design
            planned = {
                name: min(used, getattr(allowed, name))
                for name, used in asdict(self._solver.cost(folded)).items()
            }
            allowed = replace(
                allowed, **{name: planned[name] - OVERDRAFT_FACTOR * over[name] for name in over}
            )
        return None

    def _fold(self, fps: float | None, allowed: Resources, at_least: float) -> Graph | None:
        if fps is None:
            return self._solver.fastest(allowed, at_least)
        return self._solver.smallest(self._hertz / fps * (1 - RATE_MARGIN), allowed)

    @property
    def _room(self) -> str:
        return (
            f"what is left of {self._board.name}" if any(self._board.reserve.amounts()) else self._board.name
        )

    def _shortfall(self, cycles: float) -> str:
        folded = self._solver.smallest(cycles, None)
        if folded is None:
            node, op = self._solver.slowest_node()
            if op.cycles <= cycles:
                return "more pixels in a cycle than the core's ports carry"
            if op.weight_count and op.cost(self._board.family).dsp * 2 > self._budget.dsp:
                return f"more than all {self._budget.dsp} DSPs for layer {node.layer!r} alone"
            return f"more pixels in a cycle than layer {node.layer!r} can give ({op.kind}, {op.detail})"
        needed = realise(folded, self._board.family, self._bus).resources
        excess = needed.excess(self._board.budget)
        return " and ".join(excess or [*needed.excess(self._budget), "a margin for the cost model"])
