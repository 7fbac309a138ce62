"""The manual's examples, run as they are written."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support.graphs import noise
from support.media import dicom, save_dicom, save_image
from support.training import degrade
from typer.main import get_command

from sonoflow.board.metrics import psnr
from sonoflow.cli.api import open_enhancer
from sonoflow.cli.main import app
from sonoflow.hw import tools
from sonoflow.hw.boards import load_board
from sonoflow.model.data.demo import demo_cine

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_a_users_brevitas_network_compiles_to_the_same_pixels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("networks.md", "python"), names := {"__name__": "example"})
    subprocess.run(
        [sys.executable, "-m", "sonoflow.cli.main", *shlex.split(example("networks.md", "sh"))[1:]],
        check=True,
    )
    frame = noise(48, 64)
    expected = (
        (255 * names["network"](torch.tensor(frame)[None, None] / 255))
        .round()
        .clamp(0, 255)[0, 0]
        .detach()
        .numpy()
    )
    with open_enhancer(build="build/pynq-z2") as enhance:
        assert expected.std() > 5 and (enhance(frame) != expected).mean() < 0.01


def test_the_api_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("api.md", "python"), names := {})
    assert (
        names["report"]["predicted"]["fps"] >= 100 and names["report"]["quality"]["int_vs_brevitas_db"] >= 50
    )
    manual, report = (ROOT / "docs/api.md").read_text(), names["report"]
    assert [
        key for key in [*report, *report["quality"], *report["provenance"]] if f"`{key}`" not in manual
    ] == []
    licences = {each["name"]: each["licence"] for each in report["components"]}
    assert licences["rdc-gan weights"] == "MIT" and list(licences.values()).count("CC-BY-4.0") == 3
    assert abs(names["enlarged"][40:-40, 40:-40].mean() - 90) < 2


def test_the_data_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_dicom(tmp_path / "scan.dcm", dicom())
    high = demo_cine()[0]
    low = degrade(high, np.random.default_rng(0))
    for folder, pixels in {"exams": low, "pairs/low_quality": low, "pairs/high_quality": high}.items():
        save_image(tmp_path / folder / "a.png", pixels)
    exec(example("data.md", "python"), {})
    assert (tmp_path / "enhanced.dcm").exists() and (tmp_path / "enhanced/a.png").exists()
    assert float(capsys.readouterr().out) > psnr(low, high)


def test_the_board_file_example(tmp_path):
    (tmp_path / "scanner.toml").write_text(example("boards.md", "toml"))
    board = load_board(tmp_path / "scanner.toml")
    assert (board.name, board.budget.dsp) == ("scanner", 400)


def test_every_command_and_option_in_the_manual_exists():
    manual = "\n".join(page.read_text() for page in PAGES).replace(
        "./build.sh --board", "sonoflow build --board"
    )
    known = {
        name: {"--help", *(option for parameter in command.params for option in parameter.opts)}
        for name, command in get_command(app).commands.items()
    }
    used = re.findall(r"(?:^ {4,}|`|^(?=.* --))sonoflow ([a-z][a-z-]*)([^`#\n]*)", manual, re.MULTILINE)
    assert len(used) > 40
    for name, arguments in used:
        ours = arguments.partition(".py")[0]  # what follows a script is the script's
        assert set(re.findall(r"--[a-z-]+", ours)) <= known[name], name + arguments


def test_the_testbench_example(small_core, tmp_path):
    rtl, frame = shutil.copytree(small_core.rtl, tmp_path / "rtl"), noise(48, 64)
    (rtl / "testbench.sv").write_text(example("scanner.md", "systemverilog"))
    (rtl / "in.hex").write_text("".join(f"{beat:016x}\n" for beat in frame.ravel().view("<u8")))
    unoptimised = {**tools.verilator().environment, "MAKEFLAGS": "OPT_FAST= OPT_GLOBAL= VM_PARALLEL_BUILDS=0"}
    subprocess.run(
        ["bash", "-ec", example("scanner.md", "sh")], cwd=rtl, env=unoptimised, check=True, timeout=600
    )
    beats = np.array([int(line, 16) for line in (rtl / "out.hex").read_text().split()], "<u8")
    np.testing.assert_array_equal(beats.view(np.uint8).reshape(48, 64), small_core.exact(frame))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                name
            )
