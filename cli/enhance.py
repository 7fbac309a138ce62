"""`sonoflow enhance`: images, DICOM files and videos in, the same kinds out."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonoflow.cli.options import Axes, Build, Depth, Model, On, Preset, Range, Strength, Virtual


def enhance(
    source: Annotated[
        Path,
        Argument(metavar="INPUT", exists=True, help="This is the file to enhance, or a folder of files."),
    ],
    output: Annotated[
        str,
        Argument(
            metavar="OUTPUT",
            help="This is the file to write, or a folder in which the results keep their names.",
        ),
    ],
    model: Model = None,
    build: Build = None,
    on: On = None,
    virtual: Virtual = False,
    pixel_range: Range = None,
    strength: Strength = 1.0,
    preset: Preset = None,
    pixel_bits: Annotated[
        int | None,
        Option(
            min=8,
            max=16,
            metavar="BITS",
            help="Process grey files of more than 8 bits exactly as a core with this --pixel-bits does.",
        ),
    ] = None,
    depth: Depth = None,
    axes: Axes = None,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite",
            help="Replace existing output files even if sonoflow did not write them. Inputs are never "
            "replaced.",
        ),
    ] = False,
) -> None:
    """Run a model on images, clips or DICOM files.

    By default, a quantized model runs on this machine and gives exactly the accelerator's pixels. Input
    files are never overwritten.

    \b
    Example:
      sonoflow enhance exams enhanced
    """
    from sonoflow.board.preset import Preset as PresetFile
    from sonoflow.cli.api import open_enhancer
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.scoring.verdict import failure_of, failure_of_build
    from sonoflow.model.console import printable, tell, tell_lines
    from sonoflow.model.media.enhancement import enhance_file, enhance_folder, output_name
    from sonoflow.model.media.problems import Skipped

    target = Path(output)
    with (
        Skipped() as skipped,
        open_enhancer(
            model=model,
            build=build,
            on=on,
            virtual=virtual,
            pixel_range=pixel_range,
            strength=strength,
            preset=preset,
            pixel_bits=pixel_bits,
        ) as enhancer,
    ):
        tell(f"Enhancing with {enhancer.description}")
        if preset:
            tell_lines(PresetFile.load(preset).note)
        else:
            tell_lines(failure_of_build(build) if build else failure_of(ModelFile.find(model, pixel_range)))
        if source.is_dir():
            count = len(
                enhance_folder(source, target, enhancer, skipped, overwrite=overwrite, depth=depth, axes=axes)
            )
            print(printable(f"Wrote {count} {'file' if count == 1 else 'files'} to {target}"))
        else:
            if target.is_dir() or output.endswith("/"):
                target /= output_name(source)
            written = enhance_file(source, target, enhancer, overwrite=overwrite, depth=depth, axes=axes)
            print(printable(f"Wrote {written}"))
