"""Keeps the QONNX of checkpoints, because an export needs torch and Brevitas, which take seconds to import.

The default model's is shipped. Run scripts/export_default_model.py when its weights change.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from sonoflow.flow.dependencies import files_reached
from sonoflow.flow.digests import digest, file_digest
from sonoflow.model.networks.checkpoint import WEIGHTS, replacing

SHIPPED = WEIGHTS / "exported"
MOST_KEPT = 8


def export_quickly(checkpoint: Path, out: Path, *, width: int, height: int) -> None:
    """Copies an earlier export of the same weights for the same frame, if there is one."""
    name = export_name(checkpoint, width, height)
    code = {module: file_digest(path) for module, path in files_reached("sonoflow.quantize.export").items()}
    kept = user_cache_path("sonoflow") / "exports" / f"{digest(code)[:16]}-{name}"
    for earlier in (SHIPPED / name, kept):
        with suppress(OSError):
            shutil.copyfile(earlier, out)
            return

    from sonoflow.quantize.export import export

    export(checkpoint, out, width=width, height=height)
    with suppress(OSError):  # the cache is only a short cut, and may be read-only or full
        kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(kept) as copy:
            shutil.copyfile(out, copy)
        for old in sorted(kept.parent.glob("*.onnx"), key=lambda path: path.stat().st_mtime)[:-MOST_KEPT]:
            old.unlink()


def export_name(checkpoint: Path, width: int, height: int) -> str:
    return f"{file_digest(checkpoint)[:16]}-{width}x{height}.onnx"
