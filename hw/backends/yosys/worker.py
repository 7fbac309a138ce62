"""Runs a Yosys script, in a process of its own because pyosys ends the interpreter on an error.

The script may also use the commands in COMMANDS, which make Yosys infer what Vivado does.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyosys import libyosys as ys

LUT_INPUTS = 6
SMALL_ROM_WORDS = 16  # these are left to ABC, which merges them with the logic round them
SHALLOWEST_BLOCK_RAM = 512


def cells_of(design: Any, kind: str) -> Iterator[tuple[Any, Any]]:
    for module in design.all_selected_modules():
        yield from [(module, cell) for cell in module.selected_cells() if cell.type == kind]


def number(cell: Any, name: str) -> int:
    return int(cell.getParam(f"\\{name}").as_int())


def style_of(memory: Any) -> str:
    return str(memory.get_string_attribute("\\ram_style"))


def split_word_multiplexers(design: Any) -> None:
    """FINN reads its shift registers as arrays of words, newest first, and Vivado makes SRLs of them.

    Yosys does so only when each bit is picked by a $shiftx from a chain that starts at bit 0.
    """
    for module, multiplexer in cells_of(design, "$bmux"):
        name, width = multiplexer.name.str(), number(multiplexer, "WIDTH")
        words, select, output = (multiplexer.getPort(f"\\{port}") for port in "ASY")
        age = ys.SigSpec(module.addWire(f"{name}.age", select.size()))
        module.addNot(f"{name}.invert", select, age)
        for bit in range(width):
            chain = ys.SigSpec()
            for position in reversed(range(bit, words.size(), width)):
                chain.append(words.extract(position, 1))
            module.addShiftx(f"{name}.bit{bit}", chain, age, output.extract(bit, 1))
        module.remove(multiplexer)


def prepare_memories(design: Any) -> None:
    """Gives each memory one `ram_style` as Vivado reads it, and blanks the contents that change no count.

    Yosys is slow over each RAM whose contents differ from the last one's.
    """
    for _, memory in cells_of(design, "$mem_v2"):
        style = (memory.get_string_attribute("\\rom_style") or style_of(memory) or "auto").lower()
        writable = number(memory, "WR_PORTS") > 0
        if style == "distributed" and not writable:
            style = "logic"
        memory.set_string_attribute("\\rom_style", "")
        memory.set_string_attribute("\\ram_style", style)
        if writable or style == "block":
            set_depth(memory, number(memory, "SIZE"))


def round_block_ram_depths(design: Any) -> None:
    """On 7-series parts Vivado extends an inferred block RAM to a power of two (AMD's answer 61995)."""
    for _, memory in cells_of(design, "$mem_v2"):
        depth, style = number(memory, "SIZE"), style_of(memory)
        is_block = style == "block" or (style == "auto" and number(memory, "WR_PORTS") > 0)
        if is_block and depth > SHALLOWEST_BLOCK_RAM:
            set_depth(memory, 1 << (depth - 1).bit_length())


def set_depth(memory: Any, depth: int) -> None:
    """Leaves the contents undefined."""
    memory.setParam("\\SIZE", ys.Const(depth, 32))
    memory.setParam("\\INIT", ys.Const.from_string("x" * depth * number(memory, "WIDTH")))


def map_roms_to_luts(design: Any) -> None:
    for module, memory in cells_of(design, "$mem_v2"):
        is_rom = number(memory, "WR_PORTS") == 0 and number(memory, "RD_PORTS") == 1
        if is_rom and number(memory, "SIZE") > SMALL_ROM_WORDS:
            rom_to_luts(module, memory)


def rom_to_luts(module: Any, rom: Any) -> None:
    """A LUT for every 64 words of a bit, as in Vivado. From a tree of multiplexers, ABC makes up to three."""
    width, words, address = number(rom, "WIDTH"), number(rom, "SIZE"), rom.getPort("\\RD_ADDR")
    inputs = min(LUT_INPUTS, (words - 1).bit_length())
    banks = 1 << ((words - 1).bit_length() - inputs)
    contents = rom.getParam("\\INIT").as_string()[::-1].replace("x", "0")
    luts: dict[str, Any] = {}

    def lut(table: str) -> Any:
        if len(set(table)) < 2:
            return ys.SigSpec(ys.Const.from_string(table[:1] or "x"))
        if table not in luts:
            name = f"{rom.name.str()}.lut{len(luts)}"
            cell, luts[table] = (
                module.addCell(name, f"\\LUT{inputs}"),
                ys.SigSpec(module.addWire(f"{name}.O", 1)),
            )
            cell.setParam("\\INIT", ys.Const.from_string(table.ljust(1 << inputs, "0")[::-1]))
            cell.setPort("\\O", luts[table])
            for index in range(inputs):
                cell.setPort(f"\\I{index}", address.extract(index, 1))
        return luts[table]

    outputs = ys.SigSpec()
    for bank in range(banks):
        for bit in range(width):
            outputs.append(lut(contents[bit::width][bank << inputs :][: 1 << inputs]))
    if banks == 1:
        module.connect(rom.getPort("\\RD_DATA"), outputs)
    else:
        module.addBmux(
            f"{rom.name.str()}.banks",
            outputs,
            address.extract(inputs, banks.bit_length() - 1),
            rom.getPort("\\RD_DATA"),
        )
    module.remove(rom)


COMMANDS = {
    command.__name__: command
    for command in (
        split_word_multiplexers,
        prepare_memories,
        round_block_ram_depths,
        map_roms_to_luts,
    )
}

if __name__ == "__main__":
    whole = ys.Design()
    for line in filter(None, Path(sys.argv[1]).read_text().splitlines()):
        if line in COMMANDS:
            COMMANDS[line](whole)
        else:
            ys.run_pass(line, whole)
