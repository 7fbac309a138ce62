"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from sonoflow.board.errors import UsageError

Model = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="Use this checkpoint, QONNX file, float ONNX file or shipped model. The shipped ones are "
        "ssc-unet (the default), ssc-unet-small, unet, encoder-decoder, and rdc-gan for 4× super-resolution.",
    ),
]
Build = Annotated[
    Path | None,
    Option(metavar="DIR", help="Use the model and the frame size of this build folder, in place of --model."),
]
On = Annotated[
    str | None,
    Option(
        metavar="float|int|rtl|board",
        help="Choose what runs the model. float is the floating-point model, and int is the "
        "accelerator's exact arithmetic on this machine. rtl is the core in Verilator, and board "
        "is the PYNQ driver. A quantized model runs on int by default.",
    ),
]
Virtual = Annotated[
    bool, Option("--virtual", help="With --on board, use a simulated board in place of a real one.")
]
Range = Annotated[
    tuple[float, float] | None,
    Option(
        "--range",
        metavar="BLACK WHITE",
        help="State the values that an ONNX file uses for black and white, such as -1 1. Without this, "
        "sonoflow takes 0 1 if the file or the images confirm it, and otherwise asks for it.",
    ),
]
Classes = Annotated[
    bool,
    Option(
        "--classes",
        help="Treat a float ONNX file's output channels as class scores, and give a segmentation map.",
    ),
]
Board = Annotated[
    str,
    Option(
        metavar="NAME|FILE",
        help="Target this board: pynq-z2, pynq-z1, ultra96-v2, kv260 or zcu104. The parts xc7a35t, "
        "xc7a100t, xc7k160t and xc7s50 take only video cores. For any other, give a TOML board "
        "file.",
    ),
]
Strength = Annotated[
    float,
    Option(
        metavar="0..1",
        help="Blend the output with the input. 0 gives the input back, and 1 is the full enhancement.",
    ),
]
Preset = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="With --build, run a loadable core with the weights in this file, which `sonoflow pack` makes.",
    ),
]
Depth = Annotated[
    int | None,
    Option(
        min=8,
        max=16,
        metavar="BITS",
        help="State how many bits your 16-bit files really hold, such as 10 or 12.",
    ),
]
Axes = Annotated[
    str | None,
    Option(
        metavar="NAMES",
        help="Name the axes of a .npy, NRRD, NIfTI or MetaImage array in order, as in rows,columns,frames.",
    ),
]
ShowScans = Annotated[
    bool,
    Option(
        "--show-scans",
        help="Let your scans and their names appear in pictures and reports. By default they do not, "
        "so that the results can be shared.",
    ),
]
AcceptHarm = Annotated[
    bool,
    Option(
        "--accept-harm",
        help="Go on even if the model misses a limit on hallucination, harm or accuracy. The results "
        "are marked.",
    ),
]
FrameSize = Annotated[
    str | None,
    Option(
        metavar="WxH",
        help="Set the width and height of the input frame. The default is an ONNX file's own size, or "
        "else the size that gives a 640x480 output.",
    ),
]
Clock = Annotated[
    float | None, Option(metavar="MHZ", show_default="the board's", help="Set the core's clock frequency.")
]
Reserve = Annotated[
    str | None,
    Option(
        metavar="lut=N,ff=N,bram36=N,dsp=N",
        help="Set aside the resources that the rest of your design uses. Give counts or percentages, "
        "as in lut=40%,dsp=90.",
    ),
]


def parse_frame(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise UsageError(f"Give --frame as width and height, such as 640x480, not {text!r}.")
    return int(found[1]), int(found[2])
