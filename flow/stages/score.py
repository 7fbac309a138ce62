"""Scores the accelerator's arithmetic on real scans, and stops a model that fails its verdict."""

from typing import TYPE_CHECKING

from sonoflow.flow import layout
from sonoflow.flow.data import UserData
from sonoflow.flow.provenance import mark
from sonoflow.flow.results.score import Quality, ScoreResults, VerdictSummary
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.scoring.verdict import admit, failure_of_build, learned_tone_in
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.model.console import tell_lines

if TYPE_CHECKING:
    from sonoflow.flow.request import Request


class Score(BuildStage):
    name = "score"
    step = "compile"
    needs = ("quantize", "import", "export", "compile")
    outputs = (layout.SCORE, f"{layout.RTL}/{layout.ACCEPTED_HARM}", f"{layout.RTL}/{layout.FAILED_VERDICT}")

    def __init__(self, request: "Request", data: UserData | None) -> None:
        super().__init__(request)
        self.data = data

    def options(self) -> object:
        return [self.request.accept_harm, self.data and [self.data.digest, self.request.show_scans]]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.flow.engines.networks import BuildFolder
        from sonoflow.flow.scoring.quality import Scorer
        from sonoflow.flow.scoring.samples import demo_samples, is_grey, user_samples
        from sonoflow.model.evaluation.target_picture import draw_targets
        from sonoflow.model.evaluation.verdict import judge
        from sonoflow.model.simulation.fit_picture import draw_fit

        request, network = self.request, BuildFolder(self.folder)
        scorer, tone = Scorer(network), learned_tone_in(self.folder / layout.QONNX)
        demo = demo_samples(network.geometry)
        scored = user_samples(request, self.data, network.geometry) if self.data else demo
        if not request.fine_tunes:  # if it does, the scores are of the very task that it learned
            scored = scored.allowing_for(tone)
        shown = demo if self.data and not request.show_scans else scored
        scores = scorer.score(scored)
        exact, verdict = network.integer_untiled(), None
        if is_grey(network.geometry):
            verdict = judge(exact, scale=network.geometry.scale, tone=tone)
        ScoreResults(
            # A network that sonoflow did not train may do any job, so it gets its figures and no verdict.
            verdict=VerdictSummary(**verdict.summary()) if verdict and tone else None,
            quality=Quality(
                targets=verdict.targets if verdict else None,
                harm=verdict.harm if verdict else None,
                frames=len(scored),
                frame_names=list(scored.names) if scored is shown else [],
                reference=scored.origin,
                real_pairs=scored.real_pairs,
                trained_on=scored.trained_on,
                **scores,
            ),
            pictures=list(scorer.save_pictures(shown, workspace.output / layout.SCORE)),
            pictures_of=shown.origin,
        ).save(workspace.output / layout.SCORE_RESULTS)
        failure, rtl = failure_of_build(workspace.output), workspace.output / layout.RTL
        if request.accept_harm:
            mark(rtl, admit(failure, accept_harm=True))
        else:
            mark(rtl, failure, layout.FAILED_VERDICT)
        if verdict and verdict.targets:
            draw_targets(exact, workspace.output / layout.TARGETS_PICTURE)
        if self.data and request.fine_tunes and (fit := self.data.training_set.fit):
            draw_fit(fit, workspace.output / layout.PROBE_FIT, show_scans=request.show_scans)

    def conclude(self) -> None:
        """A build that makes no ip/, vivado/ or deploy/ is an experiment, and gets only a warning."""
        request, failure = self.request, failure_of_build(self.folder)
        if request.shell.video or request.reaches("bitstream"):
            admit(failure, accept_harm=request.accept_harm)
        tell_lines(failure)
