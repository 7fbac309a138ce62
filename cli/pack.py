"""`sonoflow pack`: from a checkpoint to a preset file for a loadable core."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonoflow.cli.options import AcceptHarm, Range


def pack(
    build: Annotated[
        Path,
        Option(metavar="DIR", help="Pack for this build folder, which must have been built with --loadable."),
    ],
    model: Annotated[
        str,
        Option(
            metavar="NAME|FILE",
            help="Take the weights from this shipped model, checkpoint or QONNX file. Its layers and bit "
            "widths must match the build's.",
        ),
    ],
    out: Annotated[
        Path,
        Option(metavar="FILE", dir_okay=False, help="Write the preset to this file, such as liver.preset."),
    ],
    pixel_range: Range = None,
    accept_harm: AcceptHarm = False,
) -> None:
    """Pack new weights into a preset file for a loadable core.

    A core that was built with --loadable can load a preset while it runs, so new weights need neither
    Vivado nor a new bitstream.

    \b
    Example:
      sonoflow pack --build core --model liver.safetensors --out liver.preset
    """
    from sonoflow.flow.deploy.pack import pack_preset
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.engines.networks import BuildFolder
    from sonoflow.model.console import printable, tell_lines

    source = ModelFile.find(model, pixel_range)
    preset = pack_preset(BuildFolder(build), source, out, accept_harm=accept_harm)
    print(printable(f"Wrote {out}: {len(preset.words):,} words for hardware {preset.hardware_id:08x}"))
    tell_lines(preset.note)
