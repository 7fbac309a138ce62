"""The report in a few lines."""

from rich.console import Console
from rich.table import Column, Table

from sonoflow.flow.report import summary
from sonoflow.flow.report.summary import Report, number
from sonoflow.model.console import printable


def print_report(report: Report) -> None:
    # Names come from the user's files, so nothing in them may count as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    table = Table("", Column(justify="right"), "", box=None, show_header=False, padding=(0, 0, 0, 2))

    def row(label: str, value: str, basis: str, failed: bool = False) -> None:
        table.add_row(label, value, printable(basis), style="bold red" if failed else None)

    for figure in [*summary.sharpness(report), *summary.headlines(report)]:
        row(figure.label, figure.value, figure.basis, figure.failed)
    for each in summary.usage(report):
        budget = f"of a budget of {number(each.budget)}{' after the reserve' if each.reserved else ''}"
        basis = f"{budget}, {summary.usage_basis(report)}"
        row(each.label, number(each.used), basis, each.failed)
    slowest = summary.bottleneck(report)
    row("Bottleneck", f"{slowest['cycles']:,}", f"cycles in {slowest['name']}, calculated")

    console.print(printable(summary.title(report)), style="bold")
    console.print(table)
    console.print(summary.units(report))
    if summary.misses_clock(report):
        console.print(summary.timing_verdict(report), style="bold red")
    if scores := summary.scores(report):
        figures = (f"{name} {score['psnr']:.2f} dB / {score['ssim']:.3f}" for name, score in scores.items())
        console.print(f"PSNR / SSIM: {'; '.join(figures)}")
    if quality := report["quality"]:
        console.print(printable(f"Scored on {quality['frames']} frames: {quality['reference']}"))
    failed = report["verdict"] and not report["verdict"]["passed"]
    console.print("\n  ".join(summary.verdict(report)), style="bold red" if failed else None)
    console.print(summary.NOT_ON_HARDWARE)
