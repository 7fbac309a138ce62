"""Counts levels of logic: the cells between two registers, carry cells included, as Vivado counts them."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from sonoflow.hw.backends.timing.paths import TimingGraph
from sonoflow.hw.backends.yosys.cells import Cell


@dataclass(frozen=True)
class LogicDepth:
    within: dict[str, int]  # each owner's deepest path
    between: int  # the deepest path through more than one owner
    deepest: list[Cell]

    def describe_deepest(self) -> str:
        stretches = groupby(self.deepest, key=lambda cell: cell.owner)
        return " → ".join(f"{owner} ({', '.join(cell.kind for cell in cells)})" for owner, cells in stretches)


def measure_depth(graph: TimingGraph) -> LogicDepth:
    # The levels of the deepest path that ends in each net: any path, one within its owner, one that crosses.
    overall: dict[int, int] = {}
    inside: dict[int, int] = {}
    crossing: dict[int, int] = {}
    within: dict[str, int] = defaultdict(int)

    def feeders(net: int) -> list[int]:
        return [edge.net for edge in graph.edges[net] if edge.net in overall]

    for net in filter(graph.edges.get, graph.order):
        owner, logic = graph.drivers[net].owner, feeders(net)
        own = [feeder for feeder in logic if graph.drivers[feeder].owner == owner]
        crossed = [crossing[feeder] if feeder in own else overall[feeder] for feeder in logic]
        overall[net] = 1 + max((overall[feeder] for feeder in logic), default=0)
        inside[net] = 1 + max((inside[feeder] for feeder in own), default=0)
        crossing[net] = 1 + max(crossed) if any(crossed) else 0
        within[owner] = max(within[owner], inside[net])

    deepest, candidates = [], list(overall)
    while candidates:
        net = max(candidates, key=overall.__getitem__)
        deepest.append(graph.drivers[net])
        candidates = feeders(net)
    return LogicDepth(dict(within), max(crossing.values(), default=0), deepest[::-1])
