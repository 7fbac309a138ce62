"""Scores the accelerator's arithmetic on real scans, and stops a model that makes them worse."""

from typing import TYPE_CHECKING

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout
from sonoflow.flow.data import UserData
from sonoflow.flow.runner import Workspace
from sonoflow.flow.stages.stage import BuildStage, save_results

if TYPE_CHECKING:
    from sonoflow.flow.request import Request


class Score(BuildStage):
    name = "score"
    step = "compile"
    needs = ("quantize", "import", "export", "compile")
    outputs = (layout.SCORE,)

    def __init__(self, request: "Request", data: UserData | None) -> None:
        super().__init__(request)
        self.data = data

    def options(self) -> object:
        return self.data and [self.data.digest, self.request.show_scans]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.flow.networks import BuildFolder
        from sonoflow.flow.quality import Judge
        from sonoflow.flow.samples import demo_samples, user_samples

        network = BuildFolder(self.folder)
        judge = Judge(network)
        shown = demo = demo_samples(network.geometry)
        scored = user_samples(self.request, self.data, network.geometry) if self.data else demo
        if self.request.show_scans:
            shown = scored
        results = {
            "quality": {
                "frames": len(scored),
                "frame_names": list(scored.names) if scored is shown else [],
                "reference": scored.origin,
                **judge.score(scored),
            },
            "pictures": [
                comparison.save(workspace.output / layout.SCORE, number)
                for number, comparison in enumerate(judge.compare(shown), 1)
            ],
            "pictures_of": shown.origin,
        }
        save_results(workspace.output / layout.SCORE_RESULTS, results)

    def conclude(self) -> None:
        quality = self.results(layout.SCORE_RESULTS)["quality"]
        before, after = quality["input"], quality["int"]
        if self.request.fine_tunes and self.request.reaches("deploy") and after["psnr"] < before["psnr"]:
            raise SonoflowError(
                f"The trained model makes its input worse: {before['psnr']:.2f} dB becomes "
                f"{after['psnr']:.2f} dB on {quality['reference']}. Train for more --steps."
            )
