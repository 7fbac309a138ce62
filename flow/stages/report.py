"""Gathers what the other stages found into the report."""

from collections import Counter
from math import floor

from sonoflow.flow import layout
from sonoflow.flow.provenance import provenance
from sonoflow.flow.report import model
from sonoflow.flow.report.checks import list_checks
from sonoflow.flow.report.components import list_components
from sonoflow.flow.report.known_failures import known_failures
from sonoflow.flow.results.float_import import ImportResults
from sonoflow.flow.results.score import ScoreResults
from sonoflow.flow.results.simulation import SimulationResults
from sonoflow.flow.results.synthesis import SynthesisResults
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.bitstream import vivado_failed, vivado_results
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.hw.backends.power import estimate_power
from sonoflow.hw.backends.timing.estimate import TimingEstimate
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.core import Core
from sonoflow.hw.plan.design import Design, Prediction
from sonoflow.hw.sim.simulation import VideoTiming


class Report(BuildStage):
    name = "report"
    step = "compile"
    needs = ("quantize", "import", "compile", "score", "simulate", "synth", "bitstream", "ip", "deploy")
    outputs = (layout.REPORT, layout.REPORT_SCHEMA, layout.REPORT_PAGE, layout.SBOM)

    def options(self) -> object:
        request = self.request
        asked = [request.board, request.model.name, request.model.is_named, request.clock_mhz, request.fps]
        return [asked, self._vivado(), vivado_failed(request), provenance(request).to_json()]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.flow.report.files import write_report
        from sonoflow.flow.report.page import read_pictures

        scored = ScoreResults.read(self.folder / layout.SCORE_RESULTS)
        findings = self._findings(scored)
        report = model.Report(
            **dict(findings),
            checks=list_checks(findings, vivado_failed=vivado_failed(self.request)),
            known_failures=known_failures(findings),
            components=list_components(self.request, findings),
        )
        write_report(workspace.output, report, read_pictures(self.folder, scored))

    def _findings(self, scored: ScoreResults) -> model.Findings:
        request, board, shell = self.request, self.request.board, self.request.shell
        design, core = Design.load(self.folder / layout.DATAFLOW), Core.load(self.folder / layout.RTL)
        simulated = SimulationResults.read_if_there(self.folder / layout.SIMULATION_RESULTS)
        synthesised = SynthesisResults.read_if_there(self.folder / layout.SYNTHESIS_RESULTS)
        geometry, (vivado, bitstream) = core.geometry, self._vivado()
        # Where several are equally slow, one that computes says more than the FIFO before it.
        slowest = max(design.graph.nodes, key=lambda node: (node.op.cycles, not node.op.only_moves_values))
        return model.Findings(
            format=1,
            board=board.name,
            part=board.part,
            model=request.model.name,
            build_id=f"{core.build_id:08x}",
            clock_mhz=request.clock_mhz,
            requested_fps=request.fps,
            frame=request.frame,
            output_frame=(request.frame[0] * geometry.scale, request.frame[1] * geometry.scale),
            network_frame=(geometry.width, geometry.height),
            channels=(geometry.channels_in, geometry.channels_out),
            classes=geometry.classes,
            interface=shell.interface,
            pixels_per_beat=shell.pixels_per_beat if shell.video else None,
            pixel_bits=shell.pixel_bits,
            mask=shell.mask,
            loadable=shell.loadable,
            preset_words=core.preset_words if shell.loadable else None,
            useful_macs_per_frame=design.useful_macs,
            available=board.resources,
            reserve=board.reserve,
            budget=request.budget,
            predicted=model.Predicted(
                cycles_per_frame=design.cycles,
                fps=request.fps_at(design.cycles),
                resources=design.resources,
                utmost=self._alternative(design.utmost),
            ),
            rtl=self._simulated(simulated, design) if simulated else None,
            resources=_counted(vivado, synthesised),
            units=self._units(design),
            cascades=dict(sorted(Counter(design.cascades).items())),
            power=self._power(
                synthesised.total if synthesised else design.resources,
                simulated.cycles_per_frame if simulated else design.cycles,
            ),
            timing=self._timing(synthesised.timing) if synthesised else None,
            vivado=vivado,
            bitstream=bitstream,
            float_import=ImportResults.read_if_there(self.folder / layout.IMPORT_RESULTS),
            verdict=scored.verdict,
            quality=scored.quality,
            bottleneck=slowest.name,
            nodes=_nodes(design, synthesised),
            provenance=provenance(request),
        )

    def _simulated(self, results: SimulationResults, design: Design) -> model.Simulated:
        return model.Simulated(
            **results.model_dump(exclude={"video"}),
            video=self._video(results.video) if results.video else None,
            fps=self.request.fps_at(results.cycles_per_frame),
            dsp_utilization=design.dsp_utilization(results.cycles_per_frame),
        )

    def _video(self, timing: VideoTiming) -> model.Video:
        clock_mhz = self.request.clock_mhz
        shorter = [
            model.ShorterLine(pixels=pixels, line_cycles=cycles, line_us=cycles / clock_mhz)
            for pixels, cycles in timing.shorter_lines.items()
        ]
        return model.Video(
            **{key: value for key, value in vars(timing).items() if key != "shorter_lines"},
            shorter_lines=shorter,
            line_period_us=timing.line_cycles / clock_mhz,
            shortest_line_us=timing.shortest_line_cycles / clock_mhz,
        )

    def _power(self, resources: Resources, cycles: int) -> model.CorePower:
        request = self.request
        fps = request.fps or request.fps_at(cycles)
        busy = min(1, cycles * fps / request.hertz)
        estimate = estimate_power(resources, request.board, clock_mhz=request.clock_mhz, fps=fps, busy=busy)
        return model.CorePower(**vars(estimate), fps=fps)

    def _units(self, design: Design) -> model.MatrixUnits:
        kinds = Counter(node.op.kind for node in design.graph.nodes)
        return model.MatrixUnits(
            asked=design.units.asked,
            taken="any" if design.systolic_nodes else "finn",
            reason=design.units.reason,
            layers=model.LayerCounts(
                finn=kinds["matrix"], systolic=kinds["systolic"], depthwise=kinds["depthwise"]
            ),
            with_any=self._alternative(design.units.with_any),
        )

    def _alternative(self, other: Prediction | None) -> model.Alternative | None:
        """Its rate is rounded down, so that --fps can ask for it."""
        if other is None:
            return None
        return model.Alternative(
            fps=floor(10 * self.request.fps_at(other.cycles)) / 10, resources=other.resources
        )

    def _timing(self, estimate: TimingEstimate) -> model.Timing:
        request, fastest = self.request, floor(10_000 / estimate.estimated_ns) / 10
        return model.Timing(
            **vars(estimate),
            margin=1 - estimate.estimated_ns * request.clock_mhz / 1000,
            fastest_clock_mhz=fastest if request.shell.video else request.board.reachable_clock(fastest),
        )

    def _vivado(self) -> tuple[model.Vivado | None, str | None]:
        """Its results, and the bitstream's path."""
        results = vivado_results(self.request)
        if results is None:
            return None, None
        vivado = model.Vivado(
            version=results.version,
            slack_ns=results.slack_ns,
            resources=results.resources,
            power=results.power,
        )
        return vivado, str(results.bitstream.relative_to(self.folder)) if results.bitstream else None


def _counted(vivado: model.Vivado | None, synthesised: SynthesisResults | None) -> model.Counted | None:
    if vivado:
        return model.Counted(**vars(vivado.resources), source="vivado")
    return model.Counted(**vars(synthesised.total), source="yosys") if synthesised else None


def _nodes(design: Design, synthesised: SynthesisResults | None) -> list[model.Node]:
    return [
        model.Node(
            name=node.name,
            layer=node.layer,
            op=node.op.kind,
            detail=node.op.detail,
            cycles=node.op.cycles,
            resources=synthesised.nodes[node.name] if synthesised else None,
        )
        for node in design.graph.nodes
    ]
