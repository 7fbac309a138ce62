"""Made the folder sides/, with the code of commit 699d4cb and then of 76476b1, and is kept to show how.

    CHECKOUT/.venv/bin/python make_sides.py

Each release trained on the same three folders, and said which files it held out. Never make them again.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

OUT = Path(__file__).parent / "sides"
PEOPLE = ["anna", "ben", "cleo", "dora", "P04", "P05", "Subject_16", "case007", "exam03", "josé"]
# The first folder had a scans.toml. The others relied on their names, and one had only a stand-in held out.
FOLDERS = {
    "declared": [f"{person}/{view}.png" for person in PEOPLE for view in "abcde"],
    "named": [
        f"{person}_{number}.png" for person in ("anna", "p04", "patient5", "case7") for number in "12345"
    ],
    "stand-in": [f"{person}_{number}.png" for person in ("anna", "ben", "cleo") for number in "12345"],
}
DECLARATION = '[patients]\n"{patient}/*.png" = "{patient}"\n'


def write_folder(folder, kind):
    """Its images are of blocks, made by whole-number arithmetic, so they are the same on every machine."""
    for index, name in enumerate(FOLDERS[kind]):
        blocks = (np.arange(64).reshape(8, 8) * (2 * index + 3) + 41 * index) ** 2 % 251
        (folder / "high_quality" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(blocks.astype(np.uint8).repeat(6, 0).repeat(6, 1)).save(
            folder / "high_quality" / name
        )
    if kind == "declared":
        (folder / "high_quality/scans.toml").write_text(DECLARATION)
    return folder / "high_quality"


if __name__ == "__main__":
    from sonoflow.cli.main import app

    try:
        from sonoflow.model.data.dataset import load_split
        from sonoflow.model.networks.checkpoint import FORMAT
    except ImportError:
        from sonoflow.model.checkpoint import FORMAT
        from sonoflow.model.dataset import load_split

    OUT.mkdir(exist_ok=True)
    for kind in FOLDERS:
        with tempfile.TemporaryDirectory() as scratch:
            data, out = write_folder(Path(scratch), kind), OUT / f"{kind}-{FORMAT}.safetensors"
            options = "--widths 3-3-3 --steps 1 --set batch=4 --set patch=32"
            app(
                f"train --data {data} --workdir {scratch}/run {options} --out {out}".split(),
                standalone_mode=False,
            )
            held_out = [scan.name for scan in load_split([data])[1].scans]
            out.with_suffix(".json").write_text(json.dumps({"held_out": held_out}) + "\n")
