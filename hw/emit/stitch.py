"""Writes a design's RTL: FINN's for its nodes, ours for the rest, and the wiring between them."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from finn.util.settings import initialize_dummy_settings
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from qonnx.custom_op.registry import getCustomOp

from sonoflow.hw.emit.core import TOP, Core
from sonoflow.hw.emit.library import stage_library
from sonoflow.hw.ops.finn_graph import to_finn
from sonoflow.hw.ops.graph import INPUT, Graph
from sonoflow.hw.plan.design import Design

HERE = Path(__file__).parent
TEMPLATES = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)

# FINN asks for a part and a clock period, but for these nodes reads only the kind of DSP from them.
TYPICAL_PARTS = {"zynq7": "xc7z020clg400-1", "zynqmp": "xczu3eg-sbva484-1-i"}
TYPICAL_PERIOD_NS = 10


def generate_finn_nodes(graph: Graph, family: str, folder: Path) -> list[str]:
    initialize_dummy_settings()
    scratch_model = to_finn(graph)
    for node in scratch_model.graph.node:
        if not node.domain.startswith("finn"):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            op = getCustomOp(node)
            op.set_nodeattr("code_gen_dir_ipgen", scratch)
            op.generate_hdl(scratch_model, TYPICAL_PARTS[family], TYPICAL_PERIOD_NS)
            for file in Path(scratch).iterdir():
                if file.name == "memblock.dat":
                    shutil.copy(file, folder / f"{node.name}_weights.dat")
                elif file.suffix in (".v", ".sv", ".dat"):
                    shutil.copy(file, folder)
    return sorted(file.name for file in folder.glob("n[0-9]*.*v"))


def write_rtl(design: Design, folder: Path) -> Core:
    graph = design.graph
    own = sorted([*HERE.glob("rtl/*.sv"), *HERE.parent.glob("ops/*.sv")], key=lambda file: file.name)
    folder.mkdir(parents=True, exist_ok=True)
    names = stage_library(folder) + generate_finn_nodes(graph, design.family, folder)
    names += [Path(shutil.copyfile(file, folder / file.name)).name for file in own]
    names += ["sonoflow_nodes.sv", f"{TOP}.v"]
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

    render("sonoflow_nodes.sv", 0)
    render(f"{TOP}.v", 0)
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.iterdir()))).digest()
    core = Core(int.from_bytes(digest[:4], "big"), graph.geometry)
    render(f"{TOP}.v", core.build_id)
    core.save(folder)
    return core
