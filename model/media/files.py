"""Finds the scans in a folder, and opens each by its kind."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.console import tell
from sonoflow.model.media import notes
from sonoflow.model.media.dicom.reading import DICOM_SUFFIXES, DicomFile, begins_as_dicom, is_other_object
from sonoflow.model.media.image.reading import IMAGE_SUFFIXES, ImageFile, NotAnImage, is_image
from sonoflow.model.media.picture import Source
from sonoflow.model.media.problems import BadFile, decoding
from sonoflow.model.media.sequences import SEQUENCE_FORMATS, suffix_of
from sonoflow.model.media.tone import DepthOption
from sonoflow.model.media.video.reading import VIDEO_SUFFIXES, VideoFile, is_video

SUFFIXES = {*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, *DICOM_SUFFIXES, *SEQUENCE_FORMATS}
OUTPUT_MARK = ".sonoflow-output"


def open_source(
    path: Path, depth: DepthOption = None, *, axes: tuple[str, ...] = (), every_frame: bool = False
) -> Source:
    """`depth` and `axes` are the user's word on a 16-bit file's true bits, and on a sequence's axes.

    With `every_frame`, it also gives those that hold no B-mode image, as pictures with no regions.
    """
    suffix = suffix_of(path)
    with decoding(path):
        if path.stat().st_size == 0:
            raise BadFile(path, "is empty.")
        if suffix in SEQUENCE_FORMATS:
            return SEQUENCE_FORMATS[suffix](path, depth, axes)
        if suffix in DICOM_SUFFIXES or begins_as_dicom(path):
            return DicomFile(path, depth, every_frame=every_frame)
    if suffix not in VIDEO_SUFFIXES:
        try:
            return ImageFile(path, depth)
        except NotAnImage:
            if not is_video(path):
                raise
    return VideoFile(path, depth)


def find_scans(folder: Path) -> list[Path]:
    """Every file under the folder that is a scan or claims to be one, in a fixed order."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    scans: list[Path] = []
    strays: list[Path] = []
    paths = list(walk(folder))
    data_files = {file for path in paths for file in files_of(path)[1:]}
    for path in paths:
        if path not in data_files:
            (scans if _is_scan(path) else strays).append(path)
    if not scans:
        raise SonoflowError(f"{folder} holds no images, clips or DICOM files.")
    if strays:
        names = ", ".join(str(path.relative_to(folder)) for path in strays[:3])
        tell(f"Not scans, so left out: {names}" + (f" and {len(strays) - 3} more" if len(strays) > 3 else ""))
    return scans


def input_files(folder: Path) -> list[Path]:
    """The scans, and each scans.toml that bears on them: all that decides what the folder means."""
    scans = find_scans(folder)
    stated = sorted({file for scan in scans for file, _ in notes.notes_files(scan)})
    return [file for scan in scans for file in files_of(scan)] + stated


def files_of(scan: Path) -> list[Path]:
    """The file itself and, if it is only a header, the file that holds its pixels."""
    with suppress(BadFile):  # opening it will say what is wrong
        if (suffix := suffix_of(scan)) in SEQUENCE_FORMATS:
            data_file = SEQUENCE_FORMATS[suffix](scan).data_file
            return [scan, data_file] if data_file and data_file.exists() else [scan]
    return [scan]


def stem(path: Path) -> str:
    # DICOM files are often named by their UID, whose last number is no extension.
    return path.name[: -len(suffix)] if (suffix := suffix_of(path)) in SUFFIXES else path.name


def mark_output(out: Path, inputs: Iterable[Path]) -> None:
    """Makes a folder whose pictures no later search takes for scans."""
    out.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in out.iterdir()}
    if not names:
        (out / OUTPUT_MARK).write_text(
            "sonoflow wrote this folder, and does not take its files for inputs.\n"
        )
    elif OUTPUT_MARK not in names and any(is_inside(out, folder) for folder in inputs):
        raise UsageError(
            f"{out} is a part of the input, and inputs are never overwritten. Name a new folder."
        )


def is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def walk(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Follows links, but not in circles. Leaves out hidden files, such as macOS's ._ twins."""
    if folder.resolve() in ancestors:
        return
    if not os.access(folder, os.R_OK | os.X_OK):
        yield folder  # so that it is named as unreadable
    elif ancestors and any(folder.glob(".sonoflow*")):  # an output's mark, or a build's state
        tell(f"Written by sonoflow, so left out: {folder}")
    else:
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name == notes.NAME:
                continue
            if path.is_dir():
                yield from walk(path, ancestors | {folder.resolve()})
            elif path.is_file() or not path.exists():
                yield path


def _is_scan(path: Path) -> bool:
    if suffix_of(path) in SEQUENCE_FORMATS:
        return True
    try:
        with decoding(path):
            if begins_as_dicom(path):
                return not is_other_object(path)
    except BadFile:
        return True  # opening it will say what is wrong
    return path.suffix.lower() in SUFFIXES or is_image(path) or is_video(path)
