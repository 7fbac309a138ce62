"""Scores the accelerator's arithmetic on real scans, and stops a model that makes them worse."""

from typing import TYPE_CHECKING

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout
from sonoflow.flow.data import UserData
from sonoflow.flow.runner import Workspace
from sonoflow.flow.stages.stage import BuildStage, save_results
from sonoflow.model.console import tell
from sonoflow.model.evaluation.verdict import why_checkpoint_is_worse, why_worse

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
        from sonoflow.model.simulation.fit_picture import draw_fit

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
                "real_pairs": scored.real_pairs,
                **judge.score(scored),
                "harm": judge.harm(),
            },
            "pictures": [
                comparison.save(workspace.output / layout.SCORE, number)
                for number, comparison in enumerate(judge.compare(shown), 1)
            ],
            "pictures_of": shown.origin,
        }
        save_results(workspace.output / layout.SCORE_RESULTS, results)
        if self.data and self.request.fine_tunes and (fit := self.data.training_set.fit):
            draw_fit(fit, workspace.output / layout.PROBE_FIT, show_scans=self.request.show_scans)

    def conclude(self) -> None:
        """A build that stops short of deploy/ is an experiment, and gets only a warning."""
        if complaint := self._why_worse():
            if self.request.reaches("deploy"):
                raise SonoflowError(complaint)
            tell(complaint)

    def _why_worse(self) -> str | None:
        """Only held-out patients count: a model for one probe may fairly do badly on the demo scans."""
        if self.request.fine_tunes:
            quality = self.results(layout.SCORE_RESULTS)["quality"]
            return why_worse(quality["input"]["psnr"], quality["int"]["psnr"])
        description = self.request.model.description
        return why_checkpoint_is_worse(description) if description else None
