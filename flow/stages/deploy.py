"""Gathers what goes to the board, with frames whose right output is known."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from sonoflow.board.deployment import TestFrame
from sonoflow.board.tiling import Tiling
from sonoflow.flow import layout
from sonoflow.flow.data import UserData
from sonoflow.flow.deploy.folder import write_deploy
from sonoflow.flow.deploy.wheel import driver_version
from sonoflow.flow.provenance import accepted_harm, mark, provenance
from sonoflow.flow.results.simulation import SimulationResults
from sonoflow.flow.runner.digests import file_digest
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.bitstream import vivado_results
from sonoflow.flow.stages.stage import BuildStage

if TYPE_CHECKING:
    from sonoflow.flow.request import Request

TEST_FRAMES = 2


class Deploy(BuildStage):
    name = "deploy"
    needs = ("quantize", "import", "export", "compile", "simulate", "bitstream")
    outputs = (layout.DEPLOY,)

    def __init__(self, request: "Request", data: UserData | None) -> None:
        super().__init__(request)
        self.data = data if request.deploy_scans else None

    def options(self) -> object:
        request, bitstream = self.request, self._bitstream()
        labels = [request.board, request.clock_mhz, request.model.name, provenance(request).to_json()]
        return [
            labels,
            driver_version(),
            bitstream and file_digest(bitstream),
            self.data and self.data.digest,
        ]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.flow.engines.networks import BuildFolder
        from sonoflow.flow.scoring.demo import cine_inputs, origin_of_pictures, still_inputs
        from sonoflow.flow.scoring.samples import user_samples

        request, built = self.request, BuildFolder(self.folder)
        geometry, exact, floating = built.geometry, built.integer(), built.floating()
        if self.data:
            samples = islice(user_samples(request, self.data, geometry), TEST_FRAMES)
            cine = inputs = [next(Tiling(sample.input, geometry).frames()) for sample in samples]
            origin = "The frames are from the scans that the build was given."
        else:
            cine, inputs, origin = cine_inputs(geometry), still_inputs(geometry), origin_of_pictures(geometry)
        (workspace.output / layout.DEPLOY).mkdir()
        write_deploy(
            workspace.output / layout.DEPLOY,
            core=built.core,
            board=request.board,
            model_name=request.model.name,
            clock_mhz=request.clock_mhz,
            cycles_per_frame=SimulationResults.read(self.folder / layout.SIMULATION_RESULTS).cycles_per_frame,
            test_frames=[TestFrame(frame, exact(frame), floating(frame)) for frame in inputs],
            cine=cine,
            origin=origin,
            bitstream=self._bitstream(),
            preset=built.own_preset(request.model.name, accepted_harm(request)),
            provenance=provenance(request).to_json(),
            notices=[path for name in layout.NOTICES for path in (self.folder / layout.RTL).glob(name)],
        )
        mark(workspace.output / layout.DEPLOY, accepted_harm(request))

    def _bitstream(self) -> Path | None:
        results = vivado_results(self.request)
        return results.bitstream if results else None
