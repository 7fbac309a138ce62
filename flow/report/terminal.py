"""The report in a few lines."""

from rich.console import Console
from rich.table import Column, Table

from sonoflow.flow.report import summary
from sonoflow.flow.report.model import Report
from sonoflow.flow.report.summary import Figure
from sonoflow.flow.report.usage import number, usage, usage_basis
from sonoflow.model.console import printable

STYLES = {"passed": None, "failed": "bold red", "not run": "yellow"}


def print_report(report: Report) -> None:
    # Names come from the user's files, so nothing in them may count as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(printable(summary.title(report)), style="bold")
    console.print(summary.outcome(report), style="bold")
    console.print(_table([*summary.headlines(report), *summary.performance(report)]))

    console.print(f"\nResources, {usage_basis(report)}", style="bold")
    console.print(_table(_resources(report)))
    console.print(summary.units(report))

    console.print("\nImage quality", style="bold")
    console.print(_table(summary.image_quality(report)))
    if scores := summary.scores(report):
        figures = (f"{name} {score.psnr:.2f} dB / {score.ssim:.3f}" for name, score in scores.items())
        console.print(f"PSNR / SSIM: {'; '.join(figures)}")
    console.print(printable(f"Scored on {report.quality.frames} frames: {report.quality.reference}"))

    console.print("\nChecks", style="bold")
    checks = Table("", "", box=None, show_header=False, padding=(0, 0, 0, 2))
    for check in report.checks:
        text = f"{check.title}\n{check.result}" if check.status == "failed" else check.title
        checks.add_row(check.status, text, style=STYLES[check.status])
    console.print(checks)
    console.print(f"\n{summary.NOT_ON_HARDWARE}\n{summary.NOT_A_MEDICAL_DEVICE}")


def _resources(report: Report) -> list[Figure]:
    figures = []
    for each in usage(report):
        budget = f"of a budget of {number(each.budget)}{' after the reserve' if each.reserved else ''}"
        figures.append(Figure(each.label, number(each.used), budget, each.failed))
    return figures


def _table(figures: list[Figure]) -> Table:
    values = Column(justify="right", no_wrap=True)
    table = Table("", values, "", box=None, show_header=False, padding=(0, 0, 0, 2))
    for each in figures:
        table.add_row(
            each.label, each.value, printable(each.basis), style="bold red" if each.failed else None
        )
    return table
