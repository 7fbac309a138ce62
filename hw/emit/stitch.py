"""Writes a design's RTL: FINN's for its nodes, ours for the rest, and the wiring between them."""

import hashlib
import shutil
from pathlib import Path

from sonoflow.hw.emit.core import TOP, Core
from sonoflow.hw.emit.nodes import TEMPLATES, write_nodes
from sonoflow.hw.ops.graph import INPUT
from sonoflow.hw.plan.design import Design

HERE = Path(__file__).parent


def write_rtl(design: Design, folder: Path) -> Core:
    graph = design.graph
    folder.mkdir(parents=True, exist_ok=True)
    names = write_nodes(graph, design.family, folder)
    names += [Path(shutil.copyfile(file, folder / file.name)).name for file in sorted(HERE.glob("rtl/*.sv"))]
    names.append(f"{TOP}.v")
    (folder / "files.f").write_text("\n".join(names) + "\n")
    context = {
        "nodes": graph.nodes,
        "wires": graph.wires,
        "geometry": graph.geometry,
        "input": INPUT,
        "output": graph.output,
    }

    def render(name: str, build_id: int) -> None:
        (folder / name).write_text(TEMPLATES.get_template(f"{name}.j2").render(context, build_id=build_id))

    render(f"{TOP}.v", 0)
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.iterdir()))).digest()
    core = Core(int.from_bytes(digest[:4], "big"), graph.geometry)
    render(f"{TOP}.v", core.build_id)
    core.save(folder)
    return core
