import base64
import io
import json
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from sonoflow.flow.report.page import Pictures, write_report
from sonoflow.flow.report.terminal import print_report

NAME = '<script>x</script>"[/bold] :smile: {{ 7 * 7 }}'
FRAME = np.full((48, 64), 100, np.uint8)


def png(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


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
REPORT = {
    "format": 1,
    "verdict": {"passed": True, "text": "The model passed."},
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
        "harm": HARM,
        "targets": TARGETS,
    },
    "timing": {
        "estimated_ns": 8.0,
        "estimated_mhz": 125.0,
        "margin": 0.2,
        "fastest_clock_mhz": 125.0,
        "paths": [{"ns": 8.0, "routing_ns": 5.0, "levels": 9, "start": "a", "end": "b", "cells": "LUT6"}],
    },
    "provenance": {
        "versions": {"sonoflow": "0.1.0"},
        "weights_file": "model.safetensors",
        "weights_sha256": "1234abcd",
        "rtl_sha256": "5678abcd",
        "history": [{"steps": 6000}],
        "accepted_harm": None,
    },
    "vivado": None,
    "bitstream": None,
    "bottleneck": "mvau",
    "nodes": [
        node("window", "encoder", 400, amounts(lut=1_200)),
        node("mvau", "encoder", 1_500_000, amounts(lut=34, dsp=210)),
        node("fifo", "output", 0, None),
    ],
}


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


def test_the_page_holds_its_pictures_and_figures(tmp_path):
    page = Page(tmp_path, REPORT, [("heart", {"Input": png(FRAME), "Accelerator": png(FRAME + 2)})])
    assert json.loads((tmp_path / "report.json").read_text()) == REPORT
    links = [
        value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")
    ]
    pngs = [base64.b64decode(link.removeprefix("data:image/png;base64,"), validate=True) for link in links]
    assert [Image.open(io.BytesIO(png)).getpixel((0, 0)) for png in pngs] == [100, 102]
    for figure in (
        "62.5 fps",
        "on simulated pairs",
        "1.50 ms",
        "30,123",
        "88.5",
        "1,234",
        "counted by Yosys",
        "is unproven",
    ):
        assert figure in page.text


def test_the_targets_lead_and_then_come_invention_harm_and_the_scores(tmp_path, capsys):
    print_report(REPORT)
    page = Page(tmp_path, REPORT).text
    for text in (page, " ".join(capsys.readouterr().out.split())):
        assert text.index("2.9 pixels, from the input's 6.3") < text.index("Frame rate")
    sections = ["Sharpness", "Invention", "Harm", "Scores on scans", "Resources"]
    assert sorted(sections, key=page.index) == sections


def test_stages_that_did_not_run_claim_nothing(tmp_path, capsys):
    report = REPORT | dict.fromkeys(["rtl", "resources", "quality", "timing"])
    report["nodes"] = [each | {"resources": None} for each in REPORT["nodes"]]
    print_report(report)
    for text in (Page(tmp_path, report).text, capsys.readouterr().out):
        assert "calculated, not simulated" in text and "calculated, not synthesised" in text
        assert "Mismatched" not in text and "Yosys" not in text and "None" not in text


def test_a_user_s_graph_with_a_bitstream(tmp_path):
    power = {"total_w": 1.75, "dynamic_w": 1.6, "static_w": 0.15, "confidence": "Medium"}
    report = REPORT | {
        "frame": [160, 120],
        "quality": REPORT["quality"] | {"float": None},
        "vivado": {"version": "2024.2", "slack_ns": 0.25, "resources": amounts(lut=33_333), "power": power},
        "bitstream": "deploy/sonoflow.bit",
    }
    text = Page(tmp_path, report).text
    assert "160×120 to 640×480" in text and "+0.250 ns" in text and "33,333 LUTs" in text and "1.75 W" in text
    assert "30.25" not in text and "unproven" not in text


@pytest.mark.parametrize(
    ("stage", "change"),
    [
        ("rtl", {"mismatched_pixels": 1}),
        ("resources", {"dsp": 221}),
        ("quality", {"harm": HARM | {"lettering": 78.0}}),
        ("quality", {"targets": TARGETS | {"invention": TARGETS["invention"] | {"flicker": 3}}}),
        ("verdict", {"passed": False}),
        ("quality", {"int": {"psnr": 25.9, "ssim": 0.6}}),
    ],
)
def test_a_failure_stands_out(stage, change, tmp_path):
    def failures(report):
        return sum(attributes.get("class") == "failed" for _, attributes in Page(tmp_path, report).tags)

    assert (failures(REPORT), failures(REPORT | {stage: REPORT[stage] | change})) == (0, 1)


def test_a_missed_clock_is_called_an_estimate_and_names_one_that_would_do(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    late = {"estimated_ns": 10.5, "margin": -0.05, "fastest_clock_mhz": 90.909}
    print_report(report := REPORT | {"timing": REPORT["timing"] | late})
    for text in (Page(tmp_path, report).text, capsys.readouterr().out):
        assert "estimated at 10.5 ns" in text and "may miss 100 MHz" in text and "--clock 90.909" in text
    assert "leaves 20% in hand" in Page(tmp_path, REPORT).text


def test_the_bars_are_of_what_the_reserve_leaves(tmp_path):
    page = Page(tmp_path, REPORT | {"reserve": amounts(lut=13_200)})
    assert "40,000 13,200 75.3%" in " ".join(page.text.split())  # 30,123 LUTs of the 40,000 that are left


def test_names_stay_text(tmp_path, capsys, monkeypatch):
    report = REPORT | {
        "model": NAME + "\x1b[2J",
        "quality": REPORT["quality"] | {"frame_names": [NAME], "reference": NAME},
        "bottleneck": NAME,
        "nodes": [node(NAME, NAME, 1, None)],
    }
    page = Page(tmp_path, report, [(NAME, {NAME: png(FRAME)})])
    assert NAME in page.text and "script" not in dict(page.tags)
    monkeypatch.setenv("COLUMNS", "200")
    print_report(report)
    printed = capsys.readouterr().out
    assert printed.count(NAME) == 3 and "\x1b[2J" not in printed
