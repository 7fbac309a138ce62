"""Writes report.json, and report.html with everything inside it."""

import base64
import io
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from sonoflow.board.tiling import Frame
from sonoflow.flow.report import summary
from sonoflow.flow.report.summary import Report
from sonoflow.hw.boards.resources import LABELS, Resources

DIFFERENCE_GAIN = 16


@dataclass(frozen=True)
class Comparison:
    name: str
    input: Frame
    floating: Frame | None
    accelerator: Frame
    reference: Frame | None = None


@dataclass(frozen=True)
class Layer:
    name: str
    nodes: list[Mapping[str, Any]]
    cycles: int  # its slowest node's: they all run at once
    resources: dict[str, float] | None


def write_report(folder: Path, report: Report, pictures: list[Comparison]) -> None:
    texts = {
        "report.json": json.dumps(report, indent=2, allow_nan=False) + "\n",
        "report.html": _page(report, pictures),
    }
    for name, text in texts.items():
        partial = folder / f".{name}.partial"
        partial.write_text(text, encoding="utf-8", errors="replace")
        partial.replace(folder / name)


def _page(report: Report, pictures: list[Comparison]) -> str:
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
        comparisons=[(picture.name, _panels(picture)) for picture in pictures],
        layers=_layers(report),
        columns={key: label for key, label in LABELS.items() if report["available"][key]},
    )


def _panels(picture: Comparison) -> dict[str, Frame]:
    panels = {"Input": picture.input, "Float model": picture.floating, "Accelerator": picture.accelerator}
    if picture.floating is not None:
        difference = np.abs(picture.accelerator.astype(int) - picture.floating)
        caption = f"Difference from float ×{DIFFERENCE_GAIN}, at most {difference.max()} of 255"
        panels[caption] = (difference * DIFFERENCE_GAIN).clip(max=255).astype(np.uint8)
    panels["Reference"] = picture.reference
    return {caption: frame for caption, frame in panels.items() if frame is not None}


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


def _data_url(frame: Frame) -> str:
    png = io.BytesIO()
    Image.fromarray(frame).save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
