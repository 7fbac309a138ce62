"""Maps a core to Xilinx primitives, a few nodes to each Yosys process, and joins the results."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

from tqdm import tqdm

from sonoflow.hw import tools
from sonoflow.hw.boards.board import Family
from sonoflow.hw.emit.core import TOP

CELL_LIBRARY = Path(str(files("pyosys"))) / "share" / "xilinx"
NODES_PER_PROCESS = 24  # each process takes seconds to start, and they must share out evenly

READ_CELLS = "read_verilog -lib -specify +/xilinx/cells_sim.v; read_verilog -lib +/xilinx/cells_xtra.v"

# -nodsp leaves FINN's own DSP instances as the only ones. Vivado reads ram_style on a ROM as rom_style.
# The last steps are synth_xilinx's own with abc in place of the much slower abc9.
MAP = """
read_slang --ignore-assertions --ignore-timing --allow-use-before-declare --unroll-limit 100000 \
    primitives.sv -F files.f {selection}
setattr -mod -unset top
{read_cells}
{synth} -run prepare:map_memory
techmap -map shift_registers.v t:$bmux
attrmap -tocase ram_style
select -set roms t:$mem_v2 r:WR_PORTS=0 %i
attrmap -rename ram_style rom_style @roms
select -set lut_roms @roms a:rom_style=88'h{distributed} %i
setattr -set rom_style "block" @roms
setattr -set rom_style "logic" @lut_roms
memory_nordff @lut_roms
map_roms
{synth} -run map_memory:map_luts
opt_expr -mux_undef -noclkinv
abc -luts 2:2,3,6:5,10,20
clean
xilinx_srl -fixed -minlen 3
techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6
xilinx_dffopt
opt_lut_ins -tech xilinx
clean
select *
write_rtlil -selected {name}.il
"""
JOIN = """
{read_cells}
{read_parts}
hierarchy -check -top {top}
{write_verilog}
flatten -noscopeinfo
opt_clean -purge
select {top}
write_json -selected netlist.json
"""


def primitive_declarations() -> str:
    """The ports and parameters of the primitives that FINN instantiates. slang rejects their bodies."""
    library = "".join((CELL_LIBRARY / name).read_text() for name in ("cells_sim.v", "cells_xtra.v"))
    declaration = r"\s*(?:\(\*.*?\*\)\s*)*(?:parameter|input|output|wire) [^;]*;"
    header = rf"module (?:DSP48E1|DSP48E2|LUT6_2) ?\([^;]*;(?:{declaration})*"
    return "".join(f"(* blackbox *) {found}\nendmodule\n" for found in re.findall(header, library))


def map_to_primitives(
    rtl: Path, nodes: Sequence[str], family: Family, logs: Path, *, verilog: Path | None = None
) -> str:
    """Returns the flattened netlist as Yosys's JSON. `verilog` also gets it, in a form that simulates."""
    modules = [f"{node}_node" for node in nodes]
    groups = -(-len(modules) // NODES_PER_PROCESS)
    parts = {f"nodes{n}": " ".join(f"--top {module}" for module in modules[n::groups]) for n in range(groups)}
    parts["shell"] = " ".join([f"--top {TOP}", *(f"--blackboxed-module {module}" for module in modules)])
    synth = (
        f"synth_xilinx -family {'xc7' if family == 'zynq7' else 'xcup'} -flatten -noiopad -noclkbuf -nodsp"
    )

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(rtl, Path(scratch, "rtl")))
        shutil.copy(Path(__file__).with_name("shift_registers.v"), folder)
        (folder / "primitives.sv").write_text(primitive_declarations())

        def run(name: str, template: str, **fields: str) -> None:
            script = template.format(name=name, read_cells=READ_CELLS, **fields)
            (folder / f"{name}.ys").write_text(script)
            tools.run_logged(
                [sys.executable, "-m", "sonoflow.hw.backends.yosys.worker", f"{name}.ys"],
                log=logs / f"{name}.log",
                cwd=folder,
                name="Yosys",
            )

        def map_part(name: str) -> None:
            run(name, MAP, selection=parts[name], synth=synth, distributed=b"distributed".hex())

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for _ in tqdm(pool.map(map_part, parts), "synthesising", len(parts), leave=False, disable=None):
                pass
        read_parts = "\n".join(f"read_rtlil {name}.il" for name in parts)
        run(
            "join",
            JOIN,
            read_parts=read_parts,
            top=TOP,
            write_verilog="write_verilog -noattr netlist.v" * bool(verilog),
        )
        if verilog:
            shutil.copy(folder / "netlist.v", verilog)
        return (folder / "netlist.json").read_text()
