"""Writes a module for each node of a graph, with all that those modules need."""

import shutil
import tempfile
from pathlib import Path

from finn.util.settings import initialize_dummy_settings
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from qonnx.custom_op.registry import getCustomOp

from sonoflow.hw.boards.board import Family
from sonoflow.hw.emit.library import stage_library
from sonoflow.hw.ops.finn_graph import to_finn
from sonoflow.hw.ops.graph import Graph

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


def write_nodes(graph: Graph, family: Family, folder: Path) -> list[str]:
    """Returns the sources' names, in the order in which they compile."""
    names = stage_library(folder) + generate_finn_nodes(graph, family, folder)
    names += [Path(shutil.copy(file, folder)).name for file in sorted(HERE.parent.glob("ops/*.sv"))]
    (folder / "sonoflow_nodes.sv").write_text(
        TEMPLATES.get_template("sonoflow_nodes.sv.j2").render(nodes=graph.nodes)
    )
    return [*names, "sonoflow_nodes.sv"]
