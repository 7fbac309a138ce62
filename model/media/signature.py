"""The sentence that every enhanced file carries. It warns readers, and marks what sonoflow may replace."""

import mmap
from pathlib import Path

SIGNATURE = "Enhanced by a sonoflow neural network. Not for diagnosis."
REACH = 2**20  # every format keeps its comments near one end of the file


def is_signed(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        ends = contents[:REACH] + contents[-REACH:]
    return any(SIGNATURE.encode(encoding) in ends for encoding in ("ascii", "utf-16-le"))  # WMV's is UTF-16
