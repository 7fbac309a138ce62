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

    for figure in summary.headlines(report):
        row(figure.label, figure.value, figure.basis, figure.failed)
    for each in summary.usage(report):
        basis = f"of a budget of {number(each.budget)}, {summary.usage_basis(report)}"
        row(each.label, number(each.used), basis, each.failed)
    slowest = summary.bottleneck(report)
    row("Bottleneck", f"{slowest['cycles']:,}", f"cycles in {slowest['name']}, calculated")
    if timing := report["timing"]:
        row("Deepest logic", str(timing["deepest_path_levels"]), "levels by Yosys, not a timing analysis")

    console.print(printable(summary.title(report)), style="bold")
    console.print(table)
    if quality := report["quality"]:
        scores = (
            f"{name} {s['psnr']:.2f} dB / {s['ssim']:.3f}" for name, s in summary.scores(report).items()
        )
        console.print(f"PSNR / SSIM: {'; '.join(scores)}")
        console.print(printable(f"Reference, {quality['frames']} frames: {quality['reference']}"))
    console.print(summary.NOT_ON_HARDWARE)
