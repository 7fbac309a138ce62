"""report.html, which holds its own styles and pictures."""

import base64
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sonoflow.flow import layout
from sonoflow.flow.report import summary, usage
from sonoflow.flow.report.model import Node, Report
from sonoflow.flow.results.score import ScoreResults
from sonoflow.hw.boards.resources import LABELS, Resources
from sonoflow.model.evaluation.limits import checks_of

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(
    number=usage.number,
    checks=checks_of,
    png=lambda png: "data:image/png;base64," + base64.b64encode(png).decode(),
)


@dataclass(frozen=True)
class Pictures:
    origin: str  # which scans they show
    rows: list[tuple[str, dict[str, bytes]]]  # a scan's name, and a PNG file for each caption
    probe_fit: bytes | None = None
    targets: bytes | None = None


@dataclass(frozen=True)
class Layer:
    name: str
    nodes: list[Node]
    cycles: int  # its slowest node's: they all run at once
    resources: Resources | None


def read_pictures(build: Path, scored: ScoreResults) -> Pictures:
    """As the score stage left them."""
    folder = build / layout.SCORE
    rows = [
        (row.name, {caption: (folder / file).read_bytes() for caption, file in row.panels.items()})
        for row in scored.pictures
    ]
    drawn = (build / name for name in (layout.PROBE_FIT, layout.TARGETS_PICTURE))
    return Pictures(
        scored.pictures_of, rows, *(path.read_bytes() if path.exists() else None for path in drawn)
    )


def render_page(report: Report, pictures: Pictures) -> str:
    return TEMPLATES.get_template("report.html.j2").render(
        report=report,
        summary=summary,
        usage=usage,
        layout=layout,
        pictures=pictures,
        layers=_layers(report),
        columns={key: label for key, label in LABELS.items() if getattr(report.available, key)},
    )


def _layers(report: Report) -> list[Layer]:
    groups = defaultdict(list)
    for node in report.nodes:
        groups[node.layer].append(node)
    layers = []
    for name, nodes in groups.items():
        counted = [node.resources for node in nodes if node.resources]
        total = sum(counted, Resources()) if counted else None
        layers.append(Layer(name, nodes, max(node.cycles for node in nodes), total))
    return layers
