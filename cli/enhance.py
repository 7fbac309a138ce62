"""`sonoflow enhance`: images, DICOM files and videos in, the same kinds out."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonoflow.cli.options import Build, Model, On, Preset, Range, Strength, Virtual


def enhance(
    source: Annotated[Path, Argument(metavar="INPUT", exists=True, help="A file, or a folder of them.")],
    output: Annotated[str, Argument(metavar="OUTPUT", help="A file, or a folder for the same names.")],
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
            help="Treat deep grey files exactly as a core of so many bits does.",
        ),
    ] = None,
    depth: Annotated[
        int | None, Option(min=8, max=16, metavar="BITS", help="How many bits 16-bit files really hold.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace files that sonoflow did not write, other than inputs.")
    ] = False,
) -> None:
    """Enhance images, DICOM files and videos. Inputs are never overwritten."""
    from sonoflow.cli.api import open_enhancer
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.scoring.known_failures import known_failure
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
        tell_lines(known_failure(build or ModelFile.find(model, pixel_range), preset))
        if source.is_dir():
            count = len(enhance_folder(source, target, enhancer, skipped, overwrite=overwrite, depth=depth))
            print(printable(f"Wrote {count} {'file' if count == 1 else 'files'} to {target}"))
        else:
            if target.is_dir() or output.endswith("/"):
                target /= output_name(source)
            written = enhance_file(source, target, enhancer, overwrite=overwrite, depth=depth)
            print(printable(f"Wrote {written}"))
