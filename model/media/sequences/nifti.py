"""NIfTI files, as CAMUS keeps them, through NiBabel. The first axis runs along a row, as ITK has it."""

import gzip
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.sequences.sequence import SequenceFile, first_centre
from sonoflow.model.media.signature import SIGNATURE
from sonoflow.model.media.timing import typical_rate

SECONDS = {"sec": 1, "msec": 1e-3, "usec": 1e-6}


class NiftiFile(SequenceFile):
    suffixes = (".nii", ".nii.gz")

    def _open(self) -> tuple[tuple[int, ...], tuple[int, int], int]:
        self._header = self._image().header
        width, height, *frames = shape = self._header.get_data_shape()
        if len(shape) > 4:
            raise BadFile(
                self.path, f"has {len(shape)} axes. A scan has up to three of space, and one of time."
            )
        self._frames = tuple(reversed(frames))  # the slowest first
        self._spacing, self._unit = self._header.get_zooms()[:2], self._header.get_xyzt_units()[0]
        return self._frames, (height, width), len(self._header.get_data_dtype()) or 1

    def _image(self) -> Any:
        import nibabel  # slow to import, and seldom needed

        # A compressed file that was opened again for each frame would be unpacked from its start each time.
        return nibabel.load(self.path, mmap=False, keep_file_open=True)

    @property
    def rate(self) -> Fraction | None:
        unit = SECONDS.get(self._header.get_xyzt_units()[1])
        is_cine = self._frames[1:] == (1,)  # one slice at each of several times
        return typical_rate([float(self._header.get_zooms()[3]) * unit]) if unit and is_cine else None

    def _stored(self, step: int) -> Iterator[NDArray]:
        data = self._image().dataobj
        for index in islice(np.ndindex(self._frames), 0, None, step):
            frame = data[(slice(None), slice(None), *reversed(index))].T
            yield structured_to_unstructured(frame) if frame.dtype.names else frame

    def _write(self, path: Path, frames: Iterator[NDArray], scale: int, signature: str) -> None:
        from nibabel.nifti1 import Nifti1Extension

        header, first = self._header.copy(), next(frames)
        if first.ndim == 2:
            header.set_data_dtype(first.dtype)  # a file that rescales its values gives floats
        header.set_slope_inter(1, 0)
        others = [each for each in self._header.extensions if SIGNATURE.encode() not in each.content]
        header.extensions[:] = [Nifti1Extension("comment", signature.encode()), *others]
        if scale != 1:
            _enlarge(header, scale)
        kind = header.get_data_dtype() if first.ndim == 2 else np.uint8
        is_packed = path.suffix.lower() == ".gz"
        with gzip.open(path, "wb", compresslevel=1) if is_packed else path.open("wb") as file:
            header.write_to(file)
            file.writelines(frame.astype(kind).tobytes() for frame in chain([first], frames))


def _enlarge(header: Any, scale: int) -> None:
    to_old_pixels = np.diag([1 / scale, 1 / scale, 1, 1])
    to_old_pixels[:2, 3] = first_centre(scale)
    (qform, qcode), (sform, scode) = header.get_qform(coded=True), header.get_sform(coded=True)
    header["dim"][1:3] *= scale
    header["pixdim"][1:3] /= scale
    if qcode:
        header.set_qform(qform @ to_old_pixels, qcode)
    if scode:
        header.set_sform(sform @ to_old_pixels, scode)
