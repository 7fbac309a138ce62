"""The Yosys scripts: one elaborates the core, one maps a part of it, and one joins the mapped parts."""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from sonoflow.hw.backends.yosys.cells import PRICES
from sonoflow.hw.boards.board import Family
from sonoflow.hw.emit.names import TOP

CELL_LIBRARY = Path(str(files("pyosys"))) / "share" / "xilinx"
PART = "part"  # every part is mapped under this name, so that equal parts give equal files

READ_SOURCES = (
    "read_slang --threads 1 --ignore-assertions --ignore-timing --allow-use-before-declare "
    "--unroll-limit 100000 primitives.sv -F files.f"
)
TIDY = "setattr -unset src -unset hdlname; setattr -mod -unset src -unset hdlname -unset top"

MEMORY_LIBRARIES = {
    "zynq7": "-lib +/xilinx/lutrams_xc5v.txt -D HAS_CASCADE",
    "zynqmp": "-lib +/xilinx/lutrams_xcu.txt -lib +/xilinx/urams.txt -D HAS_ADDRCE",
}
BLOCK_RAM_MAPS = {"zynq7": ["brams_xc6v_map.v"], "zynqmp": ["brams_xcu_map.v", "urams_map.v"]}

SPLIT_CARRY8 = Path(__file__).with_name("split_carry8.v")

# These are synth_xilinx's steps, with the commands of worker.py among them, and two differences.
# It infers no DSP, which leaves the matrix units' instances as the only ones.
# And abc maps each output for the fewest levels (`if -t`), in a fraction of the time that abc9 takes. Left to
# itself, it would save area by making every output as slow as the slowest, unaware of the logic that follows.
MAP = """
read_json {source}
read_rtlil -overwrite cells.il
techmap -map split_carry8.v
opt_expr
opt_clean
opt -nodffe -nosdff
fsm
opt
wreduce
peepopt
opt_clean
pmux2shiftx
techmap -map +/cmp2lut.v -map +/cmp2lcu.v -D LUT_WIDTH=6
alumacc
opt -fast
memory -nomap
split_word_multiplexers
attrmap -tocase ram_style -tocase rom_style
prepare_memories
{round_depths}
memory_libmap -logic-cost-rom 0.015625 -no-auto-huge -lib +/xilinx/brams_xc4v.txt \
    -D HAS_SIZE_36 -D HAS_MIXWIDTH_SDP {memory_libraries}
techmap -map +/xilinx/lutrams_xc5v_map.v -map block_rams.v
memory_nordff t:$mem_v2 r:WR_PORTS=0 %i
map_roms_to_luts
opt -fast -full
memory_map
opt -full
xilinx_srl -variable -minlen 3
techmap -map +/techmap.v -map +/xilinx/arith_map.v -D LUT_SIZE=6
opt -fast
techmap -map +/techmap.v -map +/xilinx/cells_map.v
clean
dfflegalize -cell $_DFFE_?P?P_ 01 -cell $_SDFFE_?P?P_ 01 -cell $_DLATCH_?P?_ 01
techmap -map +/xilinx/ff_map.v
opt_expr -mux_undef -noclkinv
abc -lut 6 -script +strash;dc2;dch,-f;if,-t;mfs2
clean
xilinx_srl -fixed -minlen 3
techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6
xilinx_dffopt
opt_lut_ins -tech xilinx
opt_clean -purge
setattr -unset src -unset hdlname -unset module_not_derived
select {part}
write_rtlil -selected {target}
"""


def elaboration(top: str, modules: Sequence[str]) -> str:
    """Writes MODULE.json for each node's module and for the top one, and cells.il for the primitives."""
    simplify = [TIDY, "memory_collect", "opt_clean -purge"]
    return "\n".join(
        [
            " ".join([READ_SOURCES, *(f"--top {module}" for module in modules)]),
            *simplify,
            *(f"json -o {module}.json {module}" for module in modules),
            "design -reset",
            " ".join([READ_SOURCES, f"--top {top}", *(f"--blackboxed-module {name}" for name in modules)]),
            *simplify,
            f"write_json {top}.json",
            "design -reset",
            # Each pass slows down with every module that the design holds, so keep only those that can occur.
            "read_verilog -lib +/xilinx/cells_sim.v +/xilinx/cells_xtra.v",
            "select " + " ".join(f"={kind}" for kind in PRICES),
            "write_rtlil -selected cells.il",
        ]
    )


def mapping(family: Family, source: str, target: str) -> str:
    return MAP.format(
        source=source,
        target=target,
        part=PART,
        memory_libraries=MEMORY_LIBRARIES[family],
        round_depths="round_block_ram_depths" if family == "zynq7" else "",
    )


def joining(mapped: Mapping[str, str], *, verilog: bool) -> str:
    """`mapped` has each module's file. Writes netlist.json, and netlist.v if asked."""
    return "\n".join(
        [
            "read_rtlil cells.il",
            *(f"read_rtlil {file}; rename {PART} {module}" for module, file in mapped.items()),
            f"hierarchy -check -top {TOP}",
            "write_verilog -noattr netlist.v" if verilog else "",
            "flatten -noscopeinfo",
            "opt_clean -purge",
            f"select {TOP}",
            "write_json -selected netlist.json",
        ]
    )


def primitive_declarations() -> str:
    """The ports and parameters of the primitives that the blocks instantiate. slang rejects their bodies."""
    library = "".join((CELL_LIBRARY / name).read_text() for name in ("cells_sim.v", "cells_xtra.v"))
    declaration = r"\s*(?:\(\*.*?\*\)\s*)*(?:parameter|input|output|wire) [^;]*;"
    header = rf"module (?:DSP48E1|DSP48E2|LUT6_2|LUT6|CARRY4|CARRY8) ?\([^;]*;(?:{declaration})*"
    return "".join(f"(* blackbox *) {found}\nendmodule\n" for found in re.findall(header, library))


def block_ram_map(family: Family) -> str:
    """Yosys's rules for block RAMs, less the lines that lay out their contents, which take seconds a RAM."""
    rules = "".join((CELL_LIBRARY / name).read_text() for name in BLOCK_RAM_MAPS[family])
    return re.sub(
        r"`PARAMS_INITP?_\w+", "", rules.replace("brams_defs.vh", str(CELL_LIBRARY / "brams_defs.vh"))
    )
