"""The shell's options, and what a folder of RTL says about itself."""

import json
import re
from pathlib import Path

import pytest

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.registers import DESCRIPTIONS
from sonoflow.board.tiling import Geometry
from sonoflow.hw.emit.core import Core, sources
from sonoflow.hw.emit.names import TOP
from sonoflow.hw.emit.shell import DMA, Shell
from sonoflow.hw.emit.stitch import write_rtl

MANUAL = Path(__file__).parents[3] / "docs/scanner.md"


@pytest.mark.parametrize(
    ("options", "size", "complaint"),
    [
        ({"interface": "hdmi"}, (64, 48), "dma or video"),
        ({"interface": "video", "pixels_per_beat": 3}, (64, 48), "1, 2 or 4, not 3"),
        ({"pixels_per_beat": 2}, (64, 48), "is for --interface video"),
        ({"interface": "video", "pixels_per_beat": 4, "frame": (62, 48)}, (64, 48), "62 pixels is not whole"),
        ({"interface": "video", "frame": (64, 49)}, (64, 48), "cannot be padded"),
        ({"total_lines": 50}, (64, 48), "A DMA has no blanking"),
        (
            {"interface": "video", "frame": (64, 48), "total_lines": 47},
            (64, 48),
            "must be 48 to 65,535, not 47",
        ),
        ({"interface": "video", "pixel_bits": 17}, (64, 48), "8 to 16, not 17"),
        ({"mask": True}, (64, 48), "are for --interface video"),
        ({"name": "a; b"}, (64, 48), "--name goes into"),
        ({"frame": (56, 48)}, (64, 48), "must be the network's 64×48"),
        ({}, (30, 30), "not whole beats of 8 bytes"),
        ({}, (65_536, 8), "65,535 pixels at most"),
    ],
)
def test_a_shell_that_cannot_be_built_is_refused(options, size, complaint):
    with pytest.raises(UsageError, match=complaint):
        Shell(**options).bus(Geometry(*size, scale=1, alignment=1, halo=0))


@pytest.mark.parametrize(
    ("height", "network_height", "total_lines", "share"),
    [(480, 480, None, 480 / 528), (480, 480, 525, 480 / 525), (375, 376, None, 376 / 413), (21, 24, 22, 1)],
)
def test_the_blanking_is_lost_to_the_network_but_for_its_padding(height, network_height, total_lines, share):
    assert Shell("video", frame=(64, height), total_lines=total_lines).active_share(network_height) == share


def test_a_design_is_written_only_into_the_shell_that_it_was_planned_for(video_core, tmp_path):
    with pytest.raises(ValueError, match="not lowered and planned for"):
        write_rtl(video_core.design, DMA, tmp_path)


def test_core_json_keeps_the_shell(tmp_path):
    core = Core(7, Geometry(504, 376, 1, 8, 30), Shell("video", 4, True, (500, 375)), 100, 9)
    core.save(tmp_path)
    assert Core.load(tmp_path) == core


def test_a_core_json_that_names_no_shell_is_refused(tmp_path):
    geometry = {"width": 640, "height": 480, "scale": 1, "alignment": 8, "halo": 30}
    (tmp_path / "core.json").write_text(json.dumps({"format": 1, "build_id": 7, "geometry": geometry}))
    with pytest.raises(SonoflowError, match="Run its build again"):
        Core.load(tmp_path)


def test_a_core_json_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "core.json").write_text(json.dumps({"format": 50}))
    with pytest.raises(SonoflowError, match="A later release"):
        Core.load(tmp_path)


def test_the_rtl_carries_its_licences(video_core):
    assert "MIT License" in (video_core.rtl / "LICENSE.txt").read_text()
    assert "Redistributions in binary form" in (video_core.rtl / "LICENSE-FINN.txt").read_text()
    ours = [name for name in sources(video_core.rtl) if "_finn_" not in name]
    assert f"{TOP}.v" in ours
    for name in ours:
        assert (video_core.rtl / name).read_text().startswith("// SPDX-License-Identifier: MIT\n"), name


def test_the_manual_has_the_register_map():
    rows = [
        f"| 0x{register:02X} | {register.name} | {about.access} | "
        f"{about.needs.name.lower() if about.needs else 'all'} | {about.meaning} |"
        for register, about in DESCRIPTIONS.items()
    ]
    assert re.findall(r"^\| 0x.*", MANUAL.read_text(), re.MULTILINE) == rows
