"""Made the folder 0.1.0-loadable/, with the Python of a checkout of commit 699d4cb, and is kept to show how.

    PYTHONPATH=CHECKOUT/tests CHECKOUT/.venv/bin/python make_loadable_fixtures.py SCRATCH

It has a deploy folder of format 2, less its wheel, notebook and notices, and presets of format 1.
Never make them again with a later release.
"""

import shutil
import sys
from pathlib import Path

from make_fixtures import blobs
from PIL import Image
from support.graphs import Graph

from sonoflow.cli.api import build_accelerator, open_enhancer
from sonoflow.cli.main import app

OUT = Path(__file__).parent / "0.1.0-loadable"

if __name__ == "__main__":
    scans, build = Path(sys.argv[1], "scans"), Path(sys.argv[1], "build")
    scans.mkdir(parents=True)
    OUT.mkdir()
    for seed, name in enumerate(["built", "thyroid"]):
        Image.fromarray(blobs(seed)).save(scans / f"p{seed}.png")
        g = Graph(48, 64, seed)
        g.model(g.conv_transpose(g.activation(g.conv(g.pixels, 2, 2, 2)), 1, 2)).save(
            str(OUT / f"{name}.onnx")
        )
    options = {"fps": 5000, "loadable": True, "data": scans, "deploy_scans": True}
    build_accelerator("pynq-z2", model=OUT / "built.onnx", out=build, **options)
    preset = build / "deploy/presets/thyroid.preset"
    app(f"pack --build {build} --model {OUT}/thyroid.onnx --out {preset}".split(), standalone_mode=False)
    with open_enhancer(build=build, on="rtl", preset=preset) as enhance:
        Image.fromarray(enhance(blobs(0))).save(OUT / "thyroid.png")
    Image.fromarray(blobs(0)).save(OUT / "input.png")
    shutil.copytree(
        build / "deploy", OUT / "deploy", ignore=shutil.ignore_patterns("*.whl", "*.ipynb", "*.txt")
    )
