"""NRRD files, as PLUS and 3D Slicer keep them.

pynrrd reads the header. It holds all the pixels at once, so it gets only those that are stored in an unusual
way. An output is the input's own header, line for line, followed by the new pixels.
"""

import gzip
import io
import os
from collections.abc import Iterator
from itertools import takewhile
from math import prod
from pathlib import Path

import nrrd
import numpy as np
from numpy.typing import NDArray

from sonoflow.model.media.sequences.axes import CHANNELS, COLUMNS, FRAMES, ROWS, Axes
from sonoflow.model.media.sequences.sequence import SIGNATURE_FIELD, SequenceFile, data_file_of, first_centre

SPATIAL_KINDS = ("domain", "space", "???", "none")
FRAME_KINDS = ("list", "time")
GZIP = ("gzip", "gz")
SKIPS = ("line skip", "lineskip", "byte skip", "byteskip")
STALE = (*SKIPS, "data file", SIGNATURE_FIELD)


class NrrdFile(SequenceFile):
    suffixes = (".nrrd", ".nhdr")

    def _open(self) -> Axes:
        with self.path.open("rb") as file:
            # As text, since pynrrd would drop each letter outside ASCII from a file's name.
            self._lines = [*map(os.fsdecode, takewhile(bytes.strip, self._header_lines(file, b"NRRD")))]
            self._header_length = file.tell()
        self._fields = header = nrrd.read_header(self._lines)
        if name := header.get("data file") or header.get("datafile"):
            self.data_file = self._beside(name)
        sizes = header["sizes"].tolist()
        self._spacings = header.get("spacings", np.ones(len(sizes)))
        if "space directions" in header:
            self._spacings = np.linalg.norm(header["space directions"], axis=1)
        self._axes_are_known = "kinds" in header or "space directions" in header

        kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
        columns, rows, *_ = (axis for axis, kind in enumerate(kinds) if kind in SPATIAL_KINDS)
        colours = [axis for axis, kind in enumerate(kinds) if kind not in SPATIAL_KINDS + FRAME_KINDS][:1]
        units = header.get("units") or header.get("space units", [])[:1] * len(sizes)
        self._unit = units[columns] if units else "mm"
        names = {columns: COLUMNS, rows: ROWS} | dict.fromkeys(colours, CHANNELS)
        return Axes(
            self._listed(sizes), self._listed([names.get(axis, FRAMES) for axis in range(len(sizes))])
        )

    def _blocks(self) -> Iterator[NDArray]:
        encoding = self._fields["encoding"]
        if encoding not in ("raw", *GZIP) or any(map(self._fields.get, SKIPS)):
            self._check_fits_memory(prod(self._axes.shape))
            yield from nrrd.read(str(self.path), index_order="C")[0].reshape(-1, *self._axes.block)
            return
        with (self.data_file or self.path).open("rb") as file:
            file.seek(0 if self.data_file else self._header_length)
            yield from self._read_blocks(
                gzip.GzipFile(fileobj=file) if encoding in GZIP else file, self._kind()
            )

    def _kind(self) -> np.dtype:
        """NRRD has forty names for its types. pynrrd knows them, and tells by reading an empty array."""
        empty = {name: self._fields[name] for name in ("type", "endian") if name in self._fields}
        empty |= {"dimension": 1, "sizes": np.array([0]), "encoding": "raw"}
        return nrrd.read_data(empty, io.BytesIO()).dtype

    def _write(self, path: Path, blocks: Iterator[NDArray], scale: int, signature: str) -> None:
        is_packed, data_file = self._fields["encoding"] != "raw", path
        fields = {"encoding": "gzip" if is_packed else "raw", "endian": "little"}
        fields |= self._enlarged_fields(scale) if scale != 1 else {}
        if path.suffix.lower() == ".nhdr":
            data_file = data_file_of(path, ".raw.gz" if is_packed else ".raw")
            fields["data file"] = data_file.name
        lines = map(str.strip, self._lines[1:])
        replaced = {name.replace(" ", "") for name in (*STALE, *fields)}  # most have two spellings
        header = [
            "NRRD0005",
            f"{SIGNATURE_FIELD}:={signature}",  # before the frames' own fields, which may be thousands
            *(line for line in lines if line.partition(":")[0].replace(" ", "") not in replaced),
            *(f"{name}: {value}" for name, value in fields.items()),
        ]
        path.write_bytes(os.fsencode("\n".join(header) + "\n\n"))
        with gzip.open(data_file, "ab", compresslevel=1) if is_packed else data_file.open("ab") as file:
            file.writelines(block.tobytes() for block in blocks)

    def _enlarged_fields(self, scale: int) -> dict[str, str]:
        header, factors = self._fields, self._axes.factors(scale)[::-1]
        fields = {"sizes": nrrd.format_number_list(header["sizes"] * factors)}
        if "space directions" in header:
            steps = header["space directions"]
            origin = header.get("space origin", 0) + first_centre(factors) @ np.nan_to_num(steps)
            return fields | {
                "space directions": nrrd.format_optional_matrix(steps / factors[:, None]),
                "space origin": nrrd.format_vector(origin),
            }
        # An axis begins at its first cell's edge, or at its first node. By default that pixel is at 0.
        centres = header.get("centerings") or header.get("centers", "").split() or ["cell"]
        is_cell = np.array(centres) != "node"
        starts, ends = (header.get(f"axis {end}", header.get(f"axis{end}")) for end in ("mins", "maxs"))
        spans = 1 if starts is None or ends is None else (ends - starts) / (header["sizes"] - ~is_cell)
        spacings = np.nan_to_num(header.get("spacings", spans), nan=1)
        outwards = ~is_cell * first_centre(factors) * spacings
        lists = {"spacings": spacings / factors}
        lists["axis mins"] = (is_cell * spacings / -2 if starts is None else starts) + outwards
        if ends is not None:
            lists["axis maxs"] = ends - outwards
        return fields | {name: nrrd.format_number_list(values) for name, values in lists.items()}
