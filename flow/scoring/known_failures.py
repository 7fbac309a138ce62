"""Whether the weights that `enhance` is to run failed their verdict, found without holding it up."""

from pathlib import Path

from sonoflow.board.preset import Preset
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.runner.cache import cached
from sonoflow.flow.runner.digests import digest
from sonoflow.flow.scoring.acceptance import failure_of_build


def known_failure(weights: ModelFile | Path, preset: Path | None = None) -> str:
    """Of a model or a build folder: the failed verdict in words, or nothing."""
    if preset:
        return Preset.load(preset).note
    if isinstance(weights, Path):
        return failure_of_build(weights)
    if weights.is_named or weights.float_network:  # the first passes, and the second has no verdict
        return ""

    def measure() -> bytes:
        from sonoflow.flow.scoring.verdicts import failure_of

        return failure_of(weights).encode()

    name = digest([weights.digest, weights.pixel_range])[:16]
    return cached("verdicts", f"{name}.txt", "sonoflow.flow.scoring.verdicts", measure).decode()
