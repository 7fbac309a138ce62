"""The stages from QONNX to a proven, counted core."""

import json
from dataclasses import asdict
from pathlib import Path

from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import UsageError
from sonoflow.flow import layout
from sonoflow.flow.frames import demo_inputs
from sonoflow.flow.request import Request
from sonoflow.hw.backends.yosys.mapping import map_to_primitives
from sonoflow.hw.backends.yosys.netlist import SHELL, count_resources, measure_depth, read_cells
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.core import Core, sources
from sonoflow.hw.emit.stitch import write_rtl
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.source import load_qonnx
from sonoflow.hw.ops import graph
from sonoflow.hw.plan.compiler import Compiler, Design
from sonoflow.hw.sim.simulation import prove
from sonoflow.hw.sim.verilator import build_simulator
from sonoflow.model.console import tell

SIMULATED_FRAMES = 3


def design_for(request: Request, qonnx: Path) -> Design:
    compiler = Compiler(lower(load_qonnx(qonnx), request.pixel_range), request.board, request.clock_mhz)
    return compiler.fastest() if request.fps is None else compiler.smallest(request.fps)


def built_design(request: Request) -> Design:
    return Design(ModelWrapper(str(request.out / layout.DATAFLOW)), request.board.family)


def save_results(path: Path, results: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(results, indent=2) + "\n")


def compile_design(request: Request, scratch: Path) -> None:
    design = design_for(request, request.out / layout.QONNX)
    design.model.save(str(scratch / layout.DATAFLOW))
    write_rtl(design.model, design.family, scratch / layout.RTL)


def simulate(request: Request, scratch: Path) -> None:
    design = built_design(request)
    if request.waveform and request.waveform.first_cycle >= (cycles := SIMULATED_FRAMES * design.cycles):
        raise UsageError(f"--waveform-from must be below {cycles:,}, about where the simulation ends.")
    model, rtl, simulator = design.model, request.out / layout.RTL, scratch / layout.SIMULATOR
    files, log = [rtl / name for name in sources(rtl)], request.out / layout.LOGS / "verilator.log"
    simulator.parent.mkdir()
    build_simulator(model, files, simulator, log=log, waveform=request.waveform is not None)
    frames = demo_inputs(Core.load(rtl).geometry, SIMULATED_FRAMES)
    if request.waveform:
        tell(f"Writing the waveform to {request.waveform.path}")
    run = prove(model, rtl, simulator, frames, waveform=request.waveform)
    results = {
        "frames": len(run.outputs),
        "mismatched_pixels": run.mismatched_pixels,
        "cycles_per_frame": run.cycles_per_frame,
        "latency_cycles": run.latency_cycles,
    }
    save_results(scratch / layout.SIMULATION_RESULTS, results)


def synthesise(request: Request, scratch: Path) -> None:
    design = built_design(request)
    nodes = {node.name: node for node in design.model.graph.node}
    logs = request.out / layout.LOGS / "yosys"
    cells = read_cells(map_to_primitives(request.out / layout.RTL, list(nodes), design.family, logs))
    counts, depth = count_resources(cells), measure_depth(cells)
    ours = {SHELL, *(name for name, node in nodes.items() if node.domain == graph.OUR_DOMAIN)}
    timing = {
        "deepest_path_levels": len(depth.deepest),
        "deepest_path": depth.describe_deepest(),
        "deepest_finn_levels": max(levels for owner, levels in depth.within.items() if owner not in ours),
        "deepest_own_levels": max(levels for owner, levels in depth.within.items() if owner in ours),
        "deepest_between_nodes_levels": depth.between,
    }
    per_node = {name: asdict(counts.get(name, Resources())) for name in nodes}
    total = asdict(sum(counts.values(), Resources()))
    save_results(scratch / layout.SYNTHESIS_RESULTS, {"total": total, "nodes": per_node, "timing": timing})
