"""A report of a made-up build, as JSON, and the page that it gives."""

from html.parser import HTMLParser

from sonoflow.flow.report.checks import list_checks
from sonoflow.flow.report.files import write_report
from sonoflow.flow.report.known_failures import known_failures
from sonoflow.flow.report.model import Findings, Report
from sonoflow.flow.report.page import Pictures


def amounts(lut=0, ff=0, bram36=0, dsp=0):
    return {"lut": lut, "ff": ff, "bram36": bram36, "uram": 0, "dsp": dsp, "slices": lut // 4}


def node(name, layer, cycles, resources):
    return {
        "name": name,
        "layer": layer,
        "op": "MVAU",
        "detail": "PE 2",
        "cycles": cycles,
        "resources": resources,
    }


HARM = {
    **{"gain_db": 3, "clean_db": 48, "brightness": 2, "lettering": 1.25, "beside_line": 1, "flat": 0},
    **{"cyst_kept": 1, "spot_kept": 0.9, "blotch": 0.7},
}
READING = {"wire_height": 115, "pair_dip": 65, "cyst_contrast": 57, "speckle": 22, "line_length": 28}
READING |= {"layer_height": 70, "layer_gaps": 60}
TARGETS = {
    "input": READING | {"wire_width": 6.3},
    "output": READING | {"wire_width": 2.9},
    "invention": {
        "texture": 6,
        "false_point": 4.5,
        "patchiness": 0.1,
        "flicker": 1,
        "beading": 0.8,
        "dots": 0.5,
    },
}
EFFECT = {"label": "Effect", "value": 9, "measured": "9 greys", "limit": "at least 1", "passed": True}
FINDINGS = {
    "format": 1,
    "verdict": {
        "passed": True,
        "checks": {"effect": EFFECT},
        "text": "The model passed.",
    },
    "board": "pynq-z2",
    "part": "xc7z020clg400-1",
    "model": "ssc-unet",
    "build_id": "0badcafe",
    "frame": [640, 480],
    "output_frame": [640, 480],
    "network_frame": [640, 480],
    "channels": [1, 1],
    "classes": 0,
    "interface": "dma",
    "pixels_per_beat": None,
    "loadable": False,
    "preset_words": None,
    "clock_mhz": 100,
    "requested_fps": 60,
    "useful_macs_per_frame": 800_000_000,
    "budget": amounts(42_560, 85_120, 126, 220),
    "available": amounts(53_200, 106_400, 140, 220),
    "reserve": amounts(),
    "predicted": {
        "cycles_per_frame": 1_500_000,
        "fps": 66.7,
        "resources": amounts(29_000, 41_000, 90, 210),
        "utmost": {"fps": 80.1, "resources": amounts(39_000, 51_000, 99, 220)},
    },
    "units": {
        "asked": "auto",
        "taken": "finn",
        "reason": "FINN's units meet the request",
        "layers": {"finn": 7, "systolic": 0, "depthwise": 0},
        "with_any": {"fps": 75.5, "resources": amounts(28_000, 45_000, 95, 200)},
    },
    "cascades": {},
    "pixel_bits": 8,
    "mask": False,
    "power": {"core_mw": 500, "static_mw": 144, "mj_per_frame": 8, "idle_mw": 80, "fps": 62.5},
    "rtl": {
        "frames": 3,
        "mismatched_pixels": 0,
        "cycles_per_frame": 1_600_000,
        "latency_cycles": 150_000,
        "video": None,
        "load_cycles": None,
        "fps": 62.5,
        "dsp_utilization": 0.81,
    },
    "resources": amounts(30_123, 40_000, 88.5, 210) | {"source": "yosys"},
    "quality": {
        "frames": 1,
        "frame_names": ["heart"],
        "reference": "scans that were degraded",
        "input": {"psnr": 26.0, "ssim": 0.5},
        "float": {"psnr": 30.25, "ssim": 0.79},
        "int": {"psnr": 30.125, "ssim": 0.78},
        "int_vs_float_db": 44.0,
        "int_vs_brevitas_db": 71.0,
        "class_agreement": None,
        "real_pairs": False,
        "trained_on": False,
        "harm": HARM,
        "targets": TARGETS,
    },
    "timing": {
        "estimated_ns": 8.0,
        "estimated_mhz": 125.0,
        "margin": 0.2,
        "fastest_clock_mhz": 125.0,
        "paths": [{"ns": 8.0, "routing_ns": 5.0, "levels": 9, "start": "a", "end": "b", "cells": "LUT6"}],
        "nodes": {"mvau": 8.0},
        "deepest_path": "mvau (LUT6)",
        **{f"deepest_{kind}_levels": 9 for kind in ("path", "finn", "own", "between_nodes")},
    },
    "provenance": {
        "versions": {"sonoflow": "0.1.0"},
        "weights_file": "model.safetensors",
        "weights_sha256": "1234abcd" * 8,
        "rtl_sha256": "5678abcd" * 8,
        "history": [{"steps": 6000}],
        "accepted_harm": None,
    },
    "float_import": None,
    "vivado": None,
    "bitstream": None,
    "bottleneck": "mvau",
    "nodes": [
        node("window", "encoder", 400, amounts(lut=1_200)),
        node("mvau", "encoder", 1_500_000, amounts(lut=34, dsp=210)),
        node("fifo", "output", 0, None),
    ],
}
VIDEO = {
    **{
        "total_lines": 528,
        "line_cycles": 3000,
        "line_period_us": 30,
        "latency_lines": 15,
        "stalled_cycles": 0,
    },
    **{"shortest_line_cycles": 2900, "shortest_line_us": 29},
    "shorter_lines": [{"pixels": 320, "line_cycles": 1500, "line_us": 15}],
}
VIVADO = {
    "version": "2024.2",
    "slack_ns": 0.25,
    "resources": amounts(lut=33_333),
    "power": {"total_w": 1.75, "dynamic_w": 1.6, "static_w": 0.15, "confidence": "Medium"},
}


def report_of(*, vivado_failed=False, components=(), **changes):
    """A dictionary among the changes replaces only its own keys."""
    merged = {
        key: FINDINGS[key] | value if isinstance(value, dict) and FINDINGS[key] else value
        for key, value in changes.items()
    }
    findings = Findings.from_json(FINDINGS | merged)
    return Report(
        **dict(findings),
        checks=list_checks(findings, vivado_failed=vivado_failed),
        known_failures=known_failures(findings),
        components=components,
    )


class Page(HTMLParser):
    def __init__(self, folder, report, pictures=()):
        super().__init__()
        self.tags, self.text = [], ""
        write_report(folder, report, Pictures("scans that were degraded", list(pictures)))
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += " ".join(data.split()) + " "
