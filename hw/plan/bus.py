"""What the plan must know of the shell round the graph."""

from dataclasses import dataclass, field

from sonoflow.hw.boards.resources import Resources


@dataclass(frozen=True)
class Bus:
    input_lanes: int = 8  # the values in a beat, at each end of the graph
    output_lanes: int = 8
    cost: Resources = field(default_factory=lambda: Resources(lut=185, ff=240))  # of the shell itself
