"""Chooses every node's folding together, as a mixed-integer program.

A binary variable picks each folding. For each stream, a variable for each pair of ends pays for the
converters and the FIFO between them, so that neighbours tend to agree on their lanes. The long waits, of
a line buffer or a skip, hardly depend on the folding, so one schedule of the unfolded graph prices them all.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from itertools import chain, compress, product
from math import inf

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import dok_array

from sonoflow.hw.boards import Board
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.cascades import DspColumns
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.core.memories import LUTS_PER_BRAM36
from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.matrix.systolic import Systolic
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.links import Inlet, Outlet, link
from sonoflow.hw.plan.schedule import make_schedule

Amounts = NDArray[np.float64]  # Resources.amounts(), and then the demand on the DSP columns

SCARCE = [2, 4, 5, 6]  # BRAM, DSPs, slices and the columns. LUTs and flip-flops go with the slices
SMALLEST_KEPT = 20  # of a node's foldings, besides those that are the best in some resource
LUTS_FOR_A_DSP = 40  # at most. A free DSP is then always used before LUTs take its products
LONG_WAIT_PIXELS = 32  # a shorter one depends on the folding, and needs no more than the shortest FIFO
AREA_TOLERANCE = 0.005  # the solver stops this close to the least area
MOST_BRANCHES = 50  # or after these, which unlike a limit on its time gives the same design on any machine


def undominated(points: Amounts) -> list[int]:
    """The rows that no other row matches or beats in every column."""
    kept: list[int] = []
    for index in np.lexsort(points.T[::-1]):
        if not (points[kept] <= points[index]).all(axis=1).any():
            kept.append(int(index))
    return kept


def area_prices(budget: Resources) -> Amounts:
    """Area is the sum of the shares of each budget. A scarce block is spared only if it must be."""
    dsps, brams = budget.lut // LUTS_FOR_A_DSP, budget.lut / LUTS_PER_BRAM36
    plentiful = replace(budget, dsp=max(budget.dsp, dsps), bram36=max(budget.bram36, brams))
    return np.append(1 / np.maximum(plentiful.amounts(), 1), 0)


@cache
def link_cost(tensor: Tensor, outlet: Outlet, inlet: Inlet, waiting: int, family: Family) -> Resources:
    return sum((op.cost(family) for op in link(tensor, outlet, inlet, waiting)), Resources())


class Choices:
    """The foldings of one node."""

    def __init__(self, foldings: Iterable[Operator], columns: DspColumns) -> None:
        priced = [(folding, folding.cost(columns.family)) for folding in foldings]
        priced = [(folding, cost) for folding, cost in priced if cost.dsp <= columns.dsps]
        self.foldings = [folding for folding, _ in priced]
        self.cycles = np.array([folding.cycles for folding in self.foldings])
        self.is_systolic = np.array([isinstance(folding, Systolic) for folding in self.foldings])
        self.costs = np.array(
            [(*cost.amounts(), columns.demand(op.cascades(columns.family))) for op, cost in priced], float
        )

    def worth_trying(self, cycles: float, prices: Amounts, *, finns_only: bool) -> list[int]:
        rows = np.flatnonzero((self.cycles <= cycles) & ~(self.is_systolic & finns_only))
        smallest = np.argsort(self.costs[rows] @ prices, kind="stable")[:SMALLEST_KEPT]
        return list(rows[sorted({*smallest, *undominated(self.costs[rows][:, SCARCE])})])


class Program:
    """Variables from 0 to 1, each with its amounts, and equations between their sums."""

    def __init__(self) -> None:
        self._costs: list[Sequence[float] | Amounts] = []
        self._whole: list[bool] = []
        self._equations: list[tuple[Sequence[int], Sequence[int]]] = []
        self.one = self.variable((*Resources().amounts(), 0))

    def variable(self, cost: Sequence[float] | Amounts, *, whole: bool = False) -> int:
        self._costs.append(cost)
        self._whole.append(whole)
        return len(self._costs) - 1

    def equate(self, left: Sequence[int], right: Sequence[int]) -> None:
        self._equations.append((left, right))

    def solve(self, prices: Amounts, limits: Amounts, tolerance: float) -> Amounts | None:
        costs, sums = np.array(self._costs, float), dok_array((len(self._equations), len(self._costs)))
        for row, (left, right) in enumerate(self._equations):
            sums[row, left], sums[row, right] = 1, -1
        constraints = [LinearConstraint(sums, 0, 0), LinearConstraint(costs.T, ub=limits)]
        bounds = Bounds(np.arange(len(costs)) == self.one, 1)
        options = {"mip_rel_gap": tolerance, "node_limit": MOST_BRANCHES}
        result = milp(
            costs @ prices, constraints=constraints, integrality=self._whole, bounds=bounds, options=options
        )
        return result.x


class Solver:
    """With `finns_only`, its methods leave out the systolic unit."""

    def __init__(self, graph: Graph, board: Board, bus: Bus) -> None:
        self._graph, self._family, self._bus, self._columns = graph, board.family, bus, board.dsp_columns
        schedule = make_schedule(graph, bus, graph.cycles)
        self._choices: dict[Node, Choices] = {}
        self._waiting = dict.fromkeys(graph.tensors, 0)  # in each stream's FIFO
        for node in graph.nodes:
            waits = {stream: schedule.waiting[stream] for stream in node.inputs}
            sized = (
                op.with_room(max(waits.values()), schedule.queues[node.name]) for op in node.op.foldings()
            )
            self._choices[node] = Choices(sized, self._columns)
            if not node.op.holds_input:
                self._waiting |= {stream: wait for stream, wait in waits.items() if wait > LONG_WAIT_PIXELS}
        self._prices = area_prices(board.budget)
        least = max(bus.cycles(graph), *(choices.cycles.min() for choices in self._choices.values()))
        every = np.unique(np.concatenate([[least], *(choices.cycles for choices in self._choices.values())]))
        self.periods = [int(cycles) for cycles in every if cycles >= least]

    def smallest(
        self,
        cycles: float,
        budget: Resources,
        *,
        finns_only: bool = False,
        sparing: str | None = None,
        tolerance: float = AREA_TOLERANCE,
    ) -> Graph | None:
        """The least area that makes a frame in `cycles`, or None if that is beyond the budget.

        `sparing` names one resource, to take the least of in place of the least area.
        """
        if cycles < self.periods[0]:
            return None
        prices = self._prices
        if sparing:
            prices = prices * [1000 if each == sparing else 1 for each in (*asdict(budget), "columns")]
        program, offers = Program(), dict[Node, dict[int, Operator]]()
        for node, choices in self._choices.items():
            if not (rows := choices.worth_trying(cycles, prices, finns_only=finns_only)):
                return None
            offers[node] = {program.variable(choices.costs[n], whole=True): choices.foldings[n] for n in rows}
            program.equate([*offers[node]], [program.one])
        self._pay_for_links(program, offers, cycles)

        # Cascades of several lengths can leave more gaps than their demand allows for.
        room = self._columns.dsps if budget.dsp < inf else inf
        while (chosen := program.solve(prices, np.array([*budget.amounts(), room]), tolerance)) is not None:
            folded = self._graph.with_ops(
                offer[max(offer, key=chosen.__getitem__)] for offer in offers.values()
            )
            if room == inf or not self._columns.flaw(folded.cascades(self._family)):
                return folded
            room = min(room, self._columns.demand(folded.cascades(self._family))) - 1
        return None

    def _pay_for_links(
        self, program: Program, offers: Mapping[Node, Mapping[int, Operator]], cycles: float
    ) -> None:
        outlets = {INPUT: {program.one: self._bus.outlet}}
        for stream, node in self._graph.sources.items():
            outlets[stream] = {pick: Outlet.of(op, cycles) for pick, op in offers[node].items()}
        inlets = {self._graph.output: {program.one: self._bus.inlet}}
        for node in self._graph.nodes:
            for port, stream in enumerate(node.inputs):
                inlets[stream] = {pick: Inlet.of(op, port) for pick, op in offers[node].items()}
        for stream in self._graph.tensors:
            self._pay_for_link(program, stream, outlets[stream], inlets[stream])

    def _pay_for_link(
        self, program: Program, stream: str, outlets: Mapping[int, Outlet], inlets: Mapping[int, Inlet]
    ) -> None:
        """Each end's pairs add up to the foldings that have that end, so only the chosen pair is above 0."""
        picks, pairs = defaultdict[Hashable, list[int]](list), defaultdict[Hashable, list[int]](list)
        for pick, end in (*outlets.items(), *inlets.items()):
            picks[end].append(pick)
        for outlet, inlet in product(dict.fromkeys(outlets.values()), dict.fromkeys(inlets.values())):
            pair = program.variable((*self._link_cost(stream, outlet, inlet).amounts(), 0))
            pairs[outlet].append(pair)
            pairs[inlet].append(pair)
        for each in picks:
            program.equate(pairs[each], picks[each])

    def _link_cost(self, stream: str, outlet: Outlet, inlet: Inlet) -> Resources:
        return link_cost(self._graph.tensors[stream], outlet, inlet, self._waiting[stream], self._family)

    def cost(self, folded: Graph) -> Resources:
        """As `smallest` counts it. The design's own schedule may lengthen some FIFOs."""
        outlets = {name: Outlet.of(node.op, folded.cycles) for name, node in folded.sources.items()}
        inlets = {
            name: Inlet.of(node.op, port) for node in folded.nodes for port, name in enumerate(node.inputs)
        }
        links = (
            self._link_cost(name, outlets.get(name, self._bus.outlet), inlets.get(name, self._bus.inlet))
            for name in folded.tensors
        )
        return sum(chain((node.op.cost(self._family) for node in folded.nodes), links), Resources())

    def slowest_node(self, *, finns_only: bool = False) -> tuple[Node, Operator | None]:
        """The node that is slowest at its fastest, and that folding of it, or a node that has no folding."""

        def fastest_of(choices: Choices) -> Operator | None:
            allowed = compress(choices.foldings, ~(choices.is_systolic & finns_only))
            return min(allowed, key=lambda op: op.cycles, default=None)

        fastest = {node: fastest_of(choices) for node, choices in self._choices.items()}
        return max(fastest.items(), key=lambda item: item[1].cycles if item[1] else inf)

    def fastest(self, budget: Resources, at_least: float = 0, *, finns_only: bool = False) -> Graph | None:
        """`at_least` is a number of cycles that it is known to need."""
        periods = self.periods[bisect_left(self.periods, at_least) :]
        any_design = cache(lambda n: self.smallest(periods[n], budget, finns_only=finns_only, tolerance=1))
        # Strides grow until one fits, as the answer is often near the start.
        stride = 1
        while stride < len(periods) and not any_design(stride - 1):
            stride *= 4
        end = min(stride, len(periods))
        index = bisect_left(range(end), True, stride // 4, key=lambda index: any_design(index) is not None)
        if index == end:
            return None
        return self.smallest(periods[index], budget, finns_only=finns_only) or any_design(index)
