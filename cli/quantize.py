"""sonoflow quantize."""

from pathlib import Path
from typing import Annotated

import typer

from sonoflow.board.errors import UsageError
from sonoflow.cli.learning import Seed, Settings, Steps, Workdir, adjusted, prepare, summarise
from sonoflow.cli.options import Classes, FrameSize, Range, ShowScans, parse_frame
from sonoflow.model.training.recipe import fine_tuning_recipe
from sonoflow.quantize.precision import Precision


def quantize(
    out: Annotated[
        Path,
        typer.Option(
            dir_okay=False,
            metavar="FILE",
            help="Write the result to this file: a checkpoint, or QONNX for an ONNX model.",
        ),
    ],
    model: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE", help="Start from this checkpoint, shipped model or float ONNX file."
        ),
    ],
    data: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True,
            file_okay=False,
            metavar="DIR",
            help="Calibrate and fine-tune on the scans in this folder. Repeat the option for more folders.",
        ),
    ] = None,
    bits: Annotated[
        str | None,
        typer.Option(
            metavar="WnAn",
            help="Set the bit widths of the inner layers. W5A6 means 5-bit weights and 6-bit activations.",
            show_default="the checkpoint's own, or W5A6; W8A8 for ONNX",
        ),
    ] = None,
    layer_bits: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=BITS",
            help="Set the bit width of one layer's weights or one activation, as in bottleneck.0=4. Repeat "
            "the option for more.",
        ),
    ] = None,
    steps: Steps = None,
    seed: Seed = None,
    settings: Settings = None,
    workdir: Workdir = None,
    show_scans: ShowScans = False,
    frame: FrameSize = None,
    pixel_range: Range = None,
    classes: Classes = False,
    accept_harm: Annotated[
        bool,
        typer.Option(
            "--accept-harm",
            help="Write the QONNX file even if its output is far from that of the float ONNX file.",
        ),
    ] = False,
) -> None:
    """Run quantization-aware training (QAT) on a network.

    A checkpoint gives a quantized checkpoint. A float ONNX file is calibrated and fine-tuned on your
    images, and gives a QONNX file. To resume an interrupted run on a checkpoint, give the same command
    again.

    \b
    Example:
      sonoflow quantize --model float.safetensors --data scans --out mine.safetensors
    """
    from sonoflow.model.networks.checkpoint import describe, locate

    parent = locate(model)
    if parent.suffix.lower() == ".onnx":
        if settings or workdir:
            raise UsageError("--set and --workdir are for checkpoints, not for an ONNX file.")
        _quantize_onnx(
            parent,
            data,
            out,
            precision=Precision.parse(bits or "W8A8", layer_bits or []),
            frame=parse_frame(frame),
            pixel_range=pixel_range,
            classes=classes,
            steps=steps,
            seed=seed,
            accept_harm=accept_harm,
        )
        return
    if frame or pixel_range or classes or accept_harm:
        raise UsageError("--frame, --range, --classes and --accept-harm are for a float ONNX file only.")
    if not data:
        raise UsageError("Give --data, a folder of scans on which to fine-tune the quantized network.")

    description = describe(parent)
    precision = Precision.parse(bits or "W5A6", layer_bits or [])
    if description.bits and not bits:
        precision = Precision(overrides=description.bits | precision.overrides)
    recipe = adjusted(fine_tuning_recipe(description.architecture), settings, steps=steps, seed=seed)
    workdir = prepare(out, workdir, data)

    from sonoflow.model.data.training_set import load_training_set
    from sonoflow.model.media.problems import Skipped
    from sonoflow.quantize.finetune import fine_tune

    with Skipped() as skipped:
        training_set = load_training_set(data, scale=description.scale, skipped=skipped, parent=description)
        curve = fine_tune(
            parent,
            training_set,
            out,
            recipe=recipe,
            precision=precision,
            workdir=workdir,
            show_scans=show_scans,
        )
        summarise(curve, training_set, out, workdir)


def _quantize_onnx(
    model: Path,
    data: list[Path] | None,
    out: Path,
    *,
    precision: Precision,
    frame: tuple[int, int] | None,
    pixel_range: tuple[float, float] | None,
    classes: bool,
    steps: int | None,
    seed: int | None,
    accept_harm: bool,
) -> None:
    from sonoflow.hw.lowering.passes import lower_file
    from sonoflow.hw.lowering.source import load_qonnx
    from sonoflow.model.media.problems import Skipped
    from sonoflow.quantize.float_import import conversion, images
    from sonoflow.quantize.float_import.network import FloatNetwork, is_float

    if not is_float(model):
        load_qonnx(model)  # which names the fault, if the file is damaged
        raise UsageError(f"{model} is already quantized. Give it to `sonoflow build`.")
    if not data:
        raise UsageError(images.WHY_IMAGES)
    if out.suffix.lower() != ".onnx":
        raise UsageError(f"An ONNX network is quantized to QONNX, so --out must end in .onnx, unlike {out}.")
    conversion.check_replaceable(out)
    network = FloatNetwork.load(model, pixel_range, classes, precision)
    with Skipped() as skipped:
        imported = conversion.quantize_float(
            network,
            images.read_images(data, network.channels_in, skipped),
            out,
            frame=frame,
            precision=precision,
            steps=steps,
            seed=seed,
            check=lower_file,
            accept_harm=accept_harm,
        )
        print(f"Wrote {out}. {imported.finding}")
