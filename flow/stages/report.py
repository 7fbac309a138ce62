"""Gathers what the other stages found into report.json and report.html."""

from collections import Counter
from dataclasses import asdict
from math import floor
from typing import Any

from sonoflow.flow import layout
from sonoflow.flow.provenance import provenance
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.bitstream import vivado_results
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.hw.backends.power import estimate_power
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.core import Core
from sonoflow.hw.plan.design import Design, Prediction

FORMAT = 1


class Report(BuildStage):
    name = "report"
    step = "compile"
    needs = ("quantize", "compile", "score", "simulate", "synth", "bitstream")
    outputs = (layout.REPORT, layout.REPORT_PAGE)

    def options(self) -> object:
        return [self._task(), self._vivado(), provenance(self.request)]

    def run(self, workspace: Workspace) -> None:
        from sonoflow.flow.report.page import read_pictures, write_report

        scored = self.results(layout.SCORE_RESULTS)
        report = {
            "format": FORMAT,
            **self._task(),
            "verdict": scored["verdict"],
            "quality": scored["quality"],
            **self._design(),
            **self._vivado(),
            "provenance": provenance(self.request),
        }
        write_report(workspace.output, report, read_pictures(self.folder, scored))

    def _task(self) -> dict[str, Any]:
        request, board = self.request, self.request.board
        return {
            "board": board.name,
            "part": board.part,
            "model": request.model.name,
            "frame": list(request.frame),
            "clock_mhz": request.clock_mhz,
            "interface": request.shell.interface,
            "pixels_per_beat": request.shell.pixels_per_beat if request.shell.video else None,
            "pixel_bits": request.shell.pixel_bits,
            "mask": request.shell.mask,
            "budget": asdict(request.budget),
            "available": asdict(board.resources),
            "reserve": asdict(board.reserve),
        }

    def _design(self) -> dict[str, Any]:
        design = Design.load(self.folder / layout.DATAFLOW)
        core = Core.load(self.folder / layout.RTL)
        rtl, counted = self.results(layout.SIMULATION_RESULTS), self.results(layout.SYNTHESIS_RESULTS)
        if rtl:
            del rtl["predicted_cycles"]
            cycles = rtl["cycles_per_frame"]
            rtl |= {"fps": self.request.fps_at(cycles), "dsp_utilization": design.dsp_utilization(cycles)}
            if video := rtl["video"]:
                video["line_period_us"] = video["line_cycles"] / self.request.clock_mhz
                video["shortest_line_us"] = video["shortest_line_cycles"] / self.request.clock_mhz
                video["shorter_lines"] = [
                    {"pixels": int(pixels), "line_cycles": period, "line_us": period / self.request.clock_mhz}
                    for pixels, period in video["shorter_lines"].items()
                ]

        nodes = [
            {
                "name": node.name,
                "layer": node.layer,
                "op": node.op.kind,
                "detail": node.op.detail,
                "cycles": node.op.cycles,
                "resources": counted and counted["nodes"][node.name],
            }
            for node in design.graph.nodes
        ]
        # Where several are equally slow, one that computes says more than the FIFO before it.
        slowest = max(design.graph.nodes, key=lambda node: (node.op.cycles, not node.op.only_moves_values))
        geometry = core.geometry
        return {
            "build_id": f"{core.build_id:08x}",
            "output_frame": [side * geometry.scale for side in self.request.frame],
            "channels": [geometry.channels_in, geometry.channels_out],
            "classes": geometry.classes,
            "network_frame": [geometry.width, geometry.height],
            "loadable": core.shell.loadable,
            "preset_words": core.preset_words if core.shell.loadable else None,
            "useful_macs_per_frame": design.useful_macs,
            "rtl": rtl,
            "resources": counted and {**counted["total"], "source": "yosys"},
            "predicted": {
                "cycles_per_frame": design.cycles,
                "fps": self.request.fps_at(design.cycles),
                "resources": asdict(design.resources),
                "utmost": design.utmost and self._prediction(design.utmost),
            },
            "units": self._units(design),
            "cascades": {str(length): count for length, count in sorted(Counter(design.cascades).items())},
            "power": self._power(design, counted and counted["total"], rtl and rtl["cycles_per_frame"]),
            "timing": counted and self._timing(counted["timing"]),
            "bottleneck": slowest.name,
            "nodes": nodes,
        }

    def _power(self, design: Design, counted: dict[str, Any] | None, cycles: int | None) -> dict[str, Any]:
        """At the rate that was asked for, or else at the design's own."""
        request, cycles = self.request, cycles or design.cycles
        fps = request.fps or request.fps_at(cycles)
        resources = Resources(**counted) if counted else design.resources
        busy = min(1, cycles * fps / request.hertz)
        estimate = estimate_power(resources, request.board, clock_mhz=request.clock_mhz, fps=fps, busy=busy)
        return asdict(estimate) | {"fps": fps}

    def _units(self, design: Design) -> dict[str, Any]:
        choice, kinds = design.units, Counter(node.op.kind for node in design.graph.nodes)
        return {
            "asked": choice.asked,
            "taken": "any" if design.systolic_nodes else "finn",
            "reason": choice.reason,
            "layers": {
                "finn": kinds["matrix"],
                "systolic": kinds["systolic"],
                "depthwise": kinds["depthwise"],
            },
            "with_any": choice.with_any and self._prediction(choice.with_any),
        }

    def _prediction(self, other: Prediction) -> dict[str, Any]:
        """Its rate is rounded down, so that --fps can ask for it."""
        return {
            "fps": floor(10 * self.request.fps_at(other.cycles)) / 10,
            "resources": asdict(other.resources),
        }

    def _timing(self, estimate: dict[str, Any]) -> dict[str, Any]:
        """The estimate, against this build's clock."""
        longest_ns, request = estimate["estimated_ns"], self.request
        fastest = floor(10_000 / longest_ns) / 10
        return estimate | {
            "margin": 1 - longest_ns * request.clock_mhz / 1000,
            "fastest_clock_mhz": fastest if request.shell.video else request.board.reachable_clock(fastest),
        }

    def _vivado(self) -> dict[str, Any]:
        """Its count of the resources takes the place of Yosys's."""
        results = vivado_results(self.request)
        if results is None:
            return {"vivado": None, "bitstream": None}
        resources = asdict(results.resources)
        return {
            "vivado": {
                "version": results.version,
                "slack_ns": results.slack_ns,
                "resources": resources,
                "power": asdict(results.power),
            },
            "bitstream": results.bitstream and str(results.bitstream.relative_to(self.folder)),
            "resources": {**resources, "source": "vivado"},
        }
