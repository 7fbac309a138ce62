"""Writes the network as QONNX, at the build's frame size."""

import onnx

from sonoflow.flow import layout
from sonoflow.flow.runner.running import Workspace, check_free
from sonoflow.flow.stages.stage import BuildStage


class Export(BuildStage):
    name = "export"
    needs = ("quantize", "import")
    outputs = (layout.QONNX,)

    def options(self) -> object:
        model = self.request.model
        return self.request.network_frame if model.description else model.digest

    def run(self, workspace: Workspace) -> None:
        model, qonnx = self.request.model, workspace.output / layout.QONNX
        if model.description is None:
            source = self.folder / layout.IMPORTED_QONNX if model.float_network else model.path
            onnx.save(onnx.load(source, format="protobuf"), qonnx)  # with any weights from a second file
            return

        from sonoflow.quantize.export import export

        width, height = self.request.network_frame
        export(self.folder / layout.CHECKPOINT, qonnx, width=width, height=height)

    def conclude(self) -> None:
        """The engines would take a stray file of either name for this network's float model."""
        if self.request.model.description is None:
            check_free(self.folder / layout.CHECKPOINT)
        if self.request.model.float_network is None:
            check_free(self.folder / layout.FLOAT_ONNX)
