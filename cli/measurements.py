"""What `sonoflow evaluate` found, as JSON or as tables with the models side by side."""

from collections import defaultdict
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import rich
from rich.markup import escape
from rich.table import Column, Table

from sonoflow.model.evaluation.folder import Evaluation
from sonoflow.model.evaluation.harm import Harm
from sonoflow.model.evaluation.limits import Check, checks_of
from sonoflow.model.evaluation.targets import Reading, Targets
from sonoflow.model.evaluation.verdict import Verdict


@dataclass
class Measurements:
    """Of one model. A part is None if it was not asked for, or does not apply."""

    name: str  # as --model gave it
    description: str
    scores: Evaluation | None = None
    targets: Targets | None = None
    filters: dict[str, Reading] | None = None
    harm: Harm | None = None
    verdict: Verdict | None = None

    def to_json(self, skipped: list[str]) -> dict[str, Any]:
        scores = asdict(self.scores) if self.scores else {field.name: None for field in fields(Evaluation)}
        del scores["clean_tiles"]
        return {
            "enhancer": self.description,
            "skipped": skipped,
            "targets": self.targets and asdict(self.targets),
            "filters": self.filters and {name: asdict(reading) for name, reading in self.filters.items()},
            "harm": self.harm and asdict(self.harm),
            "verdict": self.verdict and self.verdict.summary(),
            **scores,
        }


def print_tables(results: list[Measurements]) -> None:
    named = {found.name: found for found in results} if len(results) > 1 else {"output": results[0]}
    if targets := {name: found.targets for name, found in named.items() if found.targets}:
        _print_sharpness(targets, results[0].filters or {})
        invention = {name: checks_of(each.invention) for name, each in targets.items()}
        _print_checks("Hallucination, on simulated tissue", invention)
    if harms := {name: checks_of(found.harm) for name, found in named.items() if found.harm}:
        _print_checks(f"Harm, on {'these' if results[0].scores else 'the example'} scans", harms)
    if scores := {name: found.scores for name, found in named.items() if found.scores}:
        _print_scores(scores)
    for name, found in named.items():
        if found.verdict:
            print(f"{name}: {found.verdict}" if len(results) > 1 else found.verdict)


def _print_sharpness(targets: dict[str, Targets], filters: dict[str, Reading]) -> None:
    first = next(iter(targets.values()))
    rows = [[f"{each.label}, {each.unit}", f"{each.input:.1f}"] for each in first.changes()]
    for measured in targets.values():
        for row, each in zip(rows, measured.changes(), strict=True):
            row += [f"{each.output:.1f}", f"{each.ratio:.2f}"]
    for reading in filters.values():
        for row, each in zip(rows, replace(first, output=reading).changes(), strict=True):
            row.append(f"{each.output:.1f}")
    headings = [heading for name in targets for heading in (name, "ratio")]
    _print_table("Sharpness, on simulated targets", ["input", *headings, *filters], rows)
    if filters:
        print("The classical filters are set to leave as much speckle as the model does.")


def _print_checks(title: str, checks: dict[str, list[Check]]) -> None:
    """A model that enlarges has only some of the figures."""
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name, of_model in checks.items():
        for check in of_model:
            cells[check.label, check.allowed][name] = check.measured + ("" if check.passed else ": missed")
    rows = [[label, *(row.get(name, "") for name in checks), limit] for (label, limit), row in cells.items()]
    _print_table(title, [*checks, "limit"], rows)


def _print_scores(scores: dict[str, Evaluation]) -> None:
    """Each model has an input of its own, as one that enlarges is given another."""
    rows, headings = [["input"], ["output"], ["change"]], []
    for name, each in scores.items():
        before, after = each.input, each.output
        headings += [f"{name}\n{figure}" if len(scores) > 1 else figure for figure in ("PSNR, dB", "SSIM")]
        rows[0] += [f"{before.psnr:.2f}", f"{before.ssim:.3f}"]
        rows[1] += [f"{after.psnr:.2f}", f"{after.ssim:.3f}"]
        rows[2] += [f"{after.psnr - before.psnr:+.2f}", f"{after.ssim - before.ssim:+.3f}"]
    counts = dict.fromkeys(str(each.images) for each in scores.values())
    _print_table(f"Score, the mean of {' and '.join(counts)}", headings, rows)


def _print_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
    table = Table(title, *(Column(escape(each), justify="right", overflow="fold") for each in headings))
    for row in rows:
        table.add_row(*row)
    rich.print(table)
