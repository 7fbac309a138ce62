"""Makes the page: one file that holds its pixels, its style and its scripts, and may load nothing."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from tqdm import tqdm

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.flow.compare.models import Model
from sonoflow.flow.compare.scans import MEASURED_FRAMES, Scan, enhance_scan
from sonoflow.flow.compare.selection import Budget, select
from sonoflow.model.console import printable
from sonoflow.model.media.files import open_source
from sonoflow.model.media.problems import Skipped
from sonoflow.model.media.sequences.axes import parse_axes
from sonoflow.model.writing import replacing

PAGE = Path(__file__).with_name("page")
SCRIPTS = ("pixels.js", "metrics.js", "player.js", "stage.js", "readings.js", "main.js")  # in this order
GENERATOR = "sonoflow compare"
HEAD = 512  # bytes, within which a page names its generator


def check_target(out: Path) -> None:
    """Only an earlier page is ever replaced, and no input is one."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(printable(f"--out names a web page, so it must end in .html, unlike {out}."))
    if out.exists() and not _is_page(out):
        raise UsageError(
            printable(f"{out} exists and `{GENERATOR}` did not write it, so it stays. Choose another name.")
        )


def write_page(
    paths: Sequence[Path],
    models: list[Model],
    out: Path,
    skipped: Skipped,
    *,
    frames: slice = slice(None),
    depth: int | None = None,
    axes: str | None = None,
) -> list[Scan]:
    """`paths` are files and folders. Returns the scans that the page shows."""
    check_target(out)
    scales = [model.enhancer.scale for model in models]
    open_file = partial(open_source, depth=depth, axes=parse_axes(axes) if axes else ())
    selections = select(paths, frames, open_file, Budget(scales), skipped)
    scans, budget = [], Budget(scales)
    total = sum(len(selection.frames) for selection in selections)
    with (
        replacing(out) as temporary,
        tqdm(desc="Enhancing", total=total, unit="frame", leave=False, disable=None) as progress,
    ):
        for selection in selections:
            with skipped.if_bad():
                scans.append(enhance_scan(selection, models, budget, progress.update))
        if not scans:
            raise SonoflowError("None of the files can be shown, so no page was written.")
        _render(scans, models, temporary)
    return scans


def _is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(HEAD)
    return head.startswith(b"<!doctype html>") and f'content="{GENERATOR}"'.encode() in head


def _render(scans: list[Scan], models: list[Model], path: Path) -> None:
    templates = Environment(
        loader=FileSystemLoader(PAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(asdict=asdict, sha256=_sha256)
    templates.get_template("page.html.j2").stream(
        generator=GENERATOR,
        style=(PAGE / "style.css").read_text("utf-8"),
        script="\n".join((PAGE / name).read_text("utf-8") for name in SCRIPTS),
        scans=scans,
        models=models,
        measured_frames=MEASURED_FRAMES,
    ).dump(str(path), "utf-8")


def _sha256(text: str) -> str:
    """As a Content-Security-Policy names the one script and the one style that it allows."""
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
