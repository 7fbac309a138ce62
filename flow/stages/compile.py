"""Folds the network for the board, and writes its RTL."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from sonoflow.flow import layout
from sonoflow.flow.results.record import Record
from sonoflow.flow.runner.digests import digest, file_digest
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.model.networks.checkpoint import WEIGHTS

if TYPE_CHECKING:
    from sonoflow.hw.plan.design import Design

AIM = f"{layout.STATE}/aim.json"


class Aim(Record):
    """What a simulation that fell short of --fps taught: the cycles to aim for instead."""

    task: str
    cycles: float


class Compile(BuildStage):
    name = "compile"
    needs = ("export",)
    outputs = (layout.DATAFLOW, layout.FOLDING, layout.RTL, layout.RTL_HASHES)

    def options(self) -> object:
        folding = self.request.folding and [self.request.folding.entries, self.request.folding.defaults]
        return [self._task(), self._aim(), folding, self.request.model.description is not None]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.hw.emit.stitch import write_rtl
        from sonoflow.hw.plan.design import Design

        dataflow, rtl = workspace.output / layout.DATAFLOW, workspace.output / layout.RTL
        self.design(self.folder / layout.QONNX, self._aim()).save(dataflow)
        design = Design.load(dataflow)  # so that the RTL has nothing that the graph does not say
        (workspace.output / layout.FOLDING).write_text(design.folding)
        write_rtl(design, self.request.shell, rtl)
        if self.request.model.description:
            shutil.copyfile(WEIGHTS / layout.CREDIT, rtl / layout.CREDIT)
        hashes = [f"{file_digest(path)}  {layout.RTL}/{path.name}\n" for path in sorted(rtl.iterdir())]
        (workspace.output / layout.RTL_HASHES).write_text("".join(hashes))  # as `sha256sum -c` reads it

    def design(self, qonnx: Path, aim_cycles: float | None = None) -> "Design":
        from sonoflow.hw.lowering.passes import lower_file
        from sonoflow.hw.plan import units
        from sonoflow.hw.plan.compiler import Compiler

        request = self.request
        lowered = lower_file(qonnx, request.model.pixel_range, loadable=request.shell.loadable)
        compiler = Compiler(lowered, request.board, request.clock_mhz, request.shell.bus(lowered.geometry))
        if request.folding:
            return units.from_file(compiler, request.units, request.fps, request.folding)
        if aim_cycles is not None:
            # A refusal would name a rate that nobody asked for. The simulation has the last word.
            utmost = compiler.utmost(finns_only=request.units == "finn")
            return units.solved(compiler, request.units, request.fps_at(max(aim_cycles, utmost.cycles + 0.5)))
        return units.solved(compiler, request.units, request.fps)

    def aim_for(self, cycles: float) -> None:
        """Later builds of the same task remember it, and so do not fold twice."""
        Aim(task=self._task(), cycles=cycles).save(self.folder / AIM)

    def _aim(self) -> float | None:
        aim = Aim.read_if_there(self.folder / AIM)
        return aim.cycles if aim and aim.task == self._task() else None

    def _task(self) -> str:
        request, board = self.request, self.request.board
        network = [file_digest(self.folder / layout.QONNX), request.model.pixel_range]
        return digest(
            [network, request.shell, board.family, board.left, request.cycles_allowed, request.units]
        )
