"""NRRD files, as PLUS and 3D Slicer keep them.

pynrrd reads the header. It holds all the pixels at once, so it gets only those that are stored in an unusual
way. An output is the input's own header, line for line, followed by the new pixels.
"""

import gzip
import io
import os
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from pathlib import Path

import nrrd
import numpy as np
from numpy.typing import NDArray

from sonoflow.model.media.sequences.sequence import SIGNATURE_FIELD, SequenceFile, first_centre

SPATIAL_KINDS = ("domain", "space", "???", "none")
FRAME_KINDS = ("list", "time")
GZIP = ("gzip", "gz")
SKIPS = ("line skip", "lineskip", "byte skip", "byteskip")
STALE = (*SKIPS, "data file", "datafile", SIGNATURE_FIELD)


class NrrdFile(SequenceFile):
    """Its axes are counted as the header lists them, from the fastest."""

    suffixes = (".nrrd", ".nhdr")

    def _open(self) -> tuple[tuple[int, ...], tuple[int, int], int]:
        with self.path.open("rb") as file:
            self._lines = list(takewhile(bytes.strip, file))
            self._header_length = file.tell()
        self._fields = header = nrrd.read_header(self._lines)
        if name := header.get("data file") or header.get("datafile"):
            self.data_file = self._beside(name)
        sizes = header["sizes"].tolist()
        kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
        self._columns, self._rows, *_ = (axis for axis, kind in enumerate(kinds) if kind in SPATIAL_KINDS)
        colours = [axis for axis, kind in enumerate(kinds) if kind not in SPATIAL_KINDS + FRAME_KINDS][:1]
        within = [self._rows, self._columns, *colours]
        # A block is the shortest run of the file that holds whole frames. It is one frame, unless an axis of
        # frames is faster than the rows, as in 3D Slicer's sequences.
        self._block = tuple(sizes[: max(within) + 1])
        self._order = [axis for axis in reversed(range(max(within))) if axis not in within] + within
        frames = tuple(size for axis, size in enumerate(sizes) if axis not in within)

        spacings = header.get("spacings", np.ones(len(sizes)))
        if "space directions" in header:
            spacings = np.linalg.norm(header["space directions"], axis=1)
        self._spacing = spacings[self._columns], spacings[self._rows]
        units = header.get("units") or header.get("space units", [])[:1] * len(sizes)
        self._unit = units[self._columns] if units else "mm"
        return frames, (sizes[self._rows], sizes[self._columns]), sizes[colours[0]] if colours else 1

    def _stored(self, step: int) -> Iterator[NDArray]:
        frames = chain.from_iterable(map(self._frames_of, self._stored_blocks()))
        return (frame.copy() for frame in islice(frames, 0, None, step))

    def _frames_of(self, block: NDArray) -> list[NDArray]:
        """Views into a block, whose axes are in numpy's order, from the slowest."""
        ordered = block.T.transpose(self._order)
        across = ordered.shape[: self._order.index(self._rows)]
        return [ordered[index].squeeze() for index in np.ndindex(across)]

    def _stored_blocks(self) -> Iterator[NDArray]:
        encoding = self._fields["encoding"]
        if encoding not in ("raw", *GZIP) or any(map(self._fields.get, SKIPS)):
            self._check_fits_memory(self._values)
            yield from nrrd.read(str(self.path), index_order="C")[0].reshape(-1, *self._block[::-1])
            return
        with (self.data_file or self.path).open("rb") as file:
            file.seek(0 if self.data_file else self._header_length)
            stream = gzip.GzipFile(fileobj=file) if encoding in GZIP else file
            yield from self._blocks(stream, self._kind(), self._block[::-1])

    def _kind(self) -> np.dtype:
        """NRRD has forty names for its types. pynrrd knows them, and tells by reading an empty array."""
        empty = {name: self._fields[name] for name in ("type", "endian") if name in self._fields}
        empty |= {"dimension": 1, "sizes": np.array([0]), "encoding": "raw"}
        return nrrd.read_data(empty, io.BytesIO()).dtype

    def _write(self, path: Path, frames: Iterator[NDArray], scale: int, signature: str) -> None:
        is_packed, data_file = self._fields["encoding"] != "raw", path
        fields = {"encoding": "gzip" if is_packed else "raw", "endian": "little"}
        fields |= self._enlarged_fields(scale) if scale != 1 else {}
        if path.suffix.lower() == ".nhdr":
            data_file = path.with_suffix(".raw.gz" if is_packed else ".raw")
            fields["data file"] = data_file.name
        lines = (os.fsdecode(line).strip() for line in self._lines[1:])
        header = [
            "NRRD0005",
            f"{SIGNATURE_FIELD}:={signature}",  # before the frames' own fields, which may be thousands
            *(line for line in lines if line.partition(":")[0].strip() not in (*STALE, *fields)),
            *(f"{name}: {value}" for name, value in fields.items()),
        ]
        path.write_bytes(os.fsencode("\n".join(header) + "\n\n"))
        with gzip.open(data_file, "ab", compresslevel=1) if is_packed else data_file.open("ab") as file:
            file.writelines(block.tobytes() for block in self._blocks_of(frames, scale))

    def _blocks_of(self, frames: Iterator[NDArray], scale: int) -> Iterator[NDArray]:
        shape = self._factors(scale)[: len(self._block)] * self._block
        for first in frames:
            block = np.empty(shape[::-1], first.dtype.newbyteorder("<"))
            for place, frame in zip(self._frames_of(block), chain([first], frames), strict=False):
                place[...] = frame
            yield block

    def _factors(self, scale: int) -> NDArray:
        """By which each axis grows."""
        axes = range(len(self._fields["sizes"]))
        return np.array([scale if axis in (self._columns, self._rows) else 1 for axis in axes])

    def _enlarged_fields(self, scale: int) -> dict[str, str]:
        header, factors = self._fields, self._factors(scale)
        fields = {"sizes": nrrd.format_number_list(header["sizes"] * factors)}
        if "spacings" in header:
            fields["spacings"] = nrrd.format_number_list(header["spacings"] / factors)
        if "space directions" in header:
            steps = header["space directions"]
            fields["space directions"] = nrrd.format_optional_matrix(steps / factors[:, None])
            if "space origin" in header:
                shift = first_centre(scale) * (steps[self._columns] + steps[self._rows])
                fields["space origin"] = nrrd.format_vector(header["space origin"] + shift)
        return fields
