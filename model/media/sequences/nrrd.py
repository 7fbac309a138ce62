"""NRRD files, as PLUS and 3D Slicer keep them, through pynrrd, which reads and writes them whole."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from numpy.typing import NDArray

from sonoflow.model.media.picture import aspect_of
from sonoflow.model.media.sequences.sequence import SIGNATURE_FIELD, SequenceFile, first_centre

SPATIAL_KINDS = ("domain", "space", "???", "none")
FRAME_KINDS = ("list", "time")
STALE = ("line skip", "lineskip", "byte skip", "byteskip", SIGNATURE_FIELD)


class NrrdFile(SequenceFile):
    """Its axes are counted as the header lists them, from the fastest."""

    suffixes = (".nrrd", ".nhdr")

    def _open(self) -> tuple[tuple[int, ...], tuple[int, int], int]:
        self._fields = header = nrrd.read_header(str(self.path))
        if name := header.get("data file") or header.get("datafile"):
            self.data_file = self._beside(name)
        sizes = header["sizes"].tolist()
        kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
        self._columns, self._rows, *_ = (axis for axis, kind in enumerate(kinds) if kind in SPATIAL_KINDS)
        colours = [axis for axis, kind in enumerate(kinds) if kind not in SPATIAL_KINDS + FRAME_KINDS][:1]
        within = [self._rows, self._columns, *colours]
        across = [axis for axis in reversed(range(len(sizes))) if axis not in within]
        self._order, self._frames = across + within, tuple(sizes[axis] for axis in across)

        spacings = header.get("spacings", np.ones(len(sizes)))
        if "space directions" in header:
            spacings = np.linalg.norm(header["space directions"], axis=1)
        self.pixel_aspect = aspect_of(spacings[self._columns], spacings[self._rows])
        return self._frames, (sizes[self._rows], sizes[self._columns]), sizes[colours[0]] if colours else 1

    def _stored(self, step: int) -> Iterator[NDArray]:
        self._check_fits_memory()
        frames = nrrd.read(str(self.path))[0].transpose(self._order)
        for index in islice(np.ndindex(self._frames), 0, None, step):
            yield frames[index].squeeze().copy()

    def _write(self, path: Path, frames: Iterator[NDArray], scale: int, signature: str) -> None:
        kept = {name: value for name, value in deepcopy(self._fields).items() if name not in STALE}
        # The signature goes before the frames' own fields, of which there may be thousands.
        header: dict[str, Any] = {SIGNATURE_FIELD: signature} | kept
        sides = [self._columns, self._rows]
        header["sizes"][sides] *= scale
        if "spacings" in header:
            header["spacings"][sides] /= scale
        if "space directions" in header:
            if "space origin" in header:
                header["space origin"] += first_centre(scale) * header["space directions"][sides].sum(axis=0)
            header["space directions"][sides] /= scale
        data = None
        for index, frame in zip(np.ndindex(self._frames), frames, strict=True):
            data = np.empty(header["sizes"], frame.dtype, order="F") if data is None else data
            place = data.transpose(self._order)[index]
            place[...] = frame.reshape(place.shape)
        nrrd.write(str(path), data, header, compression_level=1)
