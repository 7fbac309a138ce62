"""synth/results.json."""

from sonoflow.flow.results.record import Record
from sonoflow.hw.backends.timing.estimate import TimingEstimate
from sonoflow.hw.boards.resources import Resources


class SynthesisResults(Record):
    total: Resources
    nodes: dict[str, Resources]
    timing: TimingEstimate
