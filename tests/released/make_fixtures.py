"""Made the folder 0.1.0/, with the Python of a checkout of that release, and is kept to show how.

    CHECKOUT/.venv/bin/python make_fixtures.py CHECKOUT

The files stand for what users have stored and written. Never make them again with a later release.
"""

import inspect
import json
import re
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from typer.main import get_command

from sonoflow.board.deployment import Manifest, TestFrame, save_frames
from sonoflow.board.tiling import Geometry
from sonoflow.cli.api import build_accelerator, open_enhancer
from sonoflow.cli.main import app
from sonoflow.hw.boards import load_board
from sonoflow.model.recipe import Recipe

OUT = Path(__file__).parent / "0.1.0"
CHECKPOINTS = {
    "ssc-unet": "--model ssc-unet --widths 3-6-6",
    "unet-paper": "--model unet --widths 3-3-6 --preset paper --set learning_rate=0.01",
    "rdc-gan": "--model rdc-gan --widths 3-3",
    "float-only": "--model encoder-decoder --widths 3-3-3",
}
QUICK = "--set batch=4 --set patch=32 --set adversarial=0"


def blobs(seed):
    noise = np.random.default_rng(seed).standard_normal((48, 64))
    return (120 + 400 * gaussian_filter(noise, 3) + 10 * noise).clip(0, 255).astype(np.uint8)


def make_checkpoints(scratch):
    (scratch / "scans").mkdir()
    for seed in range(1, 5):
        Image.fromarray(blobs(seed)).save(scratch / f"scans/p{seed}.png")
    folder = OUT / "checkpoints"
    folder.mkdir()
    Image.fromarray(blobs(0)).save(folder / "input.png")
    for name, options in CHECKPOINTS.items():
        path, common = folder / f"{name}.safetensors", f"--data {scratch}/scans --workdir {scratch}/{name}"
        app(f"train {common} {QUICK} {options} --steps 100 --out {path}".split(), standalone_mode=False)
        if name != "float-only":
            app(
                f"quantize {common} {QUICK} --model {path} --steps 5 --out {path}".split(),
                standalone_mode=False,
            )
        for on in ("float",) if name == "float-only" else ("float", "int"):
            with open_enhancer(model=path, on=on) as enhance:
                Image.fromarray(enhance(blobs(0))).save(folder / f"{name}.{on}.png")


def make_manual(checkout):
    (OUT / "manual").mkdir()
    suffixes = {"python": "py", "toml": "toml", "systemverilog": "sv"}
    for page in checkout.glob("docs/*.md"):
        for language, text in re.findall(
            r"```(python|toml|systemverilog)\n(.*?)```", page.read_text(), re.DOTALL
        ):
            (OUT / f"manual/{page.stem}.{suffixes[language]}").write_text(text)
    names = {
        "options": {
            name: [option for each in command.params for option in each.opts if option.startswith("--")]
            for name, command in get_command(app).commands.items()
        },
        "arguments": {
            function.__name__: list(inspect.signature(function).parameters)
            for function in (build_accelerator, open_enhancer)
        },
        "recipe": asdict(Recipe()),
    }
    (OUT / "manual/names.json").write_text(json.dumps(names) + "\n")


def make_boards(checkout):
    (OUT / "boards").mkdir()
    for path in [*checkout.glob("hw/boards/*.toml"), OUT / "manual/boards.toml"]:
        shutil.copy(path, OUT / "boards")
    read = {path.name: asdict(load_board(path)) for path in sorted(OUT.glob("boards/*.toml"))}
    (OUT / "boards/as-read.json").write_text(json.dumps(read) + "\n")


def make_deploy_and_report(scratch):
    model, build, deploy = OUT / "checkpoints/ssc-unet.safetensors", scratch / "build", OUT / "deploy"
    report = build_accelerator("pynq-z2", model=model, frame=(64, 48), fps=100, out=build, until="compile")
    shutil.copy(build / "report.json", OUT)
    deploy.mkdir()
    geometry = Geometry(**json.loads((build / "rtl/core.json").read_text())["geometry"])
    cycles = report["predicted"]["cycles_per_frame"]
    Manifest("mine", "pynq-z2", "zynq7", 50.0, 100.0, 0x12345678, geometry, cycles, 1, True, 1).save(deploy)
    with open_enhancer(build=build, on="int") as exact, open_enhancer(build=build, on="float") as floating:
        save_frames(deploy, [TestFrame(blobs(0), exact(blobs(0)), floating(blobs(0)))], [blobs(1)])


if __name__ == "__main__":
    OUT.mkdir()
    make_manual(Path(sys.argv[1]))
    make_boards(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as temporary:
        make_checkpoints(Path(temporary))
        make_deploy_and_report(Path(temporary))
