"""Quantizes a float ONNX network, calibrating and fine-tuning it on the user's images."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sonoflow.flow import layout
from sonoflow.flow.data import UserData
from sonoflow.flow.results.float_import import ImportResults
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.hw.plan.capacity import check_weights_fit
from sonoflow.model.console import tell
from sonoflow.quantize.float_import.pixel_range import with_range
from sonoflow.quantize.float_import.placement import DEFAULT_PRECISION

if TYPE_CHECKING:
    from sonoflow.flow.request import Request


class FloatImport(BuildStage):
    name = "import"
    step = "quantize"
    outputs = (layout.FLOAT_ONNX, layout.IMPORTED_QONNX, layout.IMPORT_RESULTS)

    def __init__(self, request: "Request", data: UserData | None, check: Callable[[Path], object]) -> None:
        """`check` may refuse a draft of the QONNX file, before the time for fine-tuning is spent."""
        super().__init__(request)
        self.data, self._check = data, check

    def applies(self) -> bool:
        return self.request.model.float_network is not None

    def options(self) -> object:
        request = self.request
        sources = [request.model.digest, self.data and self.data.digest]
        return [*sources, request.network_frame, request.steps, request.accept_harm]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.quantize.float_import.conversion import quantize_float

        request, network = self.request, self.request.model.float_network
        assert network and self.data
        if request.reaches("compile"):
            check_weights_fit([(n, DEFAULT_PRECISION.weights) for n in network.weight_counts], request.board)
        images = self.data.images(network.channels_in)
        network = with_range(network, images.training)
        network.save(workspace.output / layout.FLOAT_ONNX)
        imported = quantize_float(
            network,
            images,
            workspace.output / layout.IMPORTED_QONNX,
            frame=request.network_frame,
            steps=request.steps,
            check=self._check if request.reaches("compile") else None,
            accept_harm=request.accept_harm,
        )
        ImportResults(passed=imported.agreement.usable, text=imported.finding).save(
            workspace.output / layout.IMPORT_RESULTS
        )
        tell(imported.finding)
