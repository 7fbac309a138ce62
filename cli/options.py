"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from sonoflow.board.errors import UsageError

Model = Annotated[
    str | None, Option(metavar="NAME|FILE", help="A shipped model, a checkpoint or an ONNX file.")
]
Build = Annotated[Path | None, Option(metavar="DIR", help="A build folder, whose model and frame are used.")]
On = Annotated[
    str | None,
    Option(
        metavar="float|int|rtl|board",
        help="The float model, the accelerator's exact arithmetic, the simulated core or the PYNQ driver.",
    ),
]
Virtual = Annotated[bool, Option("--virtual", help="With --on board: use a simulated board.")]
Range = Annotated[
    tuple[float, float] | None,
    Option(
        "--range",
        metavar="BLACK WHITE",
        help="What an ONNX file takes and gives for them.",
        show_default="0 1 where the file or the images show it, or else asked for",
    ),
]
Classes = Annotated[
    bool, Option("--classes", help="A float ONNX file's output channels are the scores of classes.")
]
Board = Annotated[
    str, Option(metavar="NAME|FILE", help="pynq-z2, pynq-z1, ultra96-v2, kv260, zcu104, or a TOML file.")
]
Strength = Annotated[
    float, Option(metavar="0..1", help="How much of the enhancement to apply. 0 gives the input back.")
]
Preset = Annotated[
    Path | None, Option(metavar="FILE", help="With --build: other weights, from `sonoflow pack`.")
]
ShowScans = Annotated[
    bool, Option("--show-scans", help="Let pictures and reports show your scans and their names.")
]
AcceptHarm = Annotated[
    bool, Option("--accept-harm", help="Let a model through that failed its verdict, and mark the results.")
]
FrameSize = Annotated[
    str | None, Option(metavar="WxH", help="The input's size.", show_default="for a 640x480 output")
]
Reserve = Annotated[
    str | None,
    Option(
        metavar="lut=N,ff=N,bram36=N,dsp=N",
        help="What your design already uses: counts, or shares as in 40%.",
    ),
]


def parse_frame(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise UsageError(f"Give --frame as width and height, such as 640x480, not {text!r}.")
    return int(found[1]), int(found[2])
