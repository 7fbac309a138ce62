"""Runs a Yosys script, in a process of its own because pyosys ends the interpreter on an error.

The script may use one more command, `map_roms`.
"""

import sys
from pathlib import Path
from typing import Any

from pyosys import libyosys as ys

LUT_INPUTS = 6
SMALL_ROM_WORDS = 16  # these are left to ABC, which merges them with the logic round them


def map_roms(design: Any) -> None:
    for module in design.all_selected_modules():
        for cell in list(module.selected_cells()):
            if cell.type == "$mem_v2" and number(cell, "WR_PORTS") == 0 and number(cell, "RD_PORTS") == 1:
                if cell.get_string_attribute("\\rom_style") == "block":
                    # The contents change no count, and Yosys is slow over each BRAM that differs.
                    cell.setParam("\\INIT", ys.Const(0, number(cell, "SIZE") * number(cell, "WIDTH")))
                elif number(cell, "SIZE") > SMALL_ROM_WORDS:
                    rom_to_luts(module, cell)


def number(cell: Any, name: str) -> int:
    return int(cell.getParam(f"\\{name}").as_int())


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


if __name__ == "__main__":
    whole = ys.Design()
    for command in filter(None, Path(sys.argv[1]).read_text().splitlines()):
        map_roms(whole) if command == "map_roms" else ys.run_pass(command, whole)
