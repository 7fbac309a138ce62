"""`sonoflow build`: from a model to a proven accelerator and its deploy folder."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sonoflow.board.errors import UsageError
from sonoflow.cli.options import (
    AcceptHarm,
    Board,
    Classes,
    FrameSize,
    Model,
    Range,
    Reserve,
    ShowScans,
    parse_frame,
)


def build(
    board: Board,
    model: Model = None,
    data: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Scans to train, calibrate and score on.")
    ] = None,
    frame: FrameSize = None,
    fps: Annotated[
        float | None,
        Option(
            help="Take the smallest design that makes this rate.", show_default="the fastest that leaves room"
        ),
    ] = None,
    folding: Annotated[
        Path | None, Option(metavar="FILE", help="Build from a folding.json, in place of the solver.")
    ] = None,
    units: Annotated[
        Literal["auto", "finn", "any"],
        Option(help="The matrix units: FINN's MVAU, any that the solver likes, or FINN's if they will do."),
    ] = "auto",
    clock: Annotated[float | None, Option(metavar="MHZ", show_default="the board's")] = None,
    reserve: Reserve = None,
    interface: Annotated[
        Literal["dma", "video"], Option(help="Whole frames from a DMA, or AXI4-Stream video and an IP.")
    ] = "dma",
    pixels_per_beat: Annotated[int, Option(metavar="1|2|4", help="At the video ports.")] = 1,
    pixel_bits: Annotated[int, Option(metavar="N", help="Of a grey pixel at the video ports, 8 to 16.")] = 8,
    mask: Annotated[
        bool, Option("--mask", help="Let tuser mark the pixels that must come out as they went in.")
    ] = False,
    total_lines: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Of a video frame with its blanking, as in 525 for VGA.",
            show_default="1.1 × the height",
        ),
    ] = None,
    loadable: Annotated[
        bool, Option("--loadable", help="Let the running core load other weights, from `sonoflow pack`.")
    ] = False,
    name: Annotated[
        str | None,
        Option(help="Call the core sonoflow_NAME_accel, so that a project can hold it beside another."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", show_default="build/BOARD")] = None,
    until: Annotated[
        str,
        Option(
            metavar="STAGE", help="train, quantize, export, compile, simulate, synth, bitstream or deploy."
        ),
    ] = "deploy",
    bitstream: Annotated[bool, Option("--bitstream", help="Fail at once if Vivado is missing.")] = False,
    steps: Annotated[
        int | None, Option(min=1, help="Of training. Fine-tuning takes a third as many.")
    ] = None,
    pixel_range: Range = None,
    classes: Classes = False,
    waveform: Annotated[
        Path | None,
        Option(metavar="FILE.vcd", dir_okay=False, help="Write 100,000 cycles of the simulation."),
    ] = None,
    waveform_from: Annotated[int, Option(metavar="CYCLE", min=0, help="The first of those cycles.")] = 0,
    deploy_scans: Annotated[
        bool, Option("--deploy-scans", help="Put scans from --data in deploy/ as its test frames.")
    ] = False,
    show_scans: ShowScans = False,
    accept_harm: AcceptHarm = False,
) -> None:
    """Compile a model for a board, prove the RTL pixel-exact, and count its resources."""
    from sonoflow.cli import api
    from sonoflow.flow.report.model import Report
    from sonoflow.flow.report.terminal import print_report
    from sonoflow.hw.backends.vivado import COMMAND
    from sonoflow.model.console import printable

    if waveform_from and not waveform:
        raise UsageError("--waveform-from needs --waveform.")
    if data and len(data) > 1:  # as `train` allows. Otherwise all but the last would be dropped unseen
        raise UsageError("A build takes one --data. Put the folders, or links to them, in one folder.")
    out = out or api.default_out(board)
    built = api.build_accelerator(
        board,
        model=model,
        data=data[0] if data else None,
        frame=parse_frame(frame),
        fps=fps,
        folding=folding,
        units=units,
        clock_mhz=clock,
        reserve=reserve,
        interface=interface,
        pixels_per_beat=pixels_per_beat,
        pixel_bits=pixel_bits,
        mask=mask,
        total_lines=total_lines,
        loadable=loadable,
        name=name,
        out=out,
        until=until,
        bitstream=bitstream,
        steps=steps,
        pixel_range=pixel_range,
        classes=classes,
        waveform=api.Waveform(waveform, waveform_from) if waveform else None,
        deploy_scans=deploy_scans,
        show_scans=show_scans,
        accept_harm=accept_harm,
    )
    if built is None:
        return
    report = Report.from_json(built)
    print()
    print_report(report)
    print(printable(f"The report is {out / 'report.html'}"))
    if interface == "video":
        print(printable(f"The IP is {out / 'ip'}"))
    if report.bitstream:
        print(printable(f"The bitstream is {out / report.bitstream}"))
    elif until in ("bitstream", "deploy") and not report.vivado:
        missing = "The core was not placed and routed" if interface == "video" else "No bitstream was built"
        print(f"\n{missing}, as Vivado is not on the PATH. On a machine that has it, run")
        print(printable(f"    cd {shlex.quote(str(out / 'vivado'))} && {COMMAND}"))
        print("It needs only that folder. Then copy its results/ back, and repeat this build.")
