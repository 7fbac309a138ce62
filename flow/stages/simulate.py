"""Proves in Verilator that the RTL gives the integer model's pixels, and counts its cycles."""

from dataclasses import replace

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.flow import layout
from sonoflow.flow.results.simulation import SimulationResults
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.scoring.demo import demo_inputs
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.hw import tools
from sonoflow.hw.emit.core import sources
from sonoflow.hw.plan.design import Design
from sonoflow.hw.sim.simulation import prove
from sonoflow.hw.sim.verilator import build_simulator
from sonoflow.model.console import tell

FRAMES = 3


class TooSlow(SonoflowError):
    """The compiler's count of cycles was too hopeful. A design that it counts at `aim_cycles` should do."""

    def __init__(self, message: str, aim_cycles: float) -> None:
        super().__init__(message)
        self.aim_cycles = aim_cycles


class RtlMismatch(SonoflowError):
    """The RTL did not do what the integer model does."""


class Simulate(BuildStage):
    name = "simulate"
    needs = ("compile",)
    outputs = (layout.SIMULATION,)

    def options(self) -> object:
        return [tools.VERILATOR_VERSION, self.request.waveform, self._source_cycles]

    @property
    def _source_cycles(self) -> float | None:
        """How often a video source, which cannot wait, sends a frame."""
        request = self.request
        return request.hertz / request.fps if request.fps and request.shell.video else None

    def is_lacking(self) -> bool:
        return self.request.waveform is not None and not self.request.waveform.path.exists()

    def run(self, workspace: Workspace) -> None:
        design = Design.load(self.folder / layout.DATAFLOW)
        waveform = self.request.waveform
        if waveform and waveform.first_cycle >= (cycles := FRAMES * design.cycles):
            raise UsageError(f"--waveform-from must be below {cycles:,}, about where the simulation ends.")
        graph, rtl, simulator = design.graph, self.folder / layout.RTL, workspace.output / layout.SIMULATOR
        files, log = [rtl / name for name in sources(rtl)], self.folder / layout.LOGS / "verilator.log"
        simulator.parent.mkdir()
        build_simulator(
            graph, files, simulator, log=log, shell=self.request.shell, waveform=waveform is not None
        )
        if waveform:
            tell(f"Writing the waveform to {waveform.path}")
        width, height = self.request.frame
        pictures = demo_inputs(replace(graph.geometry, width=width, height=height), FRAMES)
        frames = self.request.shell.test_frames(pictures)
        try:
            run = prove(graph, rtl, simulator, frames, frame_cycles=self._source_cycles, waveform=waveform)
        except SonoflowError as error:
            raise RtlMismatch(str(error)) from error
        assert run.mismatched_pixels is not None  # a proof counts them
        SimulationResults(
            frames=len(run.outputs),
            mismatched_pixels=run.mismatched_pixels,
            cycles_per_frame=run.cycles_per_frame,
            latency_cycles=run.latency_cycles,
            video=run.video,
            load_cycles=run.load_cycles,
        ).save(workspace.output / layout.SIMULATION_RESULTS)

    def conclude(self) -> None:
        request = self.request
        cycles = SimulationResults.read(self.folder / layout.SIMULATION_RESULTS).cycles_per_frame
        if request.cycles_allowed and cycles > request.cycles_allowed:
            predicted = Design.load(self.folder / layout.DATAFLOW).cycles
            raise TooSlow(
                f"The design makes {request.fps_at(cycles):.1f} fps in simulation, not {request.fps:g}.",
                aim_cycles=predicted * request.cycles_allowed / cycles,
            )
