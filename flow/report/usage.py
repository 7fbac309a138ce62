"""Each resource that the design uses, against its budget."""

from dataclasses import dataclass

from sonoflow.flow.report.model import Findings
from sonoflow.hw.boards.resources import LABELS


@dataclass(frozen=True)
class Usage:
    label: str
    used: float
    predicted: float
    budget: float
    reserved: float
    left: float  # of the part, after the reserve

    @property
    def failed(self) -> bool:
        return self.used > self.budget

    def __str__(self) -> str:
        return f"{number(self.used)} of {number(self.budget)} {self.label}"


def number(value: float) -> str:
    return f"{value:,.10g}"


def usage(report: Findings) -> list[Usage]:
    predicted, left = report.predicted.resources, report.available - report.reserve
    used = report.resources or predicted
    # With a bitstream the count is of the whole overlay, DMA included, and that may fill all that is left.
    budget = left if report.bitstream else report.budget
    return [
        Usage(label, *(getattr(amounts, key) for amounts in (used, predicted, budget, report.reserve, left)))
        for key, label in LABELS.items()
        if getattr(report.available, key) or getattr(used, key)
    ]


def fits(report: Findings) -> bool:
    return not any(each.failed for each in usage(report))


def fullest(report: Findings) -> Usage:
    return max(usage(report), key=lambda each: (each.failed, each.used / (each.budget or 1)))


def usage_basis(report: Findings) -> str:
    return (
        f"counted by {report.resources.source.title()}" if report.resources else "calculated, not synthesised"
    )
