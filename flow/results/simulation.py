"""sim/results.json."""

from sonoflow.flow.results.record import Record
from sonoflow.hw.sim.simulation import VideoTiming


class SimulationResults(Record):
    frames: int
    """How many frames were sent back to back."""
    mismatched_pixels: int
    """The pixels that differed from the integer model's."""
    cycles_per_frame: int
    """The longest distance between the ends of consecutive frames."""
    latency_cycles: int
    """From a frame's first input beat to its first output beat, for the slowest frame."""
    video: VideoTiming | None
    load_cycles: int | None
    """The time to load a preset, from a bus master that never pauses."""
