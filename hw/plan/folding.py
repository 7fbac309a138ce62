"""Chooses every node's folding together, as a mixed-integer program.

A binary variable picks each folding. For each stream, a variable for each pair of ends pays for the
converters and the FIFO between them, so that neighbours tend to agree on their lanes.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import dok_array

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.links import Inlet, Outlet, link

Amounts = NDArray[np.float64]  # in the order of Resources.amounts()

SCARCE = [0, 2, 4]  # LUTs, BRAM and DSPs: flip-flops go with the LUTs, and never run out first
SMALLEST_KEPT = 20  # of a node's foldings, besides those that are the best in some resource
LUTS_FOR_A_DSP = 40  # at most. A free DSP is then always used before LUTs take its products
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
    """Area is the sum of the shares of each budget."""
    plentiful = replace(budget, dsp=max(budget.dsp, budget.lut // LUTS_FOR_A_DSP))
    return 1 / np.maximum(plentiful.amounts(), 1)


@cache
def link_cost(tensor: Tensor, outlet: Outlet, inlet: Inlet, family: Family) -> tuple[float, ...]:
    return sum((op.cost(family) for op in link(tensor, outlet, inlet)), Resources()).amounts()


class Choices:
    """The foldings of one node."""

    def __init__(self, op: Operator, family: Family, max_dsps: int) -> None:
        priced = [(folding, folding.cost(family)) for folding in op.foldings()]
        priced = [(folding, cost) for folding, cost in priced if cost.dsp <= max_dsps]
        self.foldings = [folding for folding, _ in priced]
        self.cycles = np.array([folding.cycles for folding in self.foldings])
        self.costs = np.array([cost.amounts() for _, cost in priced], float)

    def worth_trying(self, cycles: float, prices: Amounts) -> list[int]:
        rows = np.flatnonzero(self.cycles <= cycles)
        smallest = np.argsort(self.costs[rows] @ prices, kind="stable")[:SMALLEST_KEPT]
        return list(rows[sorted({*smallest, *undominated(self.costs[rows][:, SCARCE])})])


class Program:
    """Variables from 0 to 1, each with its resources, and equations between their sums."""

    def __init__(self) -> None:
        self._costs: list[Sequence[float] | Amounts] = []
        self._whole: list[bool] = []
        self._equations: list[tuple[Sequence[int], Sequence[int]]] = []
        self.one = self.variable(Resources().amounts())

    def variable(self, cost: Sequence[float] | Amounts, *, whole: bool = False) -> int:
        self._costs.append(cost)
        self._whole.append(whole)
        return len(self._costs) - 1

    def equate(self, left: Sequence[int], right: Sequence[int]) -> None:
        self._equations.append((left, right))

    def solve(self, prices: Amounts, budget: Resources | None, tolerance: float) -> Amounts | None:
        costs, sums = np.array(self._costs, float), dok_array((len(self._equations), len(self._costs)))
        for row, (left, right) in enumerate(self._equations):
            sums[row, left], sums[row, right] = 1, -1
        constraints = [LinearConstraint(sums, 0, 0)]
        if budget:
            constraints.append(LinearConstraint(costs.T, ub=budget.amounts()))
        bounds = Bounds(np.arange(len(costs)) == self.one, 1)
        options = {"mip_rel_gap": tolerance, "node_limit": MOST_BRANCHES}
        result = milp(
            costs @ prices, constraints=constraints, integrality=self._whole, bounds=bounds, options=options
        )
        return result.x


class Solver:
    def __init__(self, graph: Graph, family: Family, budget: Resources, bus: Bus) -> None:
        self._graph, self._family, self._bus = graph, family, bus
        self._choices = {node: Choices(node.op, family, budget.dsp) for node in graph.nodes}
        self._prices = area_prices(budget)
        least = max(bus.cycles(graph), *(choices.cycles.min() for choices in self._choices.values()))
        every = np.unique(np.concatenate([[least], *(choices.cycles for choices in self._choices.values())]))
        self.periods = [int(cycles) for cycles in every if cycles >= least]

    def smallest(
        self, cycles: float, budget: Resources | None, tolerance: float = AREA_TOLERANCE
    ) -> Graph | None:
        """The least area that makes a frame in `cycles`, or None if that is beyond the budget."""
        if cycles < self.periods[0]:
            return None
        program, offers = Program(), dict[Node, dict[int, Operator]]()
        for node, choices in self._choices.items():
            rows = choices.worth_trying(cycles, self._prices)
            offers[node] = {program.variable(choices.costs[n], whole=True): choices.foldings[n] for n in rows}
            program.equate([*offers[node]], [program.one])

        outlets = {INPUT: {program.one: self._bus.outlet}}
        for stream, node in self._graph.sources.items():
            outlets[stream] = {pick: Outlet.of(op, cycles) for pick, op in offers[node].items()}
        inlets = {self._graph.output: {program.one: self._bus.inlet}}
        for node in self._graph.nodes:
            for port, stream in enumerate(node.inputs):
                inlets[stream] = {pick: Inlet.of(op, port) for pick, op in offers[node].items()}
        for stream, tensor in self._graph.tensors.items():
            self._pay_for_link(program, tensor, outlets[stream], inlets[stream])

        chosen = program.solve(self._prices, budget, tolerance)
        if chosen is None:
            return None
        return self._graph.with_ops(offer[max(offer, key=chosen.__getitem__)] for offer in offers.values())

    def _pay_for_link(
        self, program: Program, tensor: Tensor, outlets: Mapping[int, Outlet], inlets: Mapping[int, Inlet]
    ) -> None:
        """Each end's pairs add up to the foldings that have that end, so only the chosen pair is above 0."""
        picks, pairs = defaultdict[Hashable, list[int]](list), defaultdict[Hashable, list[int]](list)
        for pick, end in (*outlets.items(), *inlets.items()):
            picks[end].append(pick)
        for outlet, inlet in product(dict.fromkeys(outlets.values()), dict.fromkeys(inlets.values())):
            pair = program.variable(link_cost(tensor, outlet, inlet, self._family))
            pairs[outlet].append(pair)
            pairs[inlet].append(pair)
        for each in picks:
            program.equate(pairs[each], picks[each])

    def cost(self, folded: Graph) -> Resources:
        """As `smallest` counts it, which is before the schedule has lengthened any FIFO."""
        outlets = {name: Outlet.of(node.op, folded.cycles) for name, node in folded.sources.items()}
        inlets = {
            name: Inlet.of(node.op, port) for node in folded.nodes for port, name in enumerate(node.inputs)
        }
        links = (
            link(tensor, outlets.get(name, self._bus.outlet), inlets.get(name, self._bus.inlet))
            for name, tensor in folded.tensors.items()
        )
        ops = chain((node.op for node in folded.nodes), *links)
        return sum((op.cost(self._family) for op in ops), Resources())

    def slowest_node(self) -> tuple[Node, Operator]:
        """The node that is slowest at its fastest, and that folding of it."""
        fastest = {node: choices.foldings[choices.cycles.argmin()] for node, choices in self._choices.items()}
        return max(fastest.items(), key=lambda item: item[1].cycles)

    def fastest(self, budget: Resources, at_least: float = 0) -> Graph | None:
        """`at_least` is a number of cycles that it is known to need."""
        periods = self.periods[bisect_left(self.periods, at_least) :]
        any_design = cache(lambda index: self.smallest(periods[index], budget, tolerance=1))
        # Strides grow until one fits, as the answer is often near the start.
        stride = 1
        while stride < len(periods) and not any_design(stride - 1):
            stride *= 4
        end = min(stride, len(periods))
        index = bisect_left(range(end), True, stride // 4, key=lambda index: any_design(index) is not None)
        return (self.smallest(periods[index], budget) or any_design(index)) if index < end else None
