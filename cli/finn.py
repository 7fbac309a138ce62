"""`sonoflow finn`: the same network as a folder for stock FINN's builder."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sonoflow.cli.options import AcceptHarm, Board, FrameSize, Model, Range, parse_frame


def finn(
    board: Board,
    out: Annotated[Path, Option(metavar="DIR", help="For model.onnx, build.py and what they need.")],
    model: Model = None,
    frame: FrameSize = None,
    fps: Annotated[
        float | None,
        Option(help="Take the smallest folding that makes this rate.", show_default="the fastest"),
    ] = None,
    pixel_range: Range = None,
    accept_harm: AcceptHarm = False,
) -> None:
    """Write a model as stock FINN nodes, with a script for FINN's own builder. Needs no Vivado."""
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
