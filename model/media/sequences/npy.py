"""numpy's .npy files: any axes that count frames, then rows and columns, and then perhaps channels."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.lib.format import dtype_to_descr, open_memmap, write_array_header_1_0
from numpy.typing import NDArray

from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.sequences.sequence import SequenceFile


class NpyFile(SequenceFile):
    suffixes = (".npy",)

    def _open(self) -> tuple[tuple[int, ...], tuple[int, int], int]:
        array = self._mapped()
        shape, self._type = array.shape, array.dtype
        self._channels = shape[-1:] if len(shape) > 2 and shape[-1] in (1, 3) else ()
        if len(shape) < 2 or (len(shape) == 3 and not self._channels and 2 * shape[2] < min(shape[:2])):
            raise BadFile(
                self.path,
                f"has the shape {shape}, in which frames cannot be told from rows and columns. "
                "Save it as (frames, rows, columns, 1).",
            )
        *frames, height, width = shape[: len(shape) - len(self._channels)]
        self._frames, self._size = tuple(frames), (height, width)
        return self._frames, self._size, max(self._channels, default=1)

    def _mapped(self) -> NDArray:
        """It never unpickles, so a file can run no code."""
        return open_memmap(self.path, "r")

    def _stored(self, step: int) -> Iterator[NDArray]:
        for index in islice(np.ndindex(self._frames), 0, None, step):
            frame = np.array(self._mapped()[index])  # mapped afresh, so that what has been read is let go
            yield frame[..., 0] if self._channels == (1,) else frame

    def _write(self, path: Path, frames: Iterator[NDArray], scale: int, signature: str) -> None:
        shape = (*self._frames, *(scale * side for side in self._size), *self._channels)
        with path.open("wb") as file:
            write_array_header_1_0(
                file, {"descr": dtype_to_descr(self._type), "fortran_order": False, "shape": shape}
            )
            file.writelines(frame.astype(self._type).tobytes() for frame in frames)
            file.write(signature.encode())  # numpy reads no further than the array
