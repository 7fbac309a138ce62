"""NIfTI files, as CAMUS keeps them, through NiBabel. The first axis runs along a row, as ITK has it."""

import gzip
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.sequences.axes import Axes
from sonoflow.model.media.sequences.sequence import SequenceFile, first_centre
from sonoflow.model.media.signature import SIGNATURE
from sonoflow.model.media.timing import typical_rate

SECONDS = {"sec": 1, "msec": 1e-3, "usec": 1e-6}


class NiftiFile(SequenceFile):
    suffixes = (".nii", ".nii.gz")

    def _open(self) -> Axes:
        self._header = header = self._image().header
        if len(shape := header.get_data_shape()) > 4:
            raise BadFile(
                self.path, f"has {len(shape)} axes. A scan has up to three of space, and one of time."
            )
        self._spacings, self._unit = header.get_zooms(), header.get_xyzt_units()[0]
        self._axes_are_known = bool(header["xyzt_units"])  # NiBabel sets none for a bare array
        return Axes.usual(shape[::-1], channels=len(header.get_data_dtype()))

    def _image(self) -> Any:
        import nibabel  # slow to import, and seldom needed

        # A compressed file that was opened again for each frame would be unpacked from its start each time.
        return nibabel.load(self.path, mmap=False, keep_file_open=True)

    @property
    def rate(self) -> Fraction | None:
        unit = SECONDS.get(self._header.get_xyzt_units()[1])
        is_cine = self._axes.outer[1:] == (1,)  # one slice at each of several times
        return typical_rate([float(self._header.get_zooms()[3]) * unit]) if unit and is_cine else None

    def _blocks(self) -> Iterator[NDArray]:
        data = self._image().dataobj
        for index in np.ndindex(self._axes.outer):
            block = data[(..., *reversed(index))].T
            yield structured_to_unstructured(block) if block.dtype.names else block

    def _write(self, path: Path, blocks: Iterator[NDArray], scale: int, signature: str) -> None:
        from nibabel.nifti1 import Nifti1Extension

        header, first = self._header.copy(), next(blocks)
        if is_grey := not header.get_data_dtype().names:
            header.set_data_dtype(first.dtype)  # a file that rescales its values gives floats
        header.set_slope_inter(1, 0)
        others = [each for each in self._header.extensions if SIGNATURE.encode() not in each.content]
        header.extensions[:] = [Nifti1Extension("comment", signature.encode()), *others]
        if scale != 1:
            _enlarge(header, self._axes.factors(scale)[: len(self._spacings)][::-1])
        kind = header.get_data_dtype() if is_grey else np.uint8
        is_packed = path.suffix.lower() == ".gz"
        with gzip.open(path, "wb", compresslevel=1) if is_packed else path.open("wb") as file:
            header.write_to(file)
            file.writelines(block.astype(kind).tobytes() for block in chain([first], blocks))


def _enlarge(header: Any, factors: NDArray) -> None:
    in_space = np.append(factors, 1)[:3]
    to_old_pixels = np.diag([*1 / in_space, 1])
    to_old_pixels[:3, 3] = first_centre(in_space)
    (qform, qcode), (sform, scode) = header.get_qform(coded=True), header.get_sform(coded=True)
    header["dim"][1 : 1 + len(factors)] *= factors
    header["pixdim"][1 : 1 + len(factors)] /= factors
    if qcode:
        header.set_qform(qform @ to_old_pixels, qcode)
    if scode:
        header.set_sform(sform @ to_old_pixels, scode)
