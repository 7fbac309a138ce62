"""Enhances a file or a folder. It never replaces an input, nor another scan's output unless told to."""

from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from tqdm import tqdm

from sonoflow.board.errors import UsageError
from sonoflow.model.console import printable, tell
from sonoflow.model.media.change_meter import ChangeMeter
from sonoflow.model.media.dicom.reading import DICOM_SUFFIXES, DicomFile
from sonoflow.model.media.dicom.writing import write_dicom
from sonoflow.model.media.files import SUFFIXES, files_of, find_scans, is_inside, mark_output, open_source
from sonoflow.model.media.image.writing import FORMATS, holds, write_image
from sonoflow.model.media.outputs import Outputs
from sonoflow.model.media.picture import NEARLY_SQUARE, Enhancer, Picture, Source, works_in_grey
from sonoflow.model.media.problems import BadFile, Skipped
from sonoflow.model.media.sequences import SEQUENCE_FORMATS, SequenceFile, suffix_of
from sonoflow.model.media.sequences.axes import parse_axes
from sonoflow.model.media.signature import signature_for
from sonoflow.model.media.tone import WORD, CoreBits, Depth, DepthOption, FloatRange
from sonoflow.model.media.video.reading import VideoFile
from sonoflow.model.media.video.writing import CONTAINERS, write_video

VISIBLE = 48  # in darker pixels a tint is too faint to tell from noise
LEAST_TISSUE_SHARE = 0.05
GENTLE = 0.5  # below this strength, little change is what the user asked for


def enhance_folder(
    folder: Path,
    out: Path,
    enhancer: Enhancer,
    skipped: Skipped,
    *,
    overwrite: bool = False,
    depth: int | None = None,
    axes: str | None = None,
) -> list[Path]:
    """Gives `out` the same relative names, and returns the files that it wrote."""
    _prepare_folder(folder, out)
    targets = {
        path: (out / path.relative_to(folder)).with_name(output_name(path)) for path in find_scans(folder)
    }
    run, written = _Run(enhancer, Outputs(targets, overwrite=overwrite), depth, axes), []
    for path, target in tqdm(targets.items(), "Enhancing", unit="file", leave=False, disable=None):
        with skipped.if_bad():
            written.append(run.enhance(path, target))
    return written


def enhance_file(
    path: Path,
    target: Path,
    enhancer: Enhancer,
    *,
    overwrite: bool = False,
    depth: int | None = None,
    axes: str | None = None,
) -> Path:
    """The target's extension chooses the format. `depth` and `axes` are as --depth and --axes."""
    if target.exists() and path.exists() and target.samefile(path):
        raise UsageError(printable(f"{target} is the input, and inputs are never overwritten."))
    return _Run(enhancer, Outputs({path: target}, overwrite=overwrite), depth, axes).enhance(path, target)


class _Run:
    def __init__(self, enhancer: Enhancer, outputs: Outputs, depth: int | None, axes: str | None) -> None:
        self.enhancer, self.outputs = enhancer, outputs
        self.depth, self.axes = _depth_for(enhancer, depth), parse_axes(axes) if axes else ()
        self.series = uuid4().hex  # what its DICOM outputs' series derive from

    def enhance(self, path: Path, target: Path) -> Path:
        source = open_source(path, self.depth, axes=self.axes, every_frame=True)
        suffix, signature = suffix_of(target), signature_for(files_of(path))
        in_grey = works_in_grey(self.enhancer)
        with self.outputs.writing(path, target) as out:
            pictures = _enhanced(source, self.enhancer)
            if suffix in FORMATS and holds(FORMATS[suffix], source):
                write_image(out, FORMATS[suffix], source, pictures, signature)
                _tell_of_aspect(source, out)
            elif suffix in CONTAINERS and (source.count > 1 or isinstance(source, VideoFile)):
                write_video(out, CONTAINERS[suffix], source, pictures, signature)
                _tell_of_aspect(source, out)
            elif isinstance(source, SequenceFile) and suffix in source.suffixes and in_grey:
                source.write(out, pictures, scale=self.enhancer.scale, signature=signature)
            elif isinstance(source, DicomFile) and _names_dicom(suffix, path):
                write_dicom(out, source, pictures, self.enhancer, series=self.series, signature=signature)
            else:
                raise BadFile(
                    path, f"cannot be written as {target.name}. Use {_suffixes_for(source, in_grey)}."
                )
        return target


def output_name(path: Path) -> str:
    """The input's own name, with a further extension if its format is one that is only read."""
    if suffix_of(path) in {*FORMATS, *CONTAINERS, *DICOM_SUFFIXES, *SEQUENCE_FORMATS}:
        return path.name
    try:
        source = open_source(path, depth=16)  # whatever is wrong with its depth is told when it is enhanced
    except BadFile:
        return path.name
    if isinstance(source, DicomFile):
        return path.name
    return path.name + (".png" if source.count == 1 else ".mp4" if isinstance(source, VideoFile) else ".tif")


def _depth_for(enhancer: Enhancer, depth: int | None) -> DepthOption:
    if stated := getattr(enhancer, "pixel_bits", None):
        if depth not in (None, stated):
            raise UsageError(f"--pixel-bits {stated} and --depth {depth} disagree. Give one of them.")
        return CoreBits(stated, stated=True)
    built = getattr(enhancer, "core_bits", 8)
    return CoreBits(built, stated=False) if built > 8 and not depth else depth


def _tell_of_aspect(source: Source, written: Path) -> None:
    if (aspect := source.pixel_aspect) == 1:
        return
    shape = f"{source.path} has pixels {float(aspect):.3g} times as wide as they are high."
    if abs(open_source(written, WORD).pixel_aspect / aspect - 1) > NEARLY_SQUARE:
        tell(f"{shape} The output's format does not record that, so it will look stretched. MP4 and TIFF do.")
    elif suffix_of(written) in FORMATS:
        tell(f"{shape} The output records that, but most picture viewers draw every pixel square.")


def _names_dicom(suffix: str, source: Path) -> bool:
    """A DICOM file names its patient, so it must not pass for a picture. One may be named by its UID."""
    usual = suffix in {*DICOM_SUFFIXES, "", source.suffix.lower()} or suffix[1:].isdecimal()
    return usual and suffix not in SUFFIXES - DICOM_SUFFIXES


def _suffixes_for(source: Source, in_grey: bool) -> str:
    own = [".dcm"] if isinstance(source, DicomFile) else []
    own += source.suffixes if isinstance(source, SequenceFile) and in_grey else []
    others = [".png", ".jpg", ".tif"] if source.count == 1 else [".tif", ".mp4", ".mkv", ".gif"]
    return " or ".join(own + others)


def _enhanced(source: Source, enhancer: Enhancer) -> Iterator[Picture]:
    """Colour is left alone, so after the last frame a file that is all colour is refused."""
    in_grey, meter, visible, tissue = works_in_grey(enhancer), ChangeMeter(), 0, 0
    windowed = False
    for picture in tqdm(
        source.pictures(), total=source.count, unit="frame", leave=False, delay=1, disable=None
    ):
        result = picture.enhanced(enhancer)
        if in_grey and picture.regions:
            bright = picture.scan >= VISIBLE
            visible += int(bright.sum())
            tissue += int((bright & ~picture.overlays.mask if picture.overlays else bright).sum())
            meter.add(picture.scan, result.scan)
            windowed |= picture.pixels.itemsize > 1 and not isinstance(picture.tone, Depth | FloatRange)
        yield result
    if tissue < LEAST_TISSUE_SHARE * visible:
        raise BadFile(source.path, "is all in colour, like Doppler flow, and shows no tissue to enhance.")
    if windowed and enhancer.scale == 1:
        tell(
            f"{source.path} was enhanced as its window shows it. A core takes the stored values instead, "
            "and so does --pixel-bits."
        )
    if getattr(enhancer, "strength", 1) >= GENTLE and (remark := meter.remark()):
        tell(f"{source.path}: {remark}")


def _prepare_folder(folder: Path, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise UsageError(f"{folder} is a folder, so the output must be one too, but {out} is a file.")
    if out.exists() and out.samefile(folder):
        raise UsageError(f"{out} is the input folder, and inputs are never overwritten.")
    if is_inside(out, folder):
        mark_output(out, [folder])
