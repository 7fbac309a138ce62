"""Counts the resources and the levels of logic in a flattened netlist."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import groupby

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.core import TOP

SHELL = "shell"  # the owner of the cells outside the nodes: framing and control registers

LUTS = {
    **dict.fromkeys(["INV", "LUT1", "LUT2", "LUT3", "LUT4", "LUT5", "LUT6", "LUT6_2"], 1),
    **dict.fromkeys(["SRL16E", "SRLC32E", "RAM32X1S", "RAM64X1S"], 1),
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], 2),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], 4),
    **dict.fromkeys(["RAM32M16", "RAM64M8", "RAM256X1D", "RAM512X1S", "RAM64X8SW", "RAM32X16DR8"], 8),
}
IN_SLICE = ("CARRY4", "CARRY8", "MUXF7", "MUXF8", "MUXF9")
PRICES = {
    **{cell: Resources(lut=count) for cell, count in LUTS.items()},
    **dict.fromkeys(IN_SLICE, Resources()),
    **dict.fromkeys(["FDRE", "FDSE", "FDCE", "FDPE"], Resources(ff=1)),
    **dict.fromkeys(["RAMB18E1", "RAMB18E2"], Resources(bram36=0.5)),
    **dict.fromkeys(["RAMB36E1", "RAMB36E2"], Resources(bram36=1)),
    **dict.fromkeys(["DSP48E1", "DSP48E2"], Resources(dsp=1)),
    "URAM288": Resources(uram=1),
}
ADDRESS_PORT = re.compile(r"A\d*|ADDR\w|DPRA\d*")


@dataclass(frozen=True)
class Cell:
    owner: str
    kind: str
    inputs: list[int]  # the nets that reach its outputs within a cycle
    outputs: list[int]


@dataclass(frozen=True)
class LogicDepth:
    """Levels are cells between registers, carry cells and wide multiplexers included, as Vivado counts."""

    within: dict[str, int]  # each owner's deepest path
    between: int  # the deepest path through more than one owner
    deepest: list[Cell]

    def describe_deepest(self) -> str:
        stretches = groupby(self.deepest, key=lambda cell: cell.owner)
        return " → ".join(f"{owner} ({', '.join(cell.kind for cell in cells)})" for owner, cells in stretches)


def read_cells(netlist_json: str) -> list[Cell]:
    cells = []
    for name, cell in json.loads(netlist_json)["modules"][TOP]["cells"].items():
        kind, owner = cell["type"], re.search(r"n\d{3,}_[a-z]+", name)
        if kind not in PRICES:
            raise SonoflowError(f"Yosys left a cell of the unknown type {kind}, which cannot be counted.")
        nets: dict[str, list[int]] = defaultdict(list)
        for port, bits in cell["connections"].items():
            direction = cell["port_directions"][port]
            # A memory in LUTs is clocked, but for the path from its address to its output.
            if direction == "output" or not kind.startswith(("RAM", "SRL")) or ADDRESS_PORT.fullmatch(port):
                nets[direction] += [bit for bit in bits if isinstance(bit, int)]
        cells.append(Cell(owner[0] if owner else SHELL, kind, nets["input"], nets["output"]))
    return cells


def count_resources(cells: list[Cell]) -> dict[str, Resources]:
    owned: dict[str, Resources] = defaultdict(Resources)
    for (owner, kind), count in Counter((cell.owner, cell.kind) for cell in cells).items():
        owned[owner] = sum([PRICES[kind]] * count, owned[owner])
    return dict(owned)


def measure_depth(cells: list[Cell]) -> LogicDepth:
    logic = [cell for cell in cells if cell.kind in LUTS or cell.kind in IN_SLICE]
    driver = {net: index for index, cell in enumerate(logic) for net in cell.outputs}
    feeders = {
        index: {driver[net] for net in cell.inputs if net in driver} for index, cell in enumerate(logic)
    }
    # The levels of the deepest path that ends in each cell: any path, one within its owner, one that crosses.
    overall, inside, crossing = ([0] * len(logic) for _ in range(3))
    for index in TopologicalSorter(feeders).static_order():
        own = [feeder for feeder in feeders[index] if logic[feeder].owner == logic[index].owner]
        crossed = [overall[feeder] if feeder not in own else crossing[feeder] for feeder in feeders[index]]
        overall[index] = 1 + max((overall[feeder] for feeder in feeders[index]), default=0)
        inside[index] = 1 + max((inside[feeder] for feeder in own), default=0)
        crossing[index] = 1 + max(crossed) if any(crossed) else 0

    within: dict[str, int] = defaultdict(int)
    for cell, levels in zip(logic, inside, strict=True):
        within[cell.owner] = max(within[cell.owner], levels)
    path = [max(feeders, key=overall.__getitem__)]
    while feeders[path[-1]]:
        path.append(max(feeders[path[-1]], key=overall.__getitem__))
    return LogicDepth(dict(within), max(crossing), [logic[index] for index in reversed(path)])
