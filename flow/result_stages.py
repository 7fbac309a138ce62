"""What a build leaves for people: the deploy folder and the report."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from onnx import NodeProto
from qonnx.custom_op.registry import getCustomOp
from tqdm import tqdm

from sonoflow.board.metrics import SSIM_WINDOW
from sonoflow.board.tiling import Frame, Tiling, pad
from sonoflow.flow import frames, layout
from sonoflow.flow.deploy import TestFrame, write_deploy
from sonoflow.flow.engines import BuildFolder
from sonoflow.flow.hardware_stages import built_design
from sonoflow.flow.report.page import Comparison, write_report
from sonoflow.flow.request import Request
from sonoflow.hw.backends import vivado
from sonoflow.hw.ops import graph
from sonoflow.hw.plan.compiler import Design
from sonoflow.model.evaluation import Score, Trial

REPORT_FORMAT = 1
TEST_FRAMES = 2
PICTURES = 4
DETAILS = ("PE", "SIMD", "parallel_window", "depth", "depths", "ram_style", "inWidth", "outWidth")


def read_results(request: Request, name: str) -> Any:
    path = request.out / name
    return json.loads(path.read_text()) if path.exists() else None


def deploy(request: Request, bitstream: vivado.Results | None, scratch: Path) -> None:
    built = BuildFolder(request.out)
    geometry, exact, floating = built.core.geometry, built.integer(), built.floating()
    if request.deploy_scans:
        scans = frames.scored_scans(request, geometry)[0][:TEST_FRAMES]
        cine = inputs = [
            next(Tiling(Trial.of(scan, geometry.scale).input, geometry).frames()) for scan in scans
        ]
    else:
        cine, inputs = frames.cine_inputs(geometry), frames.demo_inputs(geometry, TEST_FRAMES)
    (scratch / layout.DEPLOY).mkdir()
    write_deploy(
        scratch / layout.DEPLOY,
        core=built.core,
        board=request.board,
        model_name=request.model.name,
        clock_mhz=request.clock_mhz,
        cycles_per_frame=read_results(request, layout.SIMULATION_RESULTS)["cycles_per_frame"],
        test_frames=[TestFrame(frame, exact(frame), floating(frame)) for frame in inputs],
        cine=cine,
        bitstream=bitstream.bitstream if bitstream else None,
    )


def compare(image: Frame, reference: Frame) -> Score:
    """A frame smaller than SSIM's window is mirrored to fill it."""
    height, width = (max(side, SSIM_WINDOW) for side in image.shape)
    return Score.of(pad(image, height, width), pad(reference, height, width))


def score(request: Request) -> tuple[dict[str, Any], list[Comparison]]:
    built = BuildFolder(request.out)
    scans, truth = frames.scored_scans(request, built.core.geometry)
    trials = [Trial.of(scan, built.core.geometry.scale) for scan in scans]
    engines = {"float": built.floating(), "int": built.integer(), "brevitas": built.brevitas()}
    outputs = {
        name: [engine(trial.input) for trial in tqdm(trials, f"scoring {name}", leave=False, disable=None)]
        for name, engine in engines.items()
    }
    outputs["input"], references = [trial.baseline for trial in trials], [trial.reference for trial in trials]
    quality = {
        "frames": len(scans),
        "frame_names": [scan.name for scan in scans],
        "reference": truth,
        **{
            name: asdict(Score.mean([*map(compare, outputs[name], references)]))
            for name in ("input", "float", "int")
        },
        "int_vs_brevitas_db": min(score.psnr for score in map(compare, outputs["int"], outputs["brevitas"])),
    }
    names = [scan.name for scan in scans]
    pictures = [*map(Comparison, names, outputs["input"], outputs["float"], outputs["int"], references)]
    return quality, pictures[:: -(-len(pictures) // PICTURES)]


def describe_node(design: Design, node: NodeProto, counted: Any) -> dict[str, Any]:
    settings, op = graph.attributes(node), getCustomOp(node)
    return {
        "name": node.name,
        "layer": node.doc_string,
        "op": node.op_type.removesuffix("_rtl"),
        "detail": ", ".join(f"{name} {settings[name]}" for name in DETAILS if settings.get(name)),
        "cycles": int(max(op.get_exp_cycles(), op.get_number_output_values())),
        "resources": counted["nodes"][node.name] if counted else None,
    }


def report(request: Request, bitstream: vivado.Results | None, scratch: Path) -> None:
    design, core, hertz = built_design(request), BuildFolder(request.out).core, request.clock_mhz * 1e6
    rtl, counted = (
        read_results(request, layout.SIMULATION_RESULTS),
        read_results(request, layout.SYNTHESIS_RESULTS),
    )
    if rtl:
        cycles = rtl["cycles_per_frame"]
        rtl |= {"fps": hertz / cycles, "dsp_utilization": design.dsp_utilization(cycles)}
    resources = counted and {**counted["total"], "source": "yosys"}
    nodes = [describe_node(design, node, counted) for node in design.model.graph.node]
    working = [node for node in nodes if f"{node['op']}_rtl" not in (graph.FIFO, graph.CONVERTER)]
    quality, pictures = score(request)
    facts = {
        "format": REPORT_FORMAT,
        "board": request.board.name,
        "part": request.board.part,
        "model": request.model.name,
        "build_id": f"{core.build_id:08x}",
        "frame": list(request.frame),
        "output_frame": [side * core.geometry.scale for side in request.frame],
        "clock_mhz": request.clock_mhz,
        "useful_macs_per_frame": design.useful_macs,
        "rtl": rtl,
        "resources": {**asdict(bitstream.resources), "source": "vivado"} if bitstream else resources,
        "budget": asdict(request.board.budget),
        "available": asdict(request.board.resources),
        "predicted": {
            "cycles_per_frame": design.cycles,
            "fps": hertz / design.cycles,
            "resources": asdict(design.resources),
        },
        "quality": quality,
        "timing": counted and counted["timing"],
        "vivado": bitstream
        and {
            "version": bitstream.version,
            "slack_ns": bitstream.slack_ns,
            "resources": asdict(bitstream.resources),
        },
        "bitstream": bitstream and str(bitstream.bitstream.relative_to(request.out)),
        "bottleneck": max(working, key=lambda node: node["cycles"])["name"],
        "nodes": nodes,
    }
    write_report(scratch, facts, pictures)
