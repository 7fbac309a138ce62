"""Packages a video core as a Vivado IP, with its testbench, its example and its C driver."""

from sonoflow.board.deployment import TestFrame
from sonoflow.flow import layout
from sonoflow.flow.provenance import accepted_harm, mark, provenance
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.hw.emit.shell_files import licence_file
from sonoflow.hw.plan.design import Design

TEST_FRAMES = 2
SPARE_CYCLES = 1.02  # the testbench's source stays this far from the calculated limit


class Ip(BuildStage):
    name = "ip"
    step = "compile"
    needs = ("compile", "simulate")
    outputs = (layout.IP,)

    def _test_frames(self) -> list[TestFrame]:
        from sonoflow.flow.engines.networks import BuildFolder
        from sonoflow.flow.scoring.demo import demo_inputs
        from sonoflow.hw.sim.simulation import expected_output

        built = BuildFolder(self.folder)
        frames = built.core.shell.test_frames(demo_inputs(built.geometry, TEST_FRAMES))
        return [TestFrame(frame, expected_output(built.graph, frame), None) for frame in frames]

    def _frame_cycles(self) -> float:
        design = Design.load(self.folder / layout.DATAFLOW)
        return SPARE_CYCLES * design.cycles / self.request.active_share

    def _weights(self) -> str:
        origin = provenance(self.request)
        return f"{self.request.model.name} (SHA-256 of {origin.weights_file}: {origin.weights_sha256})"

    def applies(self) -> bool:
        return self.request.shell.video

    def options(self) -> object:
        request = self.request
        return [request.board, request.clock_mhz, self._weights(), accepted_harm(request)]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.flow.engines.networks import BuildFolder
        from sonoflow.hw.backends.ip import write_ip

        request, note = self.request, accepted_harm(self.request)
        write_ip(
            workspace.output / layout.IP,
            rtl=self.folder / layout.RTL,
            test_frames=self._test_frames(),
            frame_cycles=self._frame_cycles(),
            frames_licence=licence_file("pydicom"),  # they are cut from its scans
            model=self._weights(),
            simulated=(self.folder / layout.SIMULATION_RESULTS).exists(),
            board=request.board,
            clock_mhz=request.clock_mhz,
            preset=BuildFolder(self.folder).own_preset(request.model.name, note),
        )
        mark(workspace.output / layout.IP, note)
