"""Packages a video core as a Vivado IP, with its example and its C driver."""

from sonoflow.flow import layout
from sonoflow.flow.runner import Workspace
from sonoflow.flow.stages.stage import BuildStage


class Ip(BuildStage):
    name = "ip"
    step = "compile"
    needs = ("compile",)
    outputs = (layout.IP,)

    def applies(self) -> bool:
        return self.request.shell.video

    def options(self) -> object:
        request = self.request
        return [request.board, request.clock_mhz, request.model.name]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.flow.networks import BuildFolder
        from sonoflow.hw.backends.ip import write_ip

        request = self.request
        write_ip(
            workspace.output / layout.IP,
            rtl=self.folder / layout.RTL,
            board=request.board,
            clock_mhz=request.clock_mhz,
            preset=BuildFolder(self.folder).own_preset(request.model.name),
        )
