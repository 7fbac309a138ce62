"""Writes Vivado's project, and runs Vivado in it where there is one."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout
from sonoflow.flow.provenance import accepted_harm, mark
from sonoflow.flow.runner.running import Workspace, set_aside
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.hw import tools
from sonoflow.hw.backends import vivado
from sonoflow.hw.plan.design import Design
from sonoflow.hw.plan.units import roomier

if TYPE_CHECKING:
    from sonoflow.flow.request import Request


class Bitstream(BuildStage):
    name = "bitstream"
    needs = ("compile",)
    outputs = (layout.VIVADO,)

    def options(self) -> object:
        return [self.request.board, self.request.clock_mhz, accepted_harm(self.request)]

    def run(self, workspace: Workspace) -> None:
        project = workspace.output / layout.VIVADO
        project.mkdir()
        advice = roomier(Design.load(self.folder / layout.DATAFLOW), self.request.fps_at)
        vivado.write_project(project, **_design(self.request), advice=advice)
        mark(project, accepted_harm(self.request))

    def costly(self) -> Path:
        return self.folder / layout.VIVADO_RESULTS

    def conclude(self) -> None:
        """Results may have been copied back from another machine, so they are looked for every time."""
        if _read_results(self.request):
            return
        if any(self.costly().glob("*")):
            set_aside(self.costly(), self.folder, "is incomplete, or is of another design or clock")
        if tools.vivado():
            vivado.run_vivado(self.folder / layout.VIVADO)
            _read_results(self.request)


def vivado_results(request: "Request") -> vivado.Results | None:
    """What Vivado made of this design, if it is sound. A fault is for the bitstream stage to report."""
    try:
        return _read_results(request)
    except SonoflowError:
        return None


def vivado_failed(request: "Request") -> bool:
    """Whether Vivado ran on this design, and left results that are unsound or incomplete."""
    try:
        _read_results(request)
    except SonoflowError:
        return True
    return False


def _read_results(request: "Request") -> vivado.Results | None:
    return vivado.read_results(request.out / layout.VIVADO, **_design(request))


def _design(request: "Request") -> dict[str, Any]:
    return {"rtl": request.out / layout.RTL, "board": request.board, "clock_mhz": request.clock_mhz}
