"""The saved state from which an interrupted run carries on."""

import hashlib
from pathlib import Path

import torch
from torch import nn

from sonoflow.board.errors import SonoflowError
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.inference import weights_of
from sonoflow.model.training.trainer import State
from sonoflow.model.writing import replacing


def state_file(folder: Path, generator: nn.Module, training_set: TrainingSet, settings: object) -> Path:
    """It is named after all that decides a run's course, so that only the same run resumes from it."""
    scans = training_set.training + training_set.validation
    layout = len(training_set.training), [(scan.shape, scan.paired) for scan in scans]
    digest = hashlib.sha256(
        repr((checkpoint.FORMAT, generator, training_set.probe, layout, settings)).encode()
    )
    for weights in weights_of(generator).values():
        digest.update(weights.tobytes())
    for scan in scans:
        digest.update(scan.high.tobytes())
        if (low := scan.low) is not None:
            digest.update(low.tobytes())
    return folder / f"state-{digest.hexdigest()[:16]}.pt"


def load_state(path: Path) -> State:
    """Empty for a run that has not begun."""
    if not path.exists():
        return {}
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch has many ways to say that a file is damaged
        raise SonoflowError(
            f"The saved state {path} is damaged. Delete it to train from the start."
        ) from None


def save_state(state: State, path: Path) -> None:
    with replacing(path) as temporary:
        torch.save(state, temporary)
