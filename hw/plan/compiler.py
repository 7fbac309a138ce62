"""From a lowered graph to the folded, buffered design that suits a board."""

from dataclasses import asdict, fields, replace
from functools import cached_property
from math import ceil, floor, inf

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.graph import Graph
from sonoflow.hw.plan.buffers import remove_buffers
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.capacity import check_weights_fit
from sonoflow.hw.plan.design import Design, realise
from sonoflow.hw.plan.folding import Solver
from sonoflow.hw.plan.folding_file import FoldingFile
from sonoflow.hw.plan.preparation import prepare

# Of the budget, left for the cost model's error. Slices run out first, and they are predicted best.
COST_MARGINS = {"lut": 0.08, "ff": 0.08, "slices": 0.02}
RATE_MARGIN = 0.005  # of the cycles, for the cycle model's error
# Of the part, after any reserve, for a design that no rate was asked of.
ROOMY_SHARES = {"slices": 0.7, "bram36": 0.75}
UNLIMITED = Resources(*[inf] * len(fields(Resources)))  # type: ignore[arg-type]
SHORT_WAITS = 0.01  # of the slices, set aside at first for the FIFOs that the solver does not foresee
OVERDRAFT_FACTOR = 1.2  # a little more is set aside than was lacking, so that few tries are needed


class Compiler:
    """With `finns_only`, its methods put every convolution in FINN's matrix unit."""

    def __init__(self, lowered: Graph, board: Board, clock_mhz: float, bus: Bus | None = None) -> None:
        self._board, self._room, self._bus = board, board.room, bus or Bus()
        self._hertz = clock_mhz * 1e6 * self._bus.active_share  # the cycles of a second that frames may take
        self._block_design = Resources(slices=self._bus.block_design_slices)
        self._budget = board.budget - self._block_design
        ops = [node.op for node in lowered.nodes if node.op.weight_count]
        check_weights_fit([(op.weight_count, op.weight_memory_bits // op.weight_count) for op in ops], board)
        self._graph = prepare(lowered, self._bus)
        self._utmost: dict[bool, Design | None] = {}

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self._graph, self._board, self._bus)

    def folded_as(self, folding: FoldingFile, fps: float | None = None) -> Design:
        design = realise(folding.applied_to(self._graph), self._board.family, self._bus)
        if excess := design.resources.excess(self._budget):
            raise SonoflowError(
                f"The folding in {folding.name} does not fit {self._room}: it needs {' and '.join(excess)}."
            )
        if flaw := self._board.dsp_columns.flaw(design.cascades):
            raise SonoflowError(
                f"The folding in {folding.name} cannot be placed on {self._room}: {flaw}. Lower `in_dsps` or "
                "`steps` in a systolic node, or build without --folding."
            )
        if fps and design.cycles > self._hertz / fps:
            slowest = max(remove_buffers(design.graph).nodes, key=lambda node: node.op.cycles)
            raise SonoflowError(
                f"The folding in {folding.name} makes {self._hertz / design.cycles:.1f} fps (calculated), "
                f"not {fps:g}. Its slowest node is {slowest.name}."
            )
        return design

    def fastest(self, *, finns_only: bool = False) -> Design:
        """The fastest that leaves the router room, if any does."""
        utmost = self.utmost(finns_only=finns_only)
        shares = {name: share * getattr(self._board.left, name) for name, share in ROOMY_SHARES.items()}
        roomy = less_margins(replace(self._board.budget, **shares) - self._block_design)
        if not utmost.resources.excess(roomy):
            return utmost
        return self._fit(None, roomy, finns_only, utmost.cycles) or utmost

    def utmost(self, *, finns_only: bool = False) -> Design:
        """The fastest within the budget."""
        if finns_only not in self._utmost:
            self._utmost[finns_only] = self.fit(None, finns_only=finns_only)
        if design := self._utmost[finns_only]:
            return design
        raise SonoflowError(
            f"The network does not fit {self._room} at any rate: at its smallest it needs "
            f"{self._shortfall(self._solver.periods[-1], finns_only)}. Use fewer channels or bits, a "
            "narrower --frame, or a larger board."
        )

    def smallest(self, fps: float, *, finns_only: bool = False) -> Design:
        if design := self.fit(fps, finns_only=finns_only):
            return design
        cycles, fastest = self._hertz / fps, self.utmost(finns_only=finns_only)
        if fastest.cycles <= cycles:
            return fastest
        best = floor(10 * self._hertz / fastest.cycles) / 10
        blanking = 1 - self._bus.active_share
        basis = f", with {blanking:.1%} of the time lost to blanking: see --total-lines" if blanking else ""
        raise SonoflowError(
            f"{fps:g} fps is out of reach on {self._room}: it needs {self._shortfall(cycles, finns_only)}. "
            f"The best rate that fits is {best:.1f} fps (calculated{basis}). Lower --fps, or use a smaller "
            "--frame, a faster --clock or a larger board."
        )

    def fit(self, fps: float | None, *, finns_only: bool = False) -> Design | None:
        """The smallest design that makes `fps`, or the fastest, or None if the budget holds none."""
        return self._fit(fps, less_margins(self._budget), finns_only)

    def _fit(
        self, fps: float | None, budget: Resources, finns_only: bool, at_least: float = 0
    ) -> Design | None:
        """The FIFOs' lengths are known only after folding. Any overdraft is set aside for another try."""
        allowed, limits = budget - self._bus.cost, asdict(budget)
        if fps is None:  # each try is then a whole search
            allowed -= Resources(slices=round(SHORT_WAITS * budget.slices))
        while folded := self._fold(fps, allowed, finns_only, at_least):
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

    def _fold(self, fps: float | None, allowed: Resources, finns_only: bool, at_least: float) -> Graph | None:
        if fps is None:
            return self._solver.fastest(allowed, at_least, finns_only=finns_only)
        return self._solver.smallest(self._hertz / fps * (1 - RATE_MARGIN), allowed, finns_only=finns_only)

    def _shortfall(self, cycles: float, finns_only: bool) -> str:
        """What a frame in `cycles` lacks. If more of one resource would do, it is the least of that one."""
        folded = self._solver.smallest(cycles, UNLIMITED, finns_only=finns_only)
        if folded is None:
            node, op = self._solver.slowest_node(finns_only=finns_only)
            if op and op.cycles <= cycles:
                return "more pixels in a cycle than the core's ports carry"
            if op is None or (op.weight_count and op.cost(self._board.family).dsp * 2 > self._budget.dsp):
                return f"more than all {self._budget.dsp} DSPs for layer {node.layer!r} alone"
            return f"more pixels in a cycle than layer {node.layer!r} can give ({op.kind}, {op.detail})"
        usable = less_margins(self._budget)
        allowed, planned = usable - self._bus.cost, self._solver.cost(folded)
        for name in (name for name, used in asdict(planned).items() if used > getattr(allowed, name)):
            but_for_it = replace(allowed, **{name: getattr(UNLIMITED, name)})
            if least := self._solver.smallest(cycles, but_for_it, finns_only=finns_only, sparing=name):
                folded = least
                break
        design = realise(folded, self._board.family, self._bus)
        if excess := design.resources.excess(self._budget):
            return " and ".join(excess)
        if excess := design.resources.excess(usable):
            return f"{' and '.join(excess)} after a margin for the cost model"
        return "more DSPs in cascades than the part's columns hold"


def less_margins(budget: Resources) -> Resources:
    margins = {name: ceil(share * getattr(budget, name)) for name, share in COST_MARGINS.items()}
    return budget - Resources(**margins)
