"""MetaImage files, as PLUS and CAMUS keep them.

SimpleITK reads the header. It holds all the pixels at once, so it gets only those that are stored as text.
Its writer drops fields, so an output is the input's own header, line for line, followed by the new pixels.
"""

import os
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from sonoflow.model.media.inflating import inflated
from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.sequences.axes import Axes
from sonoflow.model.media.sequences.sequence import SIGNATURE_FIELD, SequenceFile, data_file_of, first_centre

DATA_FIELD, IN_THIS_FILE = "ElementDataFile", "LOCAL"  # that field ends the header
STORAGE = ("CompressedDataSize", "HeaderSize", "ElementByteOrderMSB", DATA_FIELD, SIGNATURE_FIELD)
PLAIN_STORAGE = {"BinaryData": "True", "BinaryDataByteOrderMSB": "False", "CompressedData": "False"}
ORIGINS = ("Offset", "Position", "Origin")  # three names for one field


class MetaImageFile(SequenceFile):
    suffixes = (".mha", ".mhd")

    def _open(self) -> Axes:
        import SimpleITK  # slow to import, and seldom needed

        with self.path.open("rb") as file:
            self._fields, self._header_length = self._read_fields(file), file.tell()
        if self._fields[DATA_FIELD].upper() != IN_THIS_FILE:
            self.data_file = self._beside(self._fields[DATA_FIELD])
        self._reader = reader = SimpleITK.ImageFileReader()
        reader.SetImageIO("MetaImageIO")
        reader.SetFileName(str(self.path))
        reader.ReadImageInformation()
        self._spacings, channels = reader.GetSpacing(), reader.GetNumberOfComponents()
        return Axes.usual(reader.GetSize()[::-1], channels=channels if channels > 1 else None)

    def _read_fields(self, file: BinaryIO) -> dict[str, str]:
        fields: dict[str, str] = {}
        for line in filter(bytes.strip, self._header_lines(file, rb"\s*[^\0=\n]+=")):
            name, equals, value = (part.strip() for part in os.fsdecode(line).partition("="))
            if not equals:
                break
            fields[name] = value
            if name == DATA_FIELD:
                return fields
        raise BadFile(self.path, "is cut short, or has no .mha header.")

    def _is_set(self, field: str) -> bool:
        return self._fields.get(field, PLAIN_STORAGE.get(field, ""))[:1] in ("T", "t", "1")

    def _blocks(self) -> Iterator[NDArray]:
        import SimpleITK

        if not self._is_set("BinaryData"):
            self._check_fits_memory(prod(self._axes.shape))
            yield from SimpleITK.GetArrayFromImage(self._reader.Execute()).reshape(-1, *self._axes.block)
            return
        kind = SimpleITK.GetArrayFromImage(SimpleITK.Image([1, 1], self._reader.GetPixelID())).dtype
        is_big = self._is_set("BinaryDataByteOrderMSB") or self._is_set("ElementByteOrderMSB")
        is_packed, skip = self._is_set("CompressedData"), int(self._fields.get("HeaderSize", 0))
        with (self.data_file or self.path).open("rb") as file:
            if skip < 0 and not is_packed:  # the pixels end the file
                file.seek(-prod(self._axes.shape) * kind.itemsize, os.SEEK_END)
            else:
                file.seek(max(skip, 0 if self.data_file else self._header_length))
            stream = inflated(file) if is_packed else file
            yield from self._read_blocks(stream, kind.newbyteorder(">" if is_big else "<"))

    def _write(self, path: Path, blocks: Iterator[NDArray], scale: int, signature: str) -> None:
        kept = {name: value for name, value in self._fields.items() if name not in STORAGE}
        start = {"ObjectType": "Image", "NDims": kept["NDims"], SIGNATURE_FIELD: signature}
        fields = start | kept | PLAIN_STORAGE | (self._enlarged_fields(scale) if scale != 1 else {})
        data_file = data_file_of(path, ".raw") if path.suffix.lower() == ".mhd" else path
        fields[DATA_FIELD] = IN_THIS_FILE if data_file == path else data_file.name
        path.write_bytes(os.fsencode("".join(f"{name} = {value}\n" for name, value in fields.items())))
        with data_file.open("ab") as file:
            file.writelines(block.tobytes() for block in blocks)

    def _enlarged_fields(self, scale: int) -> dict[str, str]:
        spacing = np.array(self._spacings)
        factors = self._axes.factors(scale)[: len(spacing)][::-1]
        steps = np.reshape(self._reader.GetDirection(), (len(spacing), -1)) * spacing
        origin = self._reader.GetOrigin() + steps @ first_centre(factors)
        fields = {"DimSize": factors * self._reader.GetSize(), "ElementSpacing": spacing / factors}
        if "ElementSize" in self._fields:
            fields["ElementSize"] = np.array(self._fields["ElementSize"].split(), float) / factors
        fields |= dict.fromkeys([name for name in ORIGINS if name in self._fields] or ORIGINS[:1], origin)
        return {name: " ".join(map(str, values.tolist())) for name, values in fields.items()}
