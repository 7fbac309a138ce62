"""What can be wrong with one file, and how the work goes on without it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sonoflow.board.errors import SonoflowError
from sonoflow.model.console import printable, tell

MIN_SIDE = 4
MAX_SIDE = 8192


class BadFile(SonoflowError):
    """One file cannot be used. Others still can."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(printable(f"{path} {reason}"))


def check_size(path: Path, width: int, height: int) -> None:
    if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
        raise BadFile(path, f"is {width}×{height} pixels. A side must be from {MIN_SIDE} to {MAX_SIDE:,}.")


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Decoders report a damaged file with exceptions of every type."""
    try:
        yield
    except SonoflowError:
        raise
    except Exception as error:
        raise BadFile(path, f"cannot be read: {' '.join(str(error).split()).rstrip('.')}.") from error


class Skipped:
    """Names each bad file as it is met, lets the work finish, and then fails.

    with Skipped() as skipped:
        train(load_data([folder], skipped=skipped))
    """

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def if_bad(self) -> Iterator[None]:
        try:
            yield
        except BadFile as error:
            if str(error) not in self.messages:  # each of several models may meet the same file
                self.messages.append(str(error))
                tell(f"Skipped: {error}")

    def __enter__(self) -> "Skipped":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            self.fail_if_any()

    def fail_if_any(self) -> None:
        if self.messages:
            raise SonoflowError(f"Skipped {len(self.messages)} of the files, for the reasons given above.")
