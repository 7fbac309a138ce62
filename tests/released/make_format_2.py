"""Made the folder format-2/, with the code of commit 699d4cb, and is kept to show how.

    CHECKOUT/.venv/bin/python make_format_2.py

That release gave its networks a gate. Never make the files again with a later one.
"""

import tempfile
from pathlib import Path

from make_fixtures import QUICK, blobs
from PIL import Image

from sonoflow.cli.api import open_enhancer
from sonoflow.cli.main import app
from sonoflow.quantize.export import export

OUT = Path(__file__).parent / "format-2"

if __name__ == "__main__":
    OUT.mkdir()
    path = OUT / "gated.safetensors"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "scans/high_quality").mkdir(parents=True)
        for seed in range(1, 5):
            Image.fromarray(blobs(seed)).save(f"{scratch}/scans/high_quality/p{seed}.png")
        common = f"--data {scratch}/scans --workdir {scratch}/run {QUICK} --out {path}"
        for command in ("train --widths 3-6-6 --steps 100", f"quantize --model {path} --steps 5"):
            app(f"{command} {common}".split(), standalone_mode=False)
    export(path, OUT / "gated.onnx", width=640, height=480)
    for on in ("float", "int"):
        with open_enhancer(model=path, on=on) as enhance:
            Image.fromarray(enhance(blobs(0))).save(OUT / f"gated.{on}.png")
