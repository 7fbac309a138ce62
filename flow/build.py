"""Takes a request through its stages."""

import json
from typing import Any

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout
from sonoflow.flow.data import UserData
from sonoflow.flow.request import Request
from sonoflow.flow.runner.running import Runner
from sonoflow.flow.scoring.verdict import VerdictFailed
from sonoflow.flow.stages.bitstream import Bitstream
from sonoflow.flow.stages.compile import Compile
from sonoflow.flow.stages.deploy import Deploy
from sonoflow.flow.stages.export import Export
from sonoflow.flow.stages.float_import import FloatImport
from sonoflow.flow.stages.ip import Ip
from sonoflow.flow.stages.quantize import Quantize
from sonoflow.flow.stages.report import Report
from sonoflow.flow.stages.score import Score
from sonoflow.flow.stages.simulate import RtlMismatch, Simulate, TooSlow
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.flow.stages.synth import Synth
from sonoflow.flow.stages.train import Train
from sonoflow.model.console import tell
from sonoflow.model.media.problems import Skipped

MOST_REFOLDS = 3


def run_build(request: Request) -> dict[str, Any] | None:
    """Returns the report, which exists once there is a design."""
    with Skipped() as skipped:
        return Build(request, skipped).run()


class Build:
    def __init__(self, request: Request, skipped: Skipped) -> None:
        description = request.model.description
        scale = description.scale if description else 1
        data = UserData(request.data, skipped, scale=scale, parent=description) if request.data else None

        self._request, self._compile = request, Compile(request)
        self._bitstream = Bitstream(request)
        self._learning: list[BuildStage] = [Train(request, data), Quantize(request, data)]
        self._deliveries: list[BuildStage] = [Ip(request), Deploy(request, data), Report(request)]
        # The stages of one group run side by side.
        self._hardware: list[list[BuildStage]] = [
            [self._compile],
            [Score(request, data)],
            [Simulate(request), Synth(request)],
            [self._bitstream],
        ]
        self._network = [*self._learning, FloatImport(request, data, self._compile.design), Export(request)]
        self.stages = [*self._network, *(s for group in self._hardware for s in group), *self._deliveries]
        self._runner = Runner(request.out, self.stages)

    def run(self) -> dict[str, Any] | None:
        with self._runner.locked():
            self._check_before_learning()
            for stage in self._network:
                self._run(stage)
            self._make_hardware()
            for stage in self._deliveries:
                self._run(stage)
            report = self._request.out / layout.REPORT
            return json.loads(report.read_bytes()) if self._request.reaches("compile") else None

    def _check_before_learning(self) -> None:
        """The trained network will have the starting one's shape, so a design out of reach shows now."""
        request, description = self._request, self._request.model.description
        if not (request.fine_tunes and request.reaches("compile") and description and description.quantized):
            return
        if all(self._runner.is_current(stage.name) for stage in self._learning if stage.applies()):
            return
        with request.model.as_qonnx(request.network_frame) as qonnx:
            self._compile.design(qonnx)

    def _make_hardware(self, aims: tuple[float, ...] = ()) -> None:
        """A design that misses its rate in simulation is folded again, for as long as that gives another."""
        try:
            for group in self._hardware:
                self._run(*group)
        except TooSlow as shortfall:
            if self._request.folding or shortfall.aim_cycles in aims or len(aims) == MOST_REFOLDS:
                raise
            tell(f"{shortfall} Folding it again.")
            self._compile.aim_for(shortfall.aim_cycles)
            self._make_hardware((*aims, shortfall.aim_cycles))

    def _run(self, *group: BuildStage) -> None:
        due = []
        for stage in group:
            if not stage.applies() or stage.is_lacking():
                self._runner.clear(stage.name)
            if stage.applies() and self._request.reaches(stage.step):
                due.append(stage)
            else:  # an earlier build's files may stay, as long as they are true of this one
                self._runner.clear_if_outdated(stage.name)
        try:
            self._runner.run(*(stage.name for stage in due))
        except RtlMismatch:
            self._withdraw_deliveries()
            raise
        try:
            for stage in due:
                stage.conclude()
        except SonoflowError as error:
            if isinstance(error, VerdictFailed):
                self._runner.clear(self._bitstream.name)
            self._withdraw_deliveries()
            raise

    def _withdraw_deliveries(self) -> None:
        """So that nobody takes a design that failed to a board."""
        for delivery in self._deliveries:
            self._runner.clear(delivery.name)
