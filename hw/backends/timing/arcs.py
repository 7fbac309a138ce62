"""How a signal passes through each kind of cell. An arc is named by its field of `Delays`."""

import re
from collections.abc import Iterator

from sonoflow.hw.backends.yosys.cells import (
    BLOCK_RAMS,
    CARRY,
    DSPS,
    FLIP_FLOPS,
    LUT_MEMORIES,
    LUTS,
    WIDE_MULTIPLEXERS,
    Cell,
    Pin,
)

CLOCK_PORT = re.compile(r"C|W?CLK\w*")
PRE_ADDER_PORTS = ("A", "D", "INMODE")  # FINN registers these after the pre-adder, not before it
FLIP_FLOP_SETUPS = {"D": "data_setup", "CE": "enable_setup"}
SLICE_LOGIC = {*LUTS, *LUT_MEMORIES, *WIDE_MULTIPLEXERS, CARRY}


def launch(kind: str) -> str | None:
    """The arc from the clock to a cell's outputs, if it holds state."""
    if kind in FLIP_FLOPS:
        return "flip_flop"
    if kind in LUT_MEMORIES:
        return "lut_memory"
    if kind in BLOCK_RAMS:
        return "block_ram"
    return "dsp" if kind in DSPS else None


def setup(kind: str, port: str) -> str | None:
    """The arc from an input to the clock, if the cell stores that input."""
    if kind in FLIP_FLOPS:
        return None if port == "C" else FLIP_FLOP_SETUPS.get(port, "reset_setup")
    if kind in DSPS and port != "CLK":
        return "pre_adder_setup" if port in PRE_ADDER_PORTS else "dsp_setup"
    if launch(kind) is None or CLOCK_PORT.fullmatch(port):
        return None
    if kind in BLOCK_RAMS:
        return "block_ram_setup"
    return None if kind.startswith("SRL") and port.startswith("A") else "lut_memory_setup"


def through(cell: Cell, output: Pin) -> Iterator[tuple[Pin, str]]:
    """The inputs that reach an output within a cycle, each with its arc."""
    if cell.kind in LUTS:
        yield from ((pin, "lut") for pin in cell.inputs)
    elif cell.kind in WIDE_MULTIPLEXERS:
        yield from ((pin, "wide_multiplexer") for pin in cell.inputs)
    elif cell.kind in LUT_MEMORIES:
        address = read_address(output[0])
        yield from ((pin, "lut") for pin in cell.inputs if re.fullmatch(address, pin[0]))
    elif cell.kind == CARRY:
        yield from through_carry(cell, output)


def read_address(output_port: str) -> str:
    """A pattern for the ports that choose what a LUT memory shows on this output."""
    if output_port.startswith("DO"):  # DOA is read at ADDRA, and so on
        return f"ADDR{output_port[2:]}"
    return r"DPRA\d*" if output_port == "DPO" else r"A\d*"


def through_carry(cell: Cell, output: Pin) -> Iterator[tuple[Pin, str]]:
    output_port, output_bit, _ = output
    for pin in cell.inputs:
        port, bit, _ = pin
        if port == "CI":
            yield pin, "carry_to_carry" if output_port == "CO" else "carry_to_sum"
        elif port == "CYINIT":
            yield pin, "carry_init"
        elif bit <= output_bit:
            yield pin, "operand_through_carry"


def stays_in_slice(driver: str, load: str, port: str, loads: int) -> bool:
    """Whether a connection between these kinds of cell takes a dedicated wire, and so needs no routing."""
    if load == CARRY:
        return (driver == CARRY and port == "CI") or (driver in LUTS and port == "S")
    if load in WIDE_MULTIPLEXERS:
        return port != "S" and driver in SLICE_LOGIC and driver != CARRY
    return load in FLIP_FLOPS and port == "D" and driver in SLICE_LOGIC and loads == 1
