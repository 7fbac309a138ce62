"""Puts enhanced files in place, whole or not at all, and decides what they may replace."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.console import printable
from sonoflow.model.media.files import files_of
from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.signature import is_signed, signature_for

PARTIAL = f".{'[0-9a-f]' * 32}.partial"
LOCK = ".lock"


class Outputs:
    """Those of one run. Without `overwrite`, each may replace only an earlier output of the same source."""

    def __init__(self, targets: Mapping[Path, Path], *, overwrite: bool) -> None:
        """`targets` has each source's output. If any is in the way, it refuses before anything is written."""
        self._overwrite = overwrite
        self._taken = {_identity(file) for source in targets for file in files_of(source) if file.exists()}
        obstacles = [
            obstacle
            for source, target in targets.items()
            if not self._is_taken(target) and (obstacle := self._obstacle(source, target))
        ]
        if obstacles:
            more = f" {len(obstacles) - 1} more files are in the way." if len(obstacles) > 1 else ""
            raise _refusal(obstacles[0] + more)
        for folder in {target.parent for target in targets.values()}:
            _remove_abandoned(folder)

    @contextmanager
    def writing(self, source: Path, target: Path) -> Iterator[Path]:
        """A path to write to. If all goes well it becomes `target`, with any data file written beside it."""
        self._check_free(source, target)
        partial = target.absolute().with_name(f".{uuid4().hex}.partial")
        try:
            partial.mkdir(parents=True)
            with FileLock(partial / LOCK):
                yield partial / target.name
                data_files = [file for file in partial.iterdir() if file.name not in (LOCK, target.name)]
                for place in (target.with_name(file.name) for file in data_files):
                    self._check_free(source, place)
                    if place.exists() and not self._overwrite and place not in files_of(target):
                        raise _refusal(
                            f"{target} needs the name {place.name} for its pixels, and it is taken."
                        )
                for file in (*data_files, partial / target.name):
                    self._taken.add(_identity(file.replace(target.with_name(file.name))))
        except OSError as error:
            raise SonoflowError(printable(f"Cannot write {target}: {_cause(error)}.")) from error
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def _is_taken(self, target: Path) -> bool:
        """Links, and disks that ignore letter case, give one file several names."""
        return target.exists() and _identity(target) in self._taken

    def _check_free(self, source: Path, target: Path) -> None:
        if self._is_taken(target):
            raise BadFile(source, f"would be written over {target}, which is an input or another's output.")

    def _obstacle(self, source: Path, target: Path) -> str | None:
        if self._overwrite or not target.exists():
            return None
        if not is_signed(target):
            return f"sonoflow did not write {target}, so it may be an original."
        with suppress(OSError):  # a source that cannot be read is named when its turn comes
            if not is_signed(target, signature_for(files_of(source))):
                return f"{target} was made from another scan than {source}, or by an earlier release."
        return None


def _refusal(obstacle: str) -> UsageError:
    return UsageError(printable(f"{obstacle} Choose another output, or give --overwrite to replace it."))


def _remove_abandoned(folder: Path) -> None:
    """A run that was killed leaves frames of a scan behind. One that is still at work holds its lock."""
    for partial in folder.glob(PARTIAL):
        with suppress(OSError):  # which a lock's Timeout is
            if (partial / LOCK).exists():
                with FileLock(partial / LOCK, timeout=0):
                    shutil.rmtree(partial)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _cause(error: OSError) -> str:
    """pydicom wraps the system's error in one that holds a whole traceback."""
    if isinstance(error.__cause__, OSError) and not error.strerror:
        return _cause(error.__cause__)
    return error.strerror or str(error)
