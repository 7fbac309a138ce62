"""Writes every file that is made from a report."""

import json
from pathlib import Path

from sonoflow.flow import layout
from sonoflow.flow.report.model import Report
from sonoflow.flow.report.page import Pictures, render_page
from sonoflow.flow.report.sbom import bill_of_materials


def write_report(folder: Path, report: Report, pictures: Pictures) -> None:
    report.save(folder / layout.REPORT)
    texts = {
        layout.REPORT_SCHEMA: json.dumps(Report.json_schema(), indent=2) + "\n",
        layout.REPORT_PAGE: render_page(report, pictures),
        layout.SBOM: bill_of_materials(report),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", errors="replace")
