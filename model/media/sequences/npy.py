"""numpy's .npy files: any axes that count frames, then rows and columns, and then perhaps channels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.format import dtype_to_descr, open_memmap, write_array_header_1_0
from numpy.typing import NDArray

from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.sequences.axes import Axes
from sonoflow.model.media.sequences.sequence import SequenceFile


class NpyFile(SequenceFile):
    suffixes = (".npy",)
    lists_fastest_first = False

    def _open(self) -> Axes:
        array = open_memmap(self.path, "r")  # which never unpickles, so a file can run no code
        shape, self._type = array.shape, array.dtype
        if len(shape) < 2:
            raise BadFile(self.path, f"has the shape {shape}. A scan has rows and columns.")
        self._axes_are_known = len(shape) > 2 and shape[-1] in (1, 3)
        return Axes.usual(shape[:-1], channels=shape[-1]) if self._axes_are_known else Axes.usual(shape)

    def _blocks(self) -> Iterator[NDArray]:
        # Mapped afresh, so that what has been read is let go.
        return (open_memmap(self.path, "r")[index] for index in np.ndindex(self._axes.outer))

    def _write(self, path: Path, blocks: Iterator[NDArray], scale: int, signature: str) -> None:
        shape = tuple((self._axes.factors(scale) * self._axes.shape).tolist())
        with path.open("wb") as file:
            write_array_header_1_0(
                file, {"descr": dtype_to_descr(self._type), "fortran_order": False, "shape": shape}
            )
            file.writelines(block.astype(self._type).tobytes() for block in blocks)
            file.write(signature.encode())  # numpy reads no further than the array
