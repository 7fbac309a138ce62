"""Writes a file whole or not at all."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sonoflow.board.errors import SonoflowError, UsageError


def check_replaceable(path: Path, read: Callable[[Path], object], kind: str) -> None:
    """Only a file of the same kind may be written over."""
    try:
        if path.exists():
            read(path)
    except SonoflowError:
        raise UsageError(
            f"{path} exists and is not a sound {kind}, so it stays. Choose another --out."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` if the block ends well, so that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        temporary = Path(folder) / path.name
        yield temporary
        temporary.replace(path)
