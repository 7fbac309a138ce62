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
    Clock,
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
        list[Path] | None,
        Option(
            metavar="DIR",
            help="Adapt the model to the scans in this folder, with quantization-aware training (QAT), and "
            "score it on them. A float ONNX file needs them for calibration. A QONNX file is only "
            "scored.",
        ),
    ] = None,
    frame: FrameSize = None,
    fps: Annotated[
        float | None,
        Option(
            metavar="N",
            help="Build the smallest design that reaches this frame rate. Without it, you get the fastest "
            "design that leaves room for routing.",
        ),
    ] = None,
    folding: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Take each layer's folding (PE and SIMD) from this folding.json, in place of the solver's "
            "choice.",
        ),
    ] = None,
    units: Annotated[
        Literal["auto", "finn", "any"],
        Option(
            help="Choose the hardware for convolutions. finn uses only FINN's MVAU, and any also allows "
            "sonoflow's systolic unit. auto is finn if that meets the request, and otherwise any."
        ),
    ] = "auto",
    clock: Clock = None,
    reserve: Reserve = None,
    interface: Annotated[
        Literal["dma", "video"],
        Option(
            help="Choose the core's ports. dma makes a PYNQ overlay that takes whole frames. video makes a "
            "Vivado IP with AXI4-Stream video ports."
        ),
    ] = "dma",
    pixels_per_beat: Annotated[
        int, Option(metavar="1|2|4", help="Carry this many pixels in each beat of the video ports.")
    ] = 1,
    pixel_bits: Annotated[
        int,
        Option(
            metavar="N",
            help="Carry grey pixels of this many bits, from 8 to 16, on the video ports. The network sees "
            "the top eight.",
        ),
    ] = 8,
    mask: Annotated[
        bool,
        Option(
            "--mask",
            help="Add a mask bit for each pixel to the video input's tuser. A pixel whose bit is set "
            "passes through unchanged.",
        ),
    ] = False,
    total_lines: Annotated[
        int | None,
        Option(
            metavar="N",
            help="State your video source's lines per frame, including vertical blanking, such as 525 for "
            "VGA.",
            show_default="1.1 × the height",
        ),
    ] = None,
    loadable: Annotated[
        bool,
        Option(
            "--loadable",
            help="Let the running core load new weights from a preset file, which `sonoflow pack` makes.",
        ),
    ] = False,
    name: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Call the top module sonoflow_NAME_accel, so that one project can hold several cores.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", show_default="build/BOARD", help="Write the build to this folder.")
    ] = None,
    until: Annotated[
        str,
        Option(
            metavar="STAGE",
            help="Stop after this stage: train, quantize, export, compile, simulate, synth, bitstream or "
            "deploy.",
        ),
    ] = "deploy",
    bitstream: Annotated[
        bool,
        Option(
            "--bitstream",
            help="Fail at once if Vivado is not on the PATH. Without this option, the build goes on and "
            "makes no bitstream.",
        ),
    ] = False,
    steps: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="With --data, train for this many batches. A checkpoint's QAT takes a third as many.",
        ),
    ] = None,
    pixel_range: Range = None,
    classes: Classes = False,
    waveform: Annotated[
        Path | None,
        Option(
            metavar="FILE.vcd",
            dir_okay=False,
            help="Write 100,000 cycles of the RTL simulation to this waveform file.",
        ),
    ] = None,
    waveform_from: Annotated[
        int, Option(metavar="CYCLE", min=0, help="Start the waveform at this cycle.")
    ] = 0,
    deploy_scans: Annotated[
        bool,
        Option(
            "--deploy-scans",
            help="Use scans from --data as the test frames in deploy/. By default none of your scans go "
            "there.",
        ),
    ] = False,
    show_scans: ShowScans = False,
    accept_harm: AcceptHarm = False,
) -> None:
    """Compile a model into a pixel-exact FPGA accelerator.

    The build folds the network to fit the board and writes its RTL. It then checks in Verilator that the
    RTL is pixel-exact, and counts its resources with Yosys. If Vivado is on the PATH, it also places and
    routes the design. The results are in report.html in the build folder.

    Running it again repeats only the stages whose inputs have changed.

    \b
    Example:
      sonoflow build --board pynq-z2
    """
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
