"""Finds the largest candidates that meet the goals, with no training."""

import json
import tempfile
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import torch

from sonoflow.flow.runner.digests import digest
from sonoflow.flow.search.candidates import Candidate
from sonoflow.flow.search.goal import Goal
from sonoflow.model.console import tell
from sonoflow.model.networks.checkpoint import Checkpoint, Description, write
from sonoflow.model.networks.generators import create
from sonoflow.model.networks.inference import weights_of
from sonoflow.model.writing import replacing
from sonoflow.quantize.calibration import calibrate
from sonoflow.quantize.twin import assign_bits, quantized_twin

LOOK_BEYOND = 3


def largest_that_fit(
    ladder: Sequence[Candidate], fits: Callable[[Candidate], bool], count: int
) -> list[Candidate]:
    """Bisects, and looks a little further, as widths that fold well may fit where smaller ones do not."""
    limit = bisect_left(ladder, True, key=lambda candidate: not fits(candidate))
    return list(islice(filter(fits, reversed(ladder[: limit + LOOK_BEYOND])), count))


def meets(goals: Sequence[Goal], checkpoint: Path) -> bool:
    quickest_first = sorted(goals, key=lambda goal: goal.frame[0] * goal.frame[1])
    return all(goal.is_met_by(checkpoint) for goal in quickest_first)


class Costing:
    """Keeps which candidates fit in the work folder, for a search that resumes."""

    def __init__(self, goals: Sequence[Goal], workdir: Path) -> None:
        task = digest([[asdict(goal) for goal in goals], version("sonoflow")])
        self._goals, self._file = goals, workdir / f"costs-{task[:16]}.json"
        self._fitting: dict[str, bool] = json.loads(self._file.read_text()) if self._file.exists() else {}

    def fits(self, candidate: Candidate) -> bool:
        name = str(candidate)
        if any(candidate.macs > goal.most_macs for goal in self._goals):
            return False
        if name not in self._fitting:
            with tempfile.TemporaryDirectory() as scratch:
                write(untrained(candidate), checkpoint := Path(scratch, "untrained.safetensors"))
                self._fitting[name] = meets(self._goals, checkpoint)
            with replacing(self._file) as temporary:
                temporary.write_text(json.dumps(self._fitting, indent=2) + "\n")
            outcome = "fits" if self._fitting[name] else "too large"
            tell(f"  {name}, {candidate.macs:,.0f} MACs a pixel: {outcome}")
        return self._fitting[name]


def untrained(candidate: Candidate) -> Checkpoint:
    """Calibrated on noise, so that its weights and sums use all their bits, as trained ones do."""
    network = create(candidate.architecture)
    bits = assign_bits(network, candidate.precision)
    noise = torch.rand(4, 1, 32, 32, generator=torch.Generator().manual_seed(0))
    twin = quantized_twin(network, bits, calibrate(network, bits, noise))
    return Checkpoint(Description(candidate.architecture, bits), weights_of(network), weights_of(twin))
