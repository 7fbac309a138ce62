"""MetaImage files, as PLUS and CAMUS keep them.

SimpleITK reads them, but for compressed pixels, which it can only unpack whole. Its writer drops fields and
needs every frame at once, so an output is the input's own header, line for line, followed by the new pixels.
"""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from sonoflow.model.media.inflating import inflated
from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.sequences.sequence import SIGNATURE_FIELD, SequenceFile, first_centre

DATA_FIELD, IN_THIS_FILE = "ElementDataFile", "LOCAL"  # that field ends the header
STORAGE = ("CompressedDataSize", "HeaderSize", "ElementByteOrderMSB", DATA_FIELD, SIGNATURE_FIELD)
PLAIN_STORAGE = {"BinaryData": "True", "BinaryDataByteOrderMSB": "False", "CompressedData": "False"}
ORIGINS = ("Offset", "Position", "Origin")  # three names for one field
VALUES_AT_ONCE = 2**23


class MetaImageFile(SequenceFile):
    suffixes = (".mha", ".mhd")

    def _open(self) -> tuple[tuple[int, ...], tuple[int, int], int]:
        import SimpleITK  # slow to import, and seldom needed

        with self.path.open("rb") as file:
            self._fields, self._header_length = _read_fields(self.path, file), file.tell()
        if self._fields[DATA_FIELD].upper() != IN_THIS_FILE:
            self.data_file = self._beside(self._fields[DATA_FIELD])
        self._reader = SimpleITK.ImageFileReader()
        self._reader.SetImageIO("MetaImageIO")
        self._reader.SetFileName(str(self.path))
        self._reader.ReadImageInformation()
        width, height, *frames = self._size = self._reader.GetSize()
        channels = self._reader.GetNumberOfComponents()
        self._frame_shape = height, width, channels
        self._spacing = self._reader.GetSpacing()[:2]
        return tuple(frames), (height, width), channels

    def _stored(self, step: int) -> Iterator[NDArray]:
        frames = self._unpacked_frames() if self._is_set("CompressedData") else self._plain_frames()
        return (frame.squeeze().copy() for frame in islice(frames, 0, None, step))

    def _is_set(self, field: str) -> bool:
        return self._fields.get(field, "")[:1] in ("T", "t", "1")

    def _unpacked_frames(self) -> Iterator[NDArray]:
        import SimpleITK

        kind = SimpleITK.GetArrayFromImage(SimpleITK.Image([1, 1], self._reader.GetPixelID())).dtype
        is_big = self._is_set("BinaryDataByteOrderMSB") or self._is_set("ElementByteOrderMSB")
        with (self.data_file or self.path).open("rb") as file:
            file.seek(
                max(0, int(self._fields.get("HeaderSize", 0))) if self.data_file else self._header_length
            )
            yield from self._blocks(
                inflated(file), kind.newbyteorder(">" if is_big else "<"), self._frame_shape
            )

    def _plain_frames(self) -> Iterator[NDArray]:
        import SimpleITK

        *inner, length = self._size
        at_once = length if len(inner) == 1 else max(1, VALUES_AT_ONCE * length // self._values)
        for start in range(0, length, at_once):
            self._reader.SetExtractIndex([0] * len(inner) + [start])
            self._reader.SetExtractSize([*inner, min(at_once, length - start)])
            try:
                part = self._reader.Execute()
            except RuntimeError:
                raise BadFile(
                    self.path, "is cut short or damaged, or its file of pixels is missing."
                ) from None
            yield from SimpleITK.GetArrayFromImage(part).reshape(-1, *self._frame_shape)

    def _write(self, path: Path, frames: Iterator[NDArray], scale: int, signature: str) -> None:
        kept = {name: value for name, value in self._fields.items() if name not in STORAGE}
        start = {"ObjectType": "Image", "NDims": kept["NDims"], SIGNATURE_FIELD: signature}
        fields = start | kept | PLAIN_STORAGE | (self._enlarged_fields(scale) if scale != 1 else {})
        data_file = path.with_suffix(".raw") if path.suffix.lower() == ".mhd" else path
        fields[DATA_FIELD] = IN_THIS_FILE if data_file == path else data_file.name
        path.write_bytes(os.fsencode("".join(f"{name} = {value}\n" for name, value in fields.items())))
        with data_file.open("ab") as file:
            file.writelines(frame.astype(frame.dtype.newbyteorder("<")).tobytes() for frame in frames)

    def _enlarged_fields(self, scale: int) -> dict[str, str]:
        factors = np.array([scale, scale, *[1] * (len(self._size) - 2)])
        spacing = np.array(self._reader.GetSpacing())
        steps = np.reshape(self._reader.GetDirection(), (len(spacing), -1)) * spacing
        origin = self._reader.GetOrigin() + first_centre(scale) * steps[:, :2].sum(axis=1)
        fields = {"DimSize": factors * self._size, "ElementSpacing": spacing / factors}
        if "ElementSize" in self._fields:
            fields["ElementSize"] = np.array(self._fields["ElementSize"].split(), float) / factors
        fields |= dict.fromkeys([name for name in ORIGINS if name in self._fields] or ORIGINS[:1], origin)
        return {name: " ".join(map(str, values.tolist())) for name, values in fields.items()}


def _read_fields(path: Path, file: BinaryIO) -> dict[str, str]:
    fields: dict[str, str] = {}
    for line in filter(bytes.strip, file):
        name, equals, value = (part.strip() for part in os.fsdecode(line).partition("="))
        if not equals:
            break
        fields[name] = value
        if name == DATA_FIELD:
            return fields
    raise BadFile(path, "is cut short, or is no MetaImage file.")
