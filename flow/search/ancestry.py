"""The shipped network from which a candidate gets its first weights.

A narrow network needs tens of thousands of steps to pass its verdict from nothing, and a search has a few
thousand.
"""

from dataclasses import replace

from sonoflow.flow.search.candidates import SHIPPED, Candidate
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.checkpoint import Checkpoint, Description
from sonoflow.model.networks.inheritance import reshaped


def inherited(candidate: Candidate) -> Checkpoint:
    return reshaped(checkpoint.read(checkpoint.locate(parent_of(candidate))), candidate.architecture)


def parent_of(candidate: Candidate) -> str:
    """The widest shipped network that the candidate can hold whole, or else the narrowest."""
    held = (
        name
        for name, shipped in SHIPPED.items()
        if all(theirs <= ours for theirs, ours in zip(shipped.widths, candidate.widths, strict=True))
    )
    return next(held, list(SHIPPED)[-1])


def ancestry() -> Description:
    """All the parents' runs together, so that patients whom any of them learned from are not held out."""
    parents = [checkpoint.describe(checkpoint.locate(name)) for name in SHIPPED]
    return replace(parents[0], history=tuple(run for parent in parents for run in parent.history))
