"""Takes a QONNX graph all the way to a simulator."""

from dataclasses import dataclass
from pathlib import Path

from sonoflow.hw.boards import load_board
from sonoflow.hw.emit.core import Core, sources
from sonoflow.hw.emit.shell import DMA
from sonoflow.hw.emit.stitch import write_rtl
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.core.graph import Graph
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.hw.plan.design import Design
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.verilator import build_simulator


@dataclass(frozen=True)
class BuiltCore:
    design: Design
    graph: Graph
    rtl: Path
    simulator: Path
    core: Core
    exact: IntegerModel


def design_for(qonnx, cycles, board="pynq-z2", shell=DMA) -> Design:
    lowered = lower(qonnx, loadable=shell.loadable)
    return Compiler(lowered, load_board(board), 100, shell.bus(lowered.geometry)).smallest(1e8 / cycles)


def build_core(design, folder, shell=DMA, **options) -> BuiltCore:
    rtl = folder / "rtl"
    write_rtl(design, shell, rtl)
    design.save(folder / "dataflow.onnx")
    build_simulator(
        design.graph,
        [rtl / name for name in sources(rtl)],
        folder / "core",
        log=folder / "core.log",
        shell=shell,
        **options,
    )
    return built_core(folder)


def built_core(folder) -> BuiltCore:
    design, rtl = Design.load(folder / "dataflow.onnx"), folder / "rtl"
    return BuiltCore(design, design.graph, rtl, folder / "core", Core.load(rtl), IntegerModel(design.graph))
