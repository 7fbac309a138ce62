"""Reads the cells of a flattened netlist, and counts what they take of the part."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from math import ceil

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards.resources import LUTS_IN_A_SLICE, Resources
from sonoflow.hw.emit.names import TOP

SHELL = "shell"  # the owner of the cells outside the nodes
NODE_NAME = re.compile(r"\bn\d{3,}_\w+")

LUTS = ("INV", "LUT1", "LUT2", "LUT3", "LUT4", "LUT5", "LUT6", "LUT6_2")
LUT_MEMORIES = {  # and the LUTs that each takes
    **dict.fromkeys(["SRL16E", "SRLC32E", "RAM32X1S", "RAM64X1S"], 1),
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], 2),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], 4),
    **dict.fromkeys(["RAM32M16", "RAM64M8", "RAM256X1D", "RAM512X1S", "RAM64X8SW", "RAM32X16DR8"], 8),
}
CARRY = "CARRY4"  # Yosys makes these for both families. On UltraScale+, two are one CARRY8.
WIDE_MULTIPLEXERS = ("MUXF7", "MUXF8", "MUXF9")
FLIP_FLOPS = ("FDRE", "FDSE", "FDCE", "FDPE")
BLOCK_RAMS = {
    **dict.fromkeys(["RAMB18E1", "RAMB18E2"], Resources(bram36=0.5)),
    **dict.fromkeys(["RAMB36E1", "RAMB36E2"], Resources(bram36=1)),
    "URAM288": Resources(uram=1),
}
DSPS = ("DSP48E1", "DSP48E2")
PRICES = {
    **dict.fromkeys(LUTS, Resources(lut=1)),
    **{kind: Resources(lut=count) for kind, count in LUT_MEMORIES.items()},
    **dict.fromkeys([CARRY, *WIDE_MULTIPLEXERS], Resources()),
    **dict.fromkeys(FLIP_FLOPS, Resources(ff=1)),
    **BLOCK_RAMS,
    **dict.fromkeys(DSPS, Resources(dsp=1)),
}

Pin = tuple[str, int, int]  # a port, the bit of that port, and the net on it


@dataclass(frozen=True, slots=True)
class Cell:
    name: str
    owner: str  # a node's name, or SHELL
    kind: str
    inputs: list[Pin]  # but for those tied to a constant
    outputs: list[Pin]


@dataclass(frozen=True)
class Netlist:
    cells: list[Cell]
    inputs: list[int]  # the nets on the core's own ports
    outputs: list[int]
    net_names: dict[int, str]  # for the nets that kept a name from the RTL


def read_netlist(yosys_json: str) -> Netlist:
    top = json.loads(yosys_json)["modules"][TOP]
    ports: dict[str, list[int]] = {"input": [], "output": []}
    for port in top["ports"].values():
        ports[port["direction"]] += [net for net in port["bits"] if isinstance(net, int)]
    names = {
        net: f"{name}[{index + wire.get('offset', 0)}]" if len(wire["bits"]) > 1 else name
        for name, wire in top["netnames"].items()
        if not wire["hide_name"]
        for index, net in enumerate(wire["bits"])
    }
    cells = [read_cell(name, cell) for name, cell in top["cells"].items()]
    return Netlist(cells, ports["input"], ports["output"], names)


def read_cell(name: str, cell: dict) -> Cell:
    if cell["type"] not in PRICES:
        raise SonoflowError(f"Yosys left a cell of the unknown type {cell['type']}, which cannot be counted.")
    pins: dict[str, list[Pin]] = {"input": [], "output": []}
    for port, nets in cell["connections"].items():
        connected = [(port, bit, net) for bit, net in enumerate(nets) if isinstance(net, int)]
        pins[cell["port_directions"][port]] += connected
    node = NODE_NAME.search(name)
    return Cell(name, node[0] if node else SHELL, cell["type"], pins["input"], pins["output"])


def count_resources(netlist: Netlist) -> dict[str, Resources]:
    """By owner."""
    owned: dict[str, list[Cell]] = defaultdict(list)
    for cell in netlist.cells:
        owned[cell.owner].append(cell)

    def count(cells: list[Cell]) -> Resources:
        kinds = Counter(cell.kind for cell in cells)
        total = sum((PRICES[kind] * number for kind, number in kinds.items()), Resources())
        return replace(total, slices=count_slices(cells))

    return {owner: count(cells) for owner, cells in owned.items()}


def count_slices(cells: list[Cell]) -> int:
    """With no two LUTs paired in one, so Vivado should need fewer.

    A carry cell takes a whole slice, whether or not there is logic before each of its bits. Memories in LUTs
    share a slice only if they share its one write enable.
    """
    carries = [cell for cell in cells if cell.kind == CARRY]
    in_carries = {net for carry in carries for port, _, net in carry.inputs if port == "S"}
    loose = sum(
        cell.kind in LUTS and not any(net in in_carries for *_, net in cell.outputs) for cell in cells
    )
    by_enable: Counter[tuple[int, ...]] = Counter()
    for cell in (cell for cell in cells if cell.kind in LUT_MEMORIES):
        by_enable[tuple(net for port, _, net in cell.inputs if port in ("CE", "WE"))] += LUT_MEMORIES[
            cell.kind
        ]
    return len(carries) + sum(ceil(luts / LUTS_IN_A_SLICE) for luts in (loose, *by_enable.values()))
