"""Maps the RTL to the part's primitives in Yosys, to count them and to estimate the timing."""

from dataclasses import asdict

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout
from sonoflow.flow.runner import Workspace
from sonoflow.flow.stages.stage import BuildStage, save_results
from sonoflow.hw.backends.yosys.mapping import map_to_primitives
from sonoflow.hw.backends.yosys.netlist import SHELL, count_resources, measure_depth, read_cells
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.plan.design import Design


class Synth(BuildStage):
    name = "synth"
    needs = ("compile",)
    outputs = (layout.SYNTHESIS,)

    def run(self, workspace: Workspace) -> None:
        design = Design.load(self.folder / layout.DATAFLOW)
        nodes = {node.name: node for node in design.graph.nodes}
        logs, family = self.folder / layout.LOGS / "yosys", design.family
        cells = read_cells(map_to_primitives(self.folder / layout.RTL, list(nodes), family, logs))
        counts, depth = count_resources(cells), measure_depth(cells)
        ours = {SHELL, *(name for name, node in nodes.items() if node.op.as_finn_node() is None)}
        timing = {
            "deepest_path_levels": len(depth.deepest),
            "deepest_path": depth.describe_deepest(),
            "deepest_finn_levels": max(levels for owner, levels in depth.within.items() if owner not in ours),
            "deepest_own_levels": max(levels for owner, levels in depth.within.items() if owner in ours),
            "deepest_between_nodes_levels": depth.between,
        }
        results = {
            "total": asdict(sum(counts.values(), Resources())),
            "nodes": {name: asdict(counts.get(name, Resources())) for name in nodes},
            "timing": timing,
        }
        save_results(workspace.output / layout.SYNTHESIS_RESULTS, results)

    def conclude(self) -> None:
        board, counted = self.request.board, Resources(**self.results(layout.SYNTHESIS_RESULTS)["total"])
        if excess := counted.excess(board.budget):
            where = board.name if board.reserve == Resources() else f"what is left of {board.name}"
            raise SonoflowError(
                f"The design does not fit {where}: Yosys counts {' and '.join(excess)}. A lower --fps "
                f"gives a smaller one. Each node's count is in {self.folder / layout.SYNTHESIS_RESULTS}."
            )
