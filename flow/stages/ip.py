"""Packages a video core as a Vivado IP, with its testbench, its example and its C driver."""

import shutil

from sonoflow.board.deployment import TestFrame
from sonoflow.flow import layout
from sonoflow.flow.runner import Workspace
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.flow.wheel import licence_of

TEST_FRAMES = 2
SPARE_RATE = 1.02  # with no --fps, the testbench stays this far below the calculated limit


class Ip(BuildStage):
    name = "ip"
    step = "compile"
    needs = ("compile",)
    outputs = (layout.IP,)

    def applies(self) -> bool:
        return self.request.shell.video

    def options(self) -> object:
        request = self.request
        return [request.board, request.clock_mhz, request.fps, request.model.name]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.flow.demo import demo_inputs
        from sonoflow.flow.networks import BuildFolder
        from sonoflow.hw.backends.ip import write_ip

        request = self.request
        built = BuildFolder(self.folder)
        exact, fps = built.integer(), request.fps or request.fps_at(SPARE_RATE * built.design.cycles)
        write_ip(
            workspace.output / layout.IP,
            rtl=self.folder / layout.RTL,
            board=request.board,
            clock_mhz=request.clock_mhz,
            test_frames=[
                TestFrame(each, exact(each), None) for each in demo_inputs(built.geometry, TEST_FRAMES)
            ],
            frame_cycles=request.hertz / fps,
            preset=built.own_preset(request.model.name),
        )
        # The test frames are cut from its scans.
        shutil.copyfile(licence_of("pydicom"), workspace.output / layout.IP / "LICENSE-pydicom.txt")
