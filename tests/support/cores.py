"""Takes a QONNX graph all the way to a simulator."""

from dataclasses import dataclass
from pathlib import Path

from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.hw.boards import load_board
from sonoflow.hw.emit.core import Core, sources
from sonoflow.hw.emit.stitch import write_rtl
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.plan.compiler import Compiler, Design
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.verilator import build_simulator


@dataclass(frozen=True)
class BuiltCore:
    model: ModelWrapper
    rtl: Path
    simulator: Path
    core: Core
    exact: IntegerModel


def design_for(qonnx, cycles, board="pynq-z2") -> Design:
    return Compiler(lower(qonnx), load_board(board), 100).smallest(1e8 / cycles)


def build_core(design, folder, **options) -> BuiltCore:
    rtl = folder / "rtl"
    write_rtl(design.model, design.family, rtl)
    design.model.save(str(folder / "dataflow.onnx"))
    build_simulator(
        design.model,
        [rtl / name for name in sources(rtl)],
        folder / "core",
        log=folder / "core.log",
        **options,
    )
    return built_core(folder)


def built_core(folder) -> BuiltCore:
    model, rtl = ModelWrapper(str(folder / "dataflow.onnx")), folder / "rtl"
    return BuiltCore(model, rtl, folder / "core", Core.load(rtl), IntegerModel(model))
