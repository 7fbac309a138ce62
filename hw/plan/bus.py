"""What the plan must know of the shell round the graph."""

from dataclasses import dataclass, field

from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.graph import INPUT, Graph
from sonoflow.hw.plan.links import Inlet, Outlet


@dataclass(frozen=True)
class Bus:
    input_lanes: int = 8  # the values in a beat, at each end of the graph
    output_lanes: int = 8
    cost: Resources = field(default_factory=Resources)  # of the shell itself
    active_share: float = 1  # of a frame period, in which a frame must be done. The rest is video's blanking
    block_design_slices: int = 0  # of the part, which a build puts round the core
    resizes: bool = False  # whether each frame has a size of its own
    pixel_bits: int = 8
    mask: bool = False

    @property
    def outlet(self) -> Outlet:
        return Outlet(self.input_lanes)

    @property
    def inlet(self) -> Inlet:
        return Inlet(self.output_lanes)

    def cycles(self, graph: Graph) -> int:
        """The beats of a frame, at the busier end."""
        first, last = graph.tensors[INPUT], graph.tensors[graph.output]
        return max(first.size // self.input_lanes, last.size // self.output_lanes)
