"""Enhances a file or a folder. It replaces only what sonoflow wrote unless told to, and never an input."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from tqdm import tqdm

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.console import printable, tell
from sonoflow.model.media import dicom, files
from sonoflow.model.media.change_tally import ChangeTally
from sonoflow.model.media.derived import write_dicom
from sonoflow.model.media.dicom import DicomFile
from sonoflow.model.media.files import find_scans, is_inside, mark_output, open_source
from sonoflow.model.media.image_output import FORMATS, holds, write_image
from sonoflow.model.media.picture import Enhancer, Picture, Source, works_in_grey
from sonoflow.model.media.problems import BadFile, Skipped
from sonoflow.model.media.signature import is_signed
from sonoflow.model.media.video import VideoFile
from sonoflow.model.media.video_output import CONTAINERS, write_video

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
) -> list[Path]:
    """Gives `out` the same relative names, and returns the files that it wrote."""
    _prepare_folder(folder, out)
    targets = {
        path: (out / path.relative_to(folder)).with_name(output_name(path)) for path in find_scans(folder)
    }
    taken = {_identity(path) for path in targets if path.exists()}
    if not overwrite:
        _check_replaceable(
            each for each in targets.values() if each.exists() and _identity(each) not in taken
        )
    series, written = uuid4().hex, []
    for path, target in tqdm(targets.items(), "Enhancing", unit="file", leave=False, disable=None):
        with skipped.if_bad():
            # Links, and disks that ignore letter case, give one file several names.
            if target.exists() and _identity(target) in taken:
                raise BadFile(path, f"would be written over {target}, which is an input or another's output.")
            written.append(
                enhance_file(path, target, enhancer, overwrite=overwrite, depth=depth, series=series)
            )
            taken.add(_identity(target))
    return written


def enhance_file(
    path: Path,
    target: Path,
    enhancer: Enhancer,
    *,
    overwrite: bool = False,
    depth: int | None = None,
    series: str | None = None,
) -> Path:
    """The target's extension chooses the format. `depth` is the true number of bits of a 16-bit file."""
    if target.exists() and path.exists() and target.samefile(path):
        raise UsageError(printable(f"{target} is the input, and inputs are never overwritten."))
    if target.exists() and not overwrite:
        _check_replaceable([target])
    source = open_source(path, depth)
    suffix = target.suffix.lower()
    with _replacing(target) as file:
        pictures = _enhanced(source, enhancer)
        if suffix in FORMATS and holds(FORMATS[suffix], source):
            write_image(file, FORMATS[suffix], source, pictures)
        elif suffix in CONTAINERS and (source.count > 1 or isinstance(source, VideoFile)):
            write_video(file, CONTAINERS[suffix], source, pictures)
        elif isinstance(source, DicomFile) and _names_dicom(suffix, path):
            as_rgb = not works_in_grey(enhancer)
            write_dicom(
                file, source, pictures, scale=enhancer.scale, as_rgb=as_rgb, series=series or uuid4().hex
            )
        else:
            raise BadFile(path, f"cannot be written as {target.name}. Use {_suffixes_for(source)}.")
    return target


def output_name(path: Path) -> str:
    """The input's own name, with a further extension if its format is one that is only read."""
    if path.suffix.lower() in {*FORMATS, *CONTAINERS, *dicom.SUFFIXES}:
        return path.name
    try:
        source = open_source(path, depth=16)  # whatever is wrong with its depth is told when it is enhanced
    except BadFile:
        return path.name
    if isinstance(source, DicomFile):
        return path.name
    return path.name + (".png" if source.count == 1 else ".mp4" if isinstance(source, VideoFile) else ".tif")


def _check_replaceable(existing: Iterable[Path]) -> None:
    if foreign := [target for target in existing if not is_signed(target)]:
        others = f" (nor {len(foreign) - 1} more)" if len(foreign) > 1 else ""
        raise UsageError(
            printable(
                f"sonoflow did not write {foreign[0]}{others}, so it may be an original. "
                "Choose another output, or give --overwrite to replace it."
            )
        )


def _names_dicom(suffix: str, source: Path) -> bool:
    """A DICOM file names its patient, so it must not pass for a picture. One may be named by its UID."""
    usual = suffix in {*dicom.SUFFIXES, "", source.suffix.lower()} or suffix[1:].isdecimal()
    return usual and suffix not in files.SUFFIXES - dicom.SUFFIXES


def _suffixes_for(source: Source) -> str:
    own = [".dcm"] if isinstance(source, DicomFile) else []
    others = [".png", ".jpg", ".tif"] if source.count == 1 else [".tif", ".mp4", ".mkv", ".gif"]
    return " or ".join(own + others)


def _enhanced(source: Source, enhancer: Enhancer) -> Iterator[Picture]:
    """Colour is left alone, so after the last frame a file that is all colour is refused."""
    in_grey, tally, visible, tissue = works_in_grey(enhancer), ChangeTally(), 0, 0
    for picture in tqdm(
        source.pictures(), total=source.count, unit="frame", leave=False, delay=1, disable=None
    ):
        result = picture.enhanced(enhancer)
        if in_grey:
            bright = picture.scan >= VISIBLE
            visible += int(bright.sum())
            tissue += int((bright & ~picture.overlays.mask if picture.overlays else bright).sum())
            tally.add(picture.scan, result.scan)
        yield result
    if tissue < LEAST_TISSUE_SHARE * visible:
        raise BadFile(source.path, "is all in colour, like Doppler flow, and shows no tissue to enhance.")
    if getattr(enhancer, "strength", 1) >= GENTLE and (remark := tally.remark()):
        tell(f"{source.path}: {remark}")


def _prepare_folder(folder: Path, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise UsageError(f"{folder} is a folder, so the output must be one too, but {out} is a file.")
    if out.exists() and out.samefile(folder):
        raise UsageError(f"{out} is the input folder, and inputs are never overwritten.")
    if is_inside(out, folder):
        mark_output(out, [folder])


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    partial = target.with_name(f".{uuid4().hex}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("x+b") as file:
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SonoflowError(printable(f"Cannot write {target}: {error.strerror or error}.")) from error
