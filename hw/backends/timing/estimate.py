"""The timing estimate, as a build keeps it. docs/timing.md explains each figure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PathSummary:
    ns: float
    routing_ns: float
    levels: int
    start: str
    end: str
    cells: str


@dataclass(frozen=True)
class TimingEstimate:
    estimated_ns: float
    estimated_mhz: float
    paths: list[PathSummary]  # the longest that ends in each of the slowest nodes
    nodes: dict[str, float]  # that path's nanoseconds, for every node and for "shell"
    deepest_path_levels: int
    deepest_path: str
    deepest_finn_levels: int
    deepest_own_levels: int
    deepest_between_nodes_levels: int
