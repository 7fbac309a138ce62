"""docs/tutorial.md, from after the set-up until Vivado, with a small network in a small core."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from sonoflow.cli.api import open_enhancer

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"
PROGRAMS = {"python": [sys.executable], "sonoflow": [sys.executable, "-m", "sonoflow.cli.main"]}
SMALL_CORE = ["--model", "ssc-unet-small", "--frame", "160x120", "--fps", "200"]
FEW_STEPS = ["--steps", "3"]


def run(line):
    program, *arguments = shlex.split(line)
    if arguments[0] == "build":  # of an option that is given twice, the last counts
        arguments += SMALL_CORE + FEW_STEPS * ("--steps" in arguments)
    done = subprocess.run(
        [*PROGRAMS[program], *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def wording(text):
    """Without what depends on the sizes, or on the terminal's width."""
    return " ".join(re.sub(r"\d([\d,.]*\d)?|-small", "", text).split())


def test_each_step_runs_and_prints_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    page = TUTORIAL.read_text()
    steps = page[page.index("\n## 2. ") : page.index("\n## 7. ")]
    printed = ""
    for prose, language, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", steps, re.DOTALL):
        if language == "python":
            Path(re.findall(r"as `(\w+\.py)`", prose)[-1]).write_text(block)
        elif language == "sh":
            printed = "".join(map(run, block.splitlines()))
        else:
            unprinted = [line for line in block.splitlines() if wording(line) not in wording(printed)]
            assert unprinted == [], printed

    report = Path("build/pynq-z2/report.html").read_text()
    sections = re.findall(r"^- \*\*(.*?)\*\*", steps, re.MULTILINE)
    assert sections and [name for name in sections if f"{name}</h2>" not in report] == []
    frame = np.asarray(Image.open("clips/low_quality/heart.gif").convert("L"))
    with open_enhancer(build="build/adapted") as enhance:
        np.testing.assert_array_equal(Image.open("enhanced.png"), enhance(frame))
