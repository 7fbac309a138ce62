"""`sonoflow pack`: from a checkpoint to a preset file for a loadable core."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonoflow.cli.options import Range


def pack(
    build: Annotated[Path, Option(metavar="DIR", help="A build that was made with --loadable.")],
    model: Annotated[
        str, Option(metavar="NAME|FILE", help="A checkpoint or a QONNX file, of the build's shape and bits.")
    ],
    out: Annotated[Path, Option(metavar="FILE", dir_okay=False, help="The preset, such as liver.preset.")],
    pixel_range: Range = None,
) -> None:
    """Make a preset file, which a running core loads in place of its own weights. Needs no Vivado."""
    from sonoflow.flow.models import ModelFile
    from sonoflow.flow.networks import BuildFolder
    from sonoflow.flow.pack import pack_preset
    from sonoflow.model.console import printable, tell
    from sonoflow.model.evaluation.verdict import why_checkpoint_is_worse

    source = ModelFile.find(model, pixel_range)
    preset = pack_preset(BuildFolder(build), source, out)
    print(printable(f"Wrote {out}: {len(preset.words):,} words for hardware {preset.hardware_id:08x}"))
    if source.description and (warning := why_checkpoint_is_worse(source.description)):
        tell(warning)
