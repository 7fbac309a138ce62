"""Finds the longest paths between the registers of a netlist.

Every net gets the latest time at which it can settle, in an order in which its drivers' inputs come first.
So the result is the longest of all paths, whether or not any input can excite it. What lies outside the core
is taken to be a flip-flop on each port.
"""

from collections import Counter
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from math import inf
from typing import NamedTuple

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.backends.timing import arcs
from sonoflow.hw.backends.timing.delays import Delays
from sonoflow.hw.backends.yosys.cells import SHELL, Cell, Netlist

PORT = Cell("port", SHELL, "port", [], [])


@dataclass(frozen=True)
class Step:
    """A cell on a path, with the net that leads to it."""

    owner: str
    kind: str
    loads: int
    routing_ns: float
    cell_ns: float


@dataclass(frozen=True)
class TimingPath:
    ns: float  # the steps, and the allowance for the clock
    start: str
    end: str
    steps: tuple[Step, ...]  # from the register that launches it to the one that captures it

    @property
    def levels(self) -> int:
        """The cells between the two registers, carry cells included, as Vivado counts them."""
        return len(self.steps) - 2

    @property
    def routing_ns(self) -> float:
        return sum(step.routing_ns for step in self.steps)

    @property
    def owners(self) -> list[str]:
        return [owner for owner, _ in groupby(step.owner for step in self.steps)]

    def describe(self) -> str:
        """Such as "n004_matrix (FDRE, LUT2, 3×CARRY4) → n005_fifo (SRLC32E)"."""
        stretches = []
        for owner, steps in groupby(self.steps, key=lambda step: step.owner):
            runs = [(kind, len(list(run))) for kind, run in groupby(step.kind for step in steps)]
            stretches.append(f"{owner} ({', '.join(kind if n == 1 else f'{n}×{kind}' for kind, n in runs)})")
        return " → ".join(stretches)

    def table(self) -> str:
        """A line for each step, for whoever has to shorten the path."""
        lines = [f"{self.ns:.2f} ns from {self.start} to {self.end}", "  loads   net  cell"]
        for step in self.steps:
            lines.append(
                f"{step.loads:7} {step.routing_ns:5.2f} {step.cell_ns:5.2f}  {step.kind:9}{step.owner}"
            )
        return "\n".join(lines)


class Edge(NamedTuple):
    """From a net, through its routing and then an arc of the cell that it feeds."""

    net: int
    arc: str
    routed: bool


class TimingGraph:
    def __init__(self, netlist: Netlist) -> None:
        self.names = netlist.net_names
        self.loads = Counter(net for cell in netlist.cells for _, _, net in cell.inputs)
        self.loads.update(netlist.outputs)
        self.drivers = dict.fromkeys(netlist.inputs, PORT)
        self.drivers.update((net, cell) for cell in netlist.cells for _, _, net in cell.outputs)

        self.edges: dict[int, list[Edge]] = {net: [] for net in netlist.inputs}
        self.ends = [
            (PORT, "", Edge(net, "data_setup", True)) for net in netlist.outputs if net in self.drivers
        ]
        for cell in netlist.cells:
            self._add(cell)
        self.order = self._sorted_nets()

    def _add(self, cell: Cell) -> None:
        def edge(port: str, net: int, arc: str) -> Edge:
            direct = arcs.stays_in_slice(self.drivers[net].kind, cell.kind, port, self.loads[net])
            return Edge(net, arc, not direct)

        for output in cell.outputs:
            if self.loads[output[2]]:
                feeders = arcs.through(cell, output)
                self.edges[output[2]] = [
                    edge(port, net, arc) for (port, _, net), arc in feeders if net in self.drivers
                ]
        for port, _, net in cell.inputs:
            if net in self.drivers and (arc := arcs.setup(cell.kind, port)):
                self.ends.append((cell, port, edge(port, net, arc)))

    def _sorted_nets(self) -> list[int]:
        feeders = {net: [edge.net for edge in edges] for net, edges in self.edges.items()}
        try:
            return list(TopologicalSorter(feeders).static_order())
        except CycleError as error:
            owners = sorted({self.drivers[net].owner for net in error.args[1]})
            raise SonoflowError(f"The core has a combinational loop through {', '.join(owners)}.") from None

    def longest_paths(self, delays: Delays) -> dict[str, TimingPath]:
        """The longest path that ends in each owner, longest first."""
        arrivals: dict[int, float] = {}
        latest_edges: dict[int, Edge] = {}

        def arrival(edge: Edge) -> float:
            routing = delays.routing(self.loads[edge.net]) if edge.routed else 0
            return arrivals[edge.net] + routing + getattr(delays, edge.arc)

        for net in self.order:
            arrivals[net] = self._launch_ns(self.drivers[net], delays)
            for edge in self.edges[net]:
                if (ns := arrival(edge)) > arrivals[net]:
                    arrivals[net], latest_edges[net] = ns, edge

        worst: dict[str, tuple[float, Cell, str, Edge]] = {}
        for cell, port, edge in self.ends:
            if (ns := arrival(edge)) > (worst[cell.owner][0] if cell.owner in worst else -inf):
                worst[cell.owner] = ns, cell, port, edge
        ranked = sorted(worst.values(), key=lambda end: -end[0])
        return {
            cell.owner: self._trace(cell, port, edge, latest_edges, delays) for _, cell, port, edge in ranked
        }

    @staticmethod
    def _launch_ns(cell: Cell, delays: Delays) -> float:
        arc = "flip_flop" if cell is PORT else arcs.launch(cell.kind)
        return getattr(delays, arc) if arc else -inf

    def _trace(
        self, end: Cell, port: str, last: Edge, latest_edges: dict[int, Edge], delays: Delays
    ) -> TimingPath:
        steps, cell, net = [], end, last.net
        edge: Edge | None = last
        while edge:
            net, loads = edge.net, self.loads[edge.net]
            routing = delays.routing(loads) if edge.routed else 0
            steps.append(Step(cell.owner, cell.kind, loads, routing, getattr(delays, edge.arc)))
            cell, edge = self.drivers[net], latest_edges.get(net)
        steps.append(Step(cell.owner, cell.kind, 0, 0, self._launch_ns(cell, delays)))
        ns = delays.clocking + sum(step.routing_ns + step.cell_ns for step in steps)
        end_name = self.names.get(last.net, PORT.name) if end is PORT else f"{self._name(end)}/{port}"
        return TimingPath(ns, self.names.get(net) or self._name(cell), end_name, tuple(reversed(steps)))

    def _name(self, cell: Cell) -> str:
        """Memories and instances keep their names from the RTL. A register goes by the name of its output."""
        if not cell.name.startswith("$"):
            return cell.name
        named = (self.names[net] for _, _, net in cell.outputs if net in self.names)
        return next(named, f"{cell.owner}.{cell.kind}")
