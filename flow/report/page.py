"""Writes report.json, and report.html with everything inside it."""

import base64
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sonoflow.flow import layout
from sonoflow.flow.report import summary
from sonoflow.flow.report.summary import Report
from sonoflow.hw.boards.resources import LABELS, Resources


@dataclass(frozen=True)
class Pictures:
    origin: str  # which scans they show
    rows: list[tuple[str, dict[str, bytes]]]  # a scan's name, and a PNG file for each caption
    probe_fit: bytes | None = None
    targets: bytes | None = None


@dataclass(frozen=True)
class Layer:
    name: str
    nodes: list[Mapping[str, Any]]
    cycles: int  # its slowest node's: they all run at once
    resources: dict[str, float] | None


def read_pictures(build: Path, scored: Mapping[str, Any]) -> Pictures:
    """As the score stage left them."""
    rows = [
        (
            row["name"],
            {caption: (build / layout.SCORE / file).read_bytes() for caption, file in row["panels"].items()},
        )
        for row in scored["pictures"]
    ]
    drawn = (build / name for name in (layout.PROBE_FIT, layout.TARGETS_PICTURE))
    return Pictures(
        scored["pictures_of"], rows, *(path.read_bytes() if path.exists() else None for path in drawn)
    )


def write_report(folder: Path, report: Report, pictures: Pictures) -> None:
    (folder / layout.REPORT).write_text(json.dumps(report, indent=2, allow_nan=False) + "\n")
    (folder / layout.REPORT_PAGE).write_text(_page(report, pictures), encoding="utf-8", errors="replace")


def _page(report: Report, pictures: Pictures) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=summary.number, png=_data_url)
    return templates.get_template("report.html.j2").render(
        report=report,
        summary=summary,
        pictures=pictures,
        layers=_layers(report),
        columns={key: label for key, label in LABELS.items() if report["available"][key]},
    )


def _layers(report: Report) -> list[Layer]:
    groups = defaultdict(list)
    for node in report["nodes"]:
        groups[node["layer"]].append(node)
    layers = []
    for name, nodes in groups.items():
        counted = [Resources(**node["resources"]) for node in nodes if node["resources"]]
        total = asdict(sum(counted, Resources())) if counted else None
        layers.append(Layer(name, nodes, max(node["cycles"] for node in nodes), total))
    return layers


def _data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
