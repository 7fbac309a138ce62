"""`sonoflow pack`: from a checkpoint to a preset file for a loadable core."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonoflow.cli.options import AcceptHarm, Range


def pack(
    build: Annotated[Path, Option(metavar="DIR", help="A build that was made with --loadable.")],
    model: Annotated[
        str, Option(metavar="NAME|FILE", help="A checkpoint or a QONNX file, of the build's shape and bits.")
    ],
    out: Annotated[Path, Option(metavar="FILE", dir_okay=False, help="The preset, such as liver.preset.")],
    pixel_range: Range = None,
    accept_harm: AcceptHarm = False,
) -> None:
    """Make a preset file, which a running core loads in place of its own weights. Needs no Vivado."""
    from sonoflow.flow.deploy.pack import pack_preset
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.engines.networks import BuildFolder
    from sonoflow.model.console import printable, tell_lines

    source = ModelFile.find(model, pixel_range)
    preset = pack_preset(BuildFolder(build), source, out, accept_harm=accept_harm)
    print(printable(f"Wrote {out}: {len(preset.words):,} words for hardware {preset.hardware_id:08x}"))
    tell_lines(preset.note)
