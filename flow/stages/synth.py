"""Maps the RTL to the part's primitives in Yosys, to count them and to estimate the timing."""

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout
from sonoflow.flow.results.synthesis import SynthesisResults
from sonoflow.flow.runner.running import Workspace
from sonoflow.flow.stages.stage import BuildStage
from sonoflow.hw.backends.synthesis import synthesise
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.plan.design import Design
from sonoflow.hw.plan.units import roomier


class Synth(BuildStage):
    name = "synth"
    needs = ("compile",)
    outputs = (layout.SYNTHESIS,)

    def run(self, workspace: Workspace) -> None:
        design = Design.load(self.folder / layout.DATAFLOW)
        nodes, logs = design.graph.nodes, self.folder / layout.LOGS / "yosys"
        synthesis = synthesise(
            self.folder / layout.RTL,
            [node.name for node in nodes],
            design.family,
            logs,
            self.request.shell.name,
        )
        SynthesisResults(
            total=synthesis.total,
            nodes={node.name: synthesis.resources.get(node.name, Resources()) for node in nodes},
            timing=synthesis.timing_report({node.name for node in nodes if node.op.as_finn_node()}),
        ).save(workspace.output / layout.SYNTHESIS_RESULTS)
        synthesis.save_netlist(workspace.output / layout.NETLIST)

    def conclude(self) -> None:
        request, counted = self.request, SynthesisResults.read(self.folder / layout.SYNTHESIS_RESULTS).total
        if excess := counted.excess(request.budget):
            advice = roomier(Design.load(self.folder / layout.DATAFLOW), request.fps_at)
            raise SonoflowError(
                f"The design does not fit {request.board.room}: Yosys counts {' and '.join(excess)}. "
                f"{advice} Each node's count is in {self.folder / layout.SYNTHESIS_RESULTS}."
            )
