"""`sonoflow compare`: a page on which to look at your own scans beside each model's output."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonoflow.board.errors import UsageError
from sonoflow.cli.options import Axes, Depth, Range


def compare(
    scans: Annotated[
        list[Path],
        Argument(
            metavar="SCANS...",
            exists=True,
            help="These are the images, clips or DICOM files to show, or folders of them.",
        ),
    ],
    out: Annotated[
        Path,
        Option(
            metavar="PAGE.html",
            help="Write the page to this file. It will contain your scans, so share it with care.",
        ),
    ],
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="Show this model: a shipped one by its name, a checkpoint or an ONNX file. Repeat the "
            "option to compare several.",
            show_default="ssc-unet",
        ),
    ] = None,
    frames: Annotated[
        str | None, Option(metavar="FIRST-LAST", help="Take only these frames of each clip, counted from 1.")
    ] = None,
    pixel_range: Range = None,
    depth: Depth = None,
    axes: Axes = None,
) -> None:
    """Compare models on your own scans, in a web page.

    The page shows the input beside each model's output, plays clips, and measures regions and line
    profiles. It needs no reference images and no network connection.

    \b
    Example:
      sonoflow compare clip.mp4 --out compare.html
    """
    from sonoflow.flow.compare.models import open_models
    from sonoflow.flow.compare.writing import check_target, write_page
    from sonoflow.model.console import printable, tell, tell_lines
    from sonoflow.model.media.problems import Skipped

    taken = _parse_frames(frames)
    check_target(out)  # before the models, whose verdicts may take seconds
    with Skipped() as skipped, open_models(model or [], pixel_range) as models:
        for each in models:
            tell(f"Enhancing with {each.enhancer.description}")
            tell_lines(each.failure)
        shown = write_page(scans, models, out, skipped, frames=taken, depth=depth, axes=axes)
        count = sum(len(scan.frames) for scan in shown)
        size = f"{count:,} {'frame' if count == 1 else 'frames'}, {out.stat().st_size / 1e6:.1f} MB"
        print(printable(f"Wrote {out} ({size}). It holds your scans, so share it with care."))


def _parse_frames(text: str | None) -> slice:
    if text is None:
        return slice(None)
    found = re.fullmatch(r"(\d{1,9})-(\d{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"Give --frames as the first and the last, such as 1-300, not {text!r}.")
    return slice(int(found[1]) - 1, int(found[2]))
