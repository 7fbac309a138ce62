"""Stages FINN's RTL library, with the patches in patches/. Each of those opens with its reason.

FINN's `fifo` becomes `sonoflow_finn_fifo`, and so on, as a user's project may have a `fifo` or FINN's own IP.
"""

import re
import tempfile
from importlib.resources import files
from pathlib import Path

import patch_ng

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.emit.names import PREFIX

LIBRARY = "finn-rtllib"
PATCHES = sorted(Path(__file__).with_name("patches").glob("*.patch"))

# Packages come first.
FILES = (
    "mvu/mvu_pkg.sv",
    "mvu/add_multi.sv",
    "mvu/replay_buffer.sv",
    "mvu/mvu.sv",
    "mvu/mvu_vvu_8sx9_dsp58.sv",
    "mvu/mvu_vvu_axi.sv",
    "thresholding/hdl/thresholding.sv",
    "dwc/hdl/vpc.sv",
    "fifo/hdl/fifo.sv",
)
FINN_PREFIX = f"{PREFIX}finn_"

# Each file defines the module or package of its own name. This finds where one is defined, ended or used.
_NAMES = "|".join(Path(file).stem for file in FILES)
_MENTION = re.compile(
    rf"\b((?:module|package)\s+|end(?:module|package)\s*:\s*|(?=\w+(?:::|\s*#\()))({_NAMES})\b"
)


def stage_library(folder: Path) -> list[str]:
    """Returns the files' names, in the order in which they compile."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(scratch, LIBRARY, file) for file in FILES]
        for file, copy in zip(FILES, copies, strict=True):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes((files("finn") / LIBRARY / file).read_bytes())
        for patch in PATCHES:
            if not patch_ng.fromfile(str(patch)).apply(root=scratch):
                raise SonoflowError(
                    f"{patch.name} no longer applies to FINN's library. "
                    "Install the version of finn-plus that sonoflow pins."
                )
        for copy in copies:
            renamed = _MENTION.sub(rf"\1{FINN_PREFIX}\2", copy.read_text("utf-8"))
            (folder / f"{FINN_PREFIX}{copy.name}").write_text(renamed, "utf-8")
    return [f"{FINN_PREFIX}{copy.name}" for copy in copies]
