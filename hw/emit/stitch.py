"""Writes a design's RTL: FINN's for its nodes, ours for the rest, and the wiring between them."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from finn.util.settings import initialize_dummy_settings
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from sonoflow.board.tiling import Geometry
from sonoflow.hw.emit.core import TOP, Core
from sonoflow.hw.emit.library import stage_library
from sonoflow.hw.ops import graph

HERE = Path(__file__).parent
TEMPLATES = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.globals.update(graph=graph, op_of=getCustomOp)

# FINN asks for a part and a clock period, but for these nodes reads only the kind of DSP from them.
TYPICAL_PARTS = {"zynq7": "xc7z020clg400-1", "zynqmp": "xczu3eg-sbva484-1-i"}
TYPICAL_PERIOD_NS = 10


def geometry_of(model: ModelWrapper) -> Geometry:
    _, height, width, _ = model.get_tensor_shape(model.graph.input[0].name)
    scale = model.get_tensor_shape(model.graph.output[0].name)[2] // width
    alignment, halo = (int(model.get_metadata_prop(key)) for key in ("alignment", "halo"))
    return Geometry(width, height, scale, alignment, halo)


def generate_finn_nodes(model: ModelWrapper, family: str, folder: Path) -> list[str]:
    initialize_dummy_settings()
    scratch_model = ModelWrapper(model.model, make_deepcopy=True)  # the generators note their paths in it
    for node in scratch_model.graph.node:
        if node.domain == graph.OUR_DOMAIN:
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


def write_rtl(model: ModelWrapper, family: str, folder: Path) -> Core:
    folder.mkdir(parents=True, exist_ok=True)
    names = stage_library(folder) + generate_finn_nodes(model, family, folder)
    names += [Path(shutil.copyfile(file, folder / file.name)).name for file in sorted(HERE.glob("rtl/*.sv"))]
    names += ["sonoflow_nodes.sv", f"{TOP}.v"]
    (folder / "files.f").write_text("\n".join(names) + "\n")
    context = {"nodes": model.graph.node, "wires": graph.wires(model), "geometry": geometry_of(model)}
    context["input"], context["output"] = model.graph.input[0].name, model.graph.output[0].name

    def render(name: str, build_id: int) -> None:
        (folder / name).write_text(TEMPLATES.get_template(f"{name}.j2").render(context, build_id=build_id))

    render("sonoflow_nodes.sv", 0)
    render(f"{TOP}.v", 0)
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.iterdir()))).digest()
    core = Core(int.from_bytes(digest[:4], "big"), geometry_of(model))
    render(f"{TOP}.v", core.build_id)
    core.save(folder)
    return core
