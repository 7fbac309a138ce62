"""The sentence that every enhanced file carries. It warns readers, and marks what sonoflow may replace."""

import gzip
import hashlib
import mmap
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

SIGNATURE = "Enhanced by a sonoflow neural network. Not for diagnosis."
REACH = 2**20  # every format keeps its comments near one end of the file


def signature_for(source_files: Iterable[Path]) -> str:
    """It knows the source by its contents, as every scanner has an IM0001, and every card an IMG_0001."""
    digest = hashlib.sha256()
    for path in source_files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{SIGNATURE} Source {digest.hexdigest()[:16]}."


def is_enhanced_scan(path: Path) -> bool:
    return is_signed(path, f"{SIGNATURE} Source ")


def is_signed(path: Path, text: str = SIGNATURE) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        ends = contents[:REACH] + contents[-REACH:]
    with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(path) as unpacked:  # as .nii.gz is
        ends = unpacked.read(REACH)
    return any(text.encode(encoding) in ends for encoding in ("ascii", "utf-16-le"))  # WMV's is UTF-16
