"""The one rule for every way out: a model that failed its verdict is refused, or else accepted and marked."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout

if TYPE_CHECKING:
    from sonoflow.flow.request import Request

ACCEPTED = "This model was let through with --accept-harm."
REMEDY = (
    "Train it for more steps, or start from the shipped weights with `sonoflow train --pretrained`. "
    "--accept-harm lets it through as it is, and marks all that is made from it."
)


class Unfit(SonoflowError):
    """A model failed its verdict, and its harm was not accepted."""


def admit(failure: str, *, accept_harm: bool) -> str:
    """`failure` is a failed verdict in words, or nothing. Returns the note that must go with the model."""
    if failure and not accept_harm:
        raise Unfit(f"{failure}\n{REMEDY}")
    return failure and f"{ACCEPTED}\n{failure}"


def failure_of_build(folder: Path) -> str:
    """As its score stage measured it."""
    path = folder / layout.SCORE_RESULTS
    verdict = json.loads(path.read_bytes()).get("verdict") if path.exists() else None
    return verdict["text"] if verdict and not verdict["passed"] else ""


def accepted_harm(request: "Request") -> str:
    """The note for what a build hands out. The score stage has stopped a build that may hand out nothing."""
    return admit(failure_of_build(request.out), accept_harm=True) if request.accept_harm else ""


def mark(folder: Path, note: str) -> None:
    if note:
        (folder / layout.ACCEPTED_HARM).write_text(f"{note}\n", encoding="utf-8")
