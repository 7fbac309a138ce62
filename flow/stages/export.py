"""Writes the network as QONNX, at the build's frame size."""

import shutil

from sonoflow.flow import layout
from sonoflow.flow.runner import Workspace, check_free
from sonoflow.flow.stages.stage import BuildStage


class Export(BuildStage):
    name = "export"
    needs = ("quantize",)
    outputs = (layout.QONNX,)

    def options(self) -> object:
        model = self.request.model
        return self.request.network_frame if model.description else model.digest

    def run(self, workspace: Workspace) -> None:
        qonnx = workspace.output / layout.QONNX
        if self.request.model.description is None:
            shutil.copyfile(self.request.model.path, qonnx)
            return

        from sonoflow.quantize.export import export

        width, height = self.request.network_frame
        export(self.folder / layout.CHECKPOINT, qonnx, width=width, height=height)

    def conclude(self) -> None:
        if self.request.model.description is None:  # the engines would take it for this network's
            check_free(self.folder / layout.CHECKPOINT)
