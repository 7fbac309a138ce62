"""What a memory costs in the FPGA."""

from math import ceil
from typing import Literal

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources

Style = Literal["distributed", "block"]
STYLES: tuple[Style, ...] = ("distributed", "block")
BRAM18_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
SHALLOWEST_BLOCK_RAM = 512
LUTS_PER_BRAM36 = 340  # the ratio of their budgets on the smaller parts


def block_ram(depth: int, width: int) -> Resources:
    depth = 1 << (depth - 1).bit_length()  # as Vivado rounds an inferred memory
    halves = min(ceil(depth / rows) * ceil(width / columns) for rows, columns in BRAM18_SHAPES)
    return Resources(bram36=halves / 2)


def distributed_ram(depth: int, width: int, family: Family) -> Resources:
    luts, columns = (4, 3) if family == "zynq7" else (8, 7)
    if depth <= 32:
        return Resources.of_logic(lut=luts * ceil(width / (2 * columns)), ff=width)
    banks = ceil(depth / 64)
    return Resources.of_logic(
        lut=luts * banks * ceil(width / columns) + width * ceil((banks - 1) / 3) + banks, ff=width
    )


def ram(depth: int, width: int, style: Style, family: Family) -> Resources:
    return block_ram(depth, width) if style == "block" else distributed_ram(depth, width, family)


def single_port_ram(depth: int, width: int) -> Resources:
    banks = ceil(depth / 64)
    return Resources.of_logic(lut=width * (banks + banks // 4), ff=width)


def rom(depth: int, width: int, style: Style) -> Resources:
    if style == "block":
        return block_ram(depth, width)
    distinct = min(width, 2**depth) if depth < 16 else width  # shallow columns repeat, and share their LUT
    banks = ceil(depth / 64)
    return Resources.of_logic(lut=distinct * (banks + ceil((banks - 1) / 3)) if depth > 2 else 0, ff=distinct)


def unconstrained_ram(depth: int, width: int, family: Family) -> Resources:
    """A memory with no ram_style, where Yosys prices a BRAM18 at about 64 LUTs."""
    if depth <= 2:
        return Resources.of_logic(lut=width, ff=(depth + 1) * width)
    in_blocks, in_luts = block_ram(depth, width), distributed_ram(depth, width, family)
    return in_blocks if 129 * in_blocks.bram36 < in_luts.lut else in_luts
