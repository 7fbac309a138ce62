"""Chooses every block's parallelism and memories together, as a mixed-integer program."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.optimize import Bounds, LinearConstraint, milp

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.plan.blocks import Block

Plan = list[Block]

RESOURCES = [field.name for field in fields(Resources)]


def period(plan: Plan) -> int:
    """Cycles a frame."""
    return max(block.cycles for block in plan)


def undominated(points: NDArray[np.float64]) -> list[int]:
    """The rows that no other row matches or beats in every column."""
    kept: list[int] = []
    for index in np.lexsort(points.T[::-1]):
        if not (points[kept] <= points[index]).all(axis=1).any():
            kept.append(int(index))
    return kept


class Choices:
    """The foldings of one block that are worth having."""

    def __init__(self, block: Block, family: Family, max_dsps: int) -> None:
        def affordable(folding: Block) -> bool:
            return folding.main.cost(family).dsp <= max_dsps

        foldings = list(filter(affordable, block.foldings()))
        table = np.array(
            [[folding.cycles, *folding.resources(family).amounts()] for folding in foldings], float
        )
        # Flip-flops follow LUTs so closely that ranking by them too would only slow the solver.
        kept = undominated(np.delete(table, 1 + RESOURCES.index("ff"), axis=1))
        self.foldings = [foldings[index] for index in kept]
        self.cycles, self.costs = table[kept, 0], table[kept, 1:]

    def within(self, cycles: float) -> NDArray[np.intp]:
        fast_enough = np.flatnonzero(self.cycles <= cycles)
        return fast_enough[undominated(self.costs[fast_enough])]


class Solver:
    def __init__(self, blocks: Sequence[Block], family: Family, budget: Resources) -> None:
        self._choices = [Choices(block, family, budget.dsp) for block in blocks]
        self._prices = 1 / np.maximum(budget.amounts(), 1)  # area is the sum of the shares of each budget
        least = max(choices.cycles.min() for choices in self._choices)
        every = np.unique(np.concatenate([choices.cycles for choices in self._choices]))
        self.periods = [int(cycles) for cycles in every if cycles >= least]

    def smallest(self, cycles: float, budget: Resources | None) -> Plan | None:
        """The least area that makes a frame in `cycles`, or None if that is beyond the budget."""
        if cycles < self.periods[0]:
            return None
        offered = [choices.within(cycles) for choices in self._choices]
        costs = np.concatenate(
            [choices.costs[rows] for choices, rows in zip(self._choices, offered, strict=True)]
        )
        constraints = [LinearConstraint(block_diag(*(np.ones(len(rows)) for rows in offered)), 1, 1)]
        if budget:
            constraints.append(LinearConstraint(costs.T, ub=budget.amounts()))
        result = milp(costs @ self._prices, constraints=constraints, integrality=1, bounds=Bounds(0, 1))
        if not result.success:
            return None
        picks = np.split(result.x, np.cumsum([len(rows) for rows in offered])[:-1])
        return [
            choices.foldings[rows[pick.argmax()]]
            for choices, rows, pick in zip(self._choices, offered, picks, strict=True)
        ]

    def slowest_block(self) -> Block:
        """The block that is slowest at its fastest."""
        return max((choices.foldings[0] for choices in self._choices), key=lambda block: block.cycles)

    def fastest(self, budget: Resources) -> Plan | None:
        index = bisect_left(self.periods, True, key=lambda cycles: self.smallest(cycles, budget) is not None)
        return self.smallest(self.periods[index], budget) if index < len(self.periods) else None


def less(budget: Resources, **reserved: float) -> Resources:
    return replace(budget, **{name: getattr(budget, name) - amount for name, amount in reserved.items()})
