"""Writes a design's RTL: its nodes, the shell round them, and the wiring between them all."""

import hashlib
import zlib
from dataclasses import replace
from pathlib import Path

from sonoflow.hw.emit.core import Core
from sonoflow.hw.emit.names import TOP, name_core
from sonoflow.hw.emit.nodes import TEMPLATES, write_nodes
from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.emit.shell_files import write_licences, write_shell_sources
from sonoflow.hw.ops.core.graph import INPUT, Graph
from sonoflow.hw.plan.design import Design

CRC_FILE = "sonoflow_preset_crc.dat"


def write_rtl(design: Design, shell: Shell, folder: Path) -> Core:
    graph = design.graph
    planned = (graph.wires[0].lanes, graph.wires[-1].lanes, graph.wires[0].tensor.bits, any(graph.steps))
    wanted = (*shell.beat_lanes(graph.geometry), shell.pixel_bits + shell.mask, shell.video)
    if planned != wanted or graph.loadable != shell.loadable:
        raise ValueError(f"The design was not lowered and planned for {shell}")

    folder.mkdir(parents=True, exist_ok=True)
    names = [*write_nodes(graph, design.family, folder), *write_shell_sources(folder), f"{TOP}.v"]
    (folder / "files.f").write_text("\n".join(names) + "\n")
    core = Core(0, graph.geometry, shell)
    if shell.loadable:
        words = graph.preset_words().astype("<u4")
        core = replace(core, preset_words=len(words), preset_crc=zlib.crc32(words.tobytes()))
        (folder / CRC_FILE).write_text(f"{core.preset_crc:08x}\n")

    # The id is a hash of the files as they are with an id of 0 and no name, so a preset fits under any name.
    write_top(graph, core, folder)
    hashed = [folder / name for name in names] + ([] if shell.loadable else sorted(folder.glob("*.dat")))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in hashed)).digest()
    core = replace(core, build_id=int.from_bytes(digest[:4], "big"))
    write_top(graph, core, folder)

    name_core(folder, shell.name)
    core.save(folder)
    write_licences(folder)
    return core


def write_top(graph: Graph, core: Core, folder: Path) -> None:
    template = TEMPLATES.get_template(f"{TOP}.v.j2")
    (folder / f"{TOP}.v").write_text(template.render(graph=graph, core=core, input=INPUT, crc_file=CRC_FILE))
