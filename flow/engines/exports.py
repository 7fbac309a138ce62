"""Keeps the QONNX of checkpoints, because an export needs torch and Brevitas, which take seconds to import.

The default model's is shipped. Run scripts/export_default_model.py when its weights change.
"""

import shutil
from pathlib import Path

from sonoflow.flow.runner.cache import cached
from sonoflow.flow.runner.digests import file_digest
from sonoflow.model.networks.checkpoint import WEIGHTS

SHIPPED = WEIGHTS / "exported"


def export_quickly(checkpoint: Path, out: Path, *, width: int, height: int) -> None:
    """Copies an earlier export of the same weights for the same frame, if there is one."""
    name = export_name(checkpoint, width, height)

    def make() -> bytes:
        from sonoflow.quantize.export import export

        export(checkpoint, out, width=width, height=height)
        return out.read_bytes()

    if (SHIPPED / name).is_file():
        shutil.copyfile(SHIPPED / name, out)
    else:
        out.write_bytes(cached("exports", name, "sonoflow.quantize.export", make))


def export_name(checkpoint: Path, width: int, height: int) -> str:
    return f"{file_digest(checkpoint)[:16]}-{width}x{height}.onnx"
