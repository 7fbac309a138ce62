"""From a folder of RTL to its resources, its estimated timing and its netlist, without Vivado."""

import gzip
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sonoflow.hw.backends.timing.delays import DELAYS, Delays
from sonoflow.hw.backends.timing.estimate import PathSummary, TimingEstimate
from sonoflow.hw.backends.timing.levels import measure_depth
from sonoflow.hw.backends.timing.paths import TimingGraph, TimingPath
from sonoflow.hw.backends.yosys.cells import count_resources, read_netlist
from sonoflow.hw.backends.yosys.mapping import map_to_primitives
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources

REPORTED_PATHS = 10


@dataclass(frozen=True)
class Synthesis:
    resources: dict[str, Resources]  # of each node, and of "shell"
    paths: dict[str, TimingPath]  # the longest that ends in each of those, longest first
    graph: TimingGraph = field(repr=False)
    netlist_json: str = field(repr=False)

    @staticmethod
    def of_netlist(netlist_json: str, family: Family) -> "Synthesis":
        netlist = read_netlist(netlist_json)
        graph = TimingGraph(netlist)
        return Synthesis(count_resources(netlist), graph.longest_paths(DELAYS[family]), graph, netlist_json)

    @property
    def total(self) -> Resources:
        return sum(self.resources.values(), Resources())

    @property
    def estimated_ns(self) -> float:
        return max(path.ns for path in self.paths.values())

    def paths_by(self, delays: Delays) -> dict[str, TimingPath]:
        return self.graph.longest_paths(delays)

    def save_netlist(self, path: Path) -> None:
        path.write_bytes(gzip.compress(self.netlist_json.encode(), compresslevel=3, mtime=0))

    def timing_report(self, finn_nodes: Collection[str]) -> TimingEstimate:
        depth = measure_depth(self.graph)
        finn_levels = [levels for owner, levels in depth.within.items() if owner in finn_nodes]
        own_levels = [levels for owner, levels in depth.within.items() if owner not in finn_nodes]
        return TimingEstimate(
            estimated_ns=round(self.estimated_ns, 2),
            estimated_mhz=round(1000 / self.estimated_ns, 1),
            paths=[summary(path) for path in list(self.paths.values())[:REPORTED_PATHS]],
            nodes={owner: round(path.ns, 2) for owner, path in self.paths.items()},
            deepest_path_levels=len(depth.deepest),
            deepest_path=depth.describe_deepest(),
            deepest_finn_levels=max(finn_levels, default=0),
            deepest_own_levels=max(own_levels, default=0),
            deepest_between_nodes_levels=depth.between,
        )


def summary(path: TimingPath) -> PathSummary:
    return PathSummary(
        ns=round(path.ns, 2),
        routing_ns=round(path.routing_ns, 2),
        levels=path.levels,
        start=path.start,
        end=path.end,
        cells=path.describe(),
    )


def synthesise(
    rtl: Path, nodes: Sequence[str], family: Family, logs: Path, core_name: str | None = None
) -> Synthesis:
    """Each node is a module sonoflow_NAME_node, of which the top module holds an instance NAME."""
    return Synthesis.of_netlist(map_to_primitives(rtl, nodes, family, logs, core_name=core_name), family)
