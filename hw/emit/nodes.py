"""Writes a module for each node of a graph, with all that those modules need."""

import shutil
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sonoflow.hw.boards.board import Family
from sonoflow.hw.emit.library import stage_library
from sonoflow.hw.emit.names import PREFIX, node_module
from sonoflow.hw.ops.catalogue import RTL_FILES
from sonoflow.hw.ops.core.graph import Graph, Node
from sonoflow.hw.ops.core.operator import Operator, Parameters

NODES = "sonoflow_nodes.sv"
HERE = Path(__file__).parent
TEMPLATES = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters["node_module"] = node_module


def operands(op: Operator) -> str:
    """Its inputs as one Verilog vector, the first lowest, each value as wide as the module takes it."""
    parts = []
    for port, (tensor, lanes, wanted) in enumerate(
        zip(op.inputs, op.input_lanes, op.operand_bits, strict=True)
    ):
        data, bits = f"in{port}_data", tensor.bits
        if wanted == bits:
            parts.append(data)
            continue
        for low in range(0, lanes * bits, bits):
            fill = f"{data}[{low + bits - 1}]" if tensor.signed else "1'b0"
            parts += [f"{data}[{low}+:{bits}]", f"{{{wanted - bits}{{{fill}}}}}"]
    return "{" + ", ".join(reversed(parts)) + "}"


def write_nodes(graph: Graph, family: Family, folder: Path) -> list[str]:
    """Returns the sources' names, in the order in which they compile."""
    memories = {node: node.op.memory_files() for node in graph.nodes}
    for node, files in memories.items():
        for ending, text in files.items():
            (folder / f"{PREFIX}{node.name}_{ending}").write_text(text)

    def parameters(node: Node) -> Parameters:
        files: Parameters = {"FILES": f'"{PREFIX}{node.name}_"'} if memories[node] else {}
        return node.op.parameters() | node.op.build_parameters(family) | files

    template = TEMPLATES.get_template(f"{NODES}.j2")
    (folder / NODES).write_text(template.render(graph=graph, parameters=parameters, operands=operands))
    ours = [Path(shutil.copy(file, folder)).name for file in RTL_FILES]
    return [*stage_library(folder), *ours, NODES]
