"""`sonoflow finn`: the same network as a folder for stock FINN's builder."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonoflow.cli.options import AcceptHarm, Board, FrameSize, Model, Range, parse_frame


def finn(
    board: Board,
    out: Annotated[
        Path,
        Option(metavar="DIR", help="Write model.onnx, build.py and the files that they need to this folder."),
    ],
    model: Model = None,
    frame: FrameSize = None,
    fps: Annotated[
        float | None,
        Option(
            metavar="N",
            help="Choose the smallest folding that reaches this frame rate.",
            show_default="the fastest",
        ),
    ] = None,
    pixel_range: Range = None,
    accept_harm: AcceptHarm = False,
) -> None:
    """Export a model for FINN's own build flow.

    This writes the network as stock FINN nodes, with a script for FINN's builder. The export needs no
    Vivado, and its files do not need sonoflow.

    \b
    Example:
      sonoflow finn --board pynq-z2 --out finn-build
    """
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.stock_finn import write_for_finn
    from sonoflow.hw.boards import load_board
    from sonoflow.model.console import printable

    source = ModelFile.find(model, pixel_range)
    found = write_for_finn(
        load_board(board), source, out, frame=parse_frame(frame), fps=fps, accept_harm=accept_harm
    )
    print("FINN's executor gives the integer model's bytes.")
    print(
        "Estimated: {fps:.1f} fps at {clock_mhz:g} MHz, {dsp} DSPs and {bram36:g} BRAM36.".format_map(found)
    )
    print("No HLS was compiled, and nothing was simulated or synthesised.")
    print(printable(f"With Vivado and Vitis HLS, run `finn run build.py` in {out}"))
