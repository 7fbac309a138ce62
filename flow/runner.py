"""Runs stages in a build folder: each only when something that it depends on has changed.

A stage writes into a scratch folder, and its files are then moved into place. A stamp lists them with
their hashes, so that the runner notices a damaged file and never deletes one that it did not write.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from sonoflow.board.errors import SonoflowError
from sonoflow.model.console import tell

STATE = ".sonoflow"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def folder_digest(root: Path, files: Iterable[Path]) -> str:
    return digest({str(path.relative_to(root)): file_digest(path) for path in files})


@dataclass(frozen=True)
class Stage:
    name: str
    work: Callable[[Path], object]  # fills the scratch folder that it is given
    settings: Callable[[], object]  # all else that decides its files: options, code and tool versions
    needs: tuple[str, ...] = ()  # the stages whose files it reads
    on_outdated: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Stamp:
    key: str | None = None  # None while the files are being replaced
    files: dict[str, list[str]] = field(default_factory=dict)  # each with the hashes that we gave it


class Runner:
    def __init__(self, folder: Path, stages: Sequence[Stage]) -> None:
        self.folder, self._stages = folder, {stage.name: stage for stage in stages}

    @contextmanager
    def locked(self) -> Iterator[None]:
        (self.folder / STATE).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / STATE / "lock").acquire(timeout=0)
        except Timeout:
            raise SonoflowError(
                f"Another build is running in {self.folder}. Wait, or choose another --out."
            ) from None
        with lock:
            yield

    def is_current(self, name: str) -> bool:
        stamp = self._stamp(name)
        if stamp.key is None or stamp.key != self.key(name):
            return False
        return all(self._is_ours(path, stamp) for path in stamp.files)

    def key(self, name: str) -> str:
        stage = self._stages[name]
        inputs = [stamp.files if stamp.key else None for stamp in map(self._stamp, stage.needs)]
        return digest([stage.settings(), inputs])

    def run(self, name: str) -> None:
        if self.is_current(name):
            tell(f"{name:<10} unchanged")
            return
        tell(f"{name:<10} running")
        started, key, scratch = time.monotonic(), self.key(name), self.folder / STATE / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            self._stages[name].work(scratch)
            self._publish(name, key, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        tell(f"{name:<10} done in {time.monotonic() - started:.0f} s")

    def clear_outdated(self, names: Iterable[str]) -> None:
        for name in names:
            if self._stamp(name).files and self._stamp(name).key != self.key(name):
                self.clear(name)

    def clear(self, name: str) -> None:
        """Removes a stage's files, and first those of every stage that was made from them."""
        stamp = self._stamp(name)
        if stamp.files:
            self._clear_dependants(name)
            self._save(name, Stamp(None, stamp.files))
            self._stages[name].on_outdated()
            self._remove(stamp)
            self._save(name, Stamp())

    def check_free(self, name: str) -> None:
        if os.path.lexists(self.folder / name):
            raise SonoflowError(
                f"{self.folder / name} is in the way, and sonoflow did not write it. Move it, or choose "
                "another --out."
            )

    def _publish(self, name: str, key: str, scratch: Path) -> None:
        """The old files stay until now, so that a refused or failed stage costs the user nothing."""
        old = self._stamp(name)
        made = sorted(path for path in scratch.rglob("*") if path.is_file())
        new = Stamp(key, {str(path.relative_to(scratch)): [file_digest(path)] for path in made})
        for path in sorted(new.files.keys() - old.files.keys()):
            self.check_free(path)
        if new.files != old.files:
            self._clear_dependants(name)
            if old.files:
                self._stages[name].on_outdated()
        both = {path: old.files.get(path, []) + new.files.get(path, []) for path in old.files | new.files}
        self._save(name, Stamp(None, both))
        self._remove(old)
        for path in new.files:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).replace(self.folder / path)
        self._save(name, new)

    def _clear_dependants(self, name: str) -> None:
        for stage in reversed(self._stages.values()):
            if name in stage.needs:
                self.clear(stage.name)

    def _remove(self, stamp: Stamp) -> None:
        for name in stamp.files:
            path = self.folder / name
            if self._is_ours(name, stamp):
                path.unlink()
            elif path.is_file():
                kept = path.replace(
                    path.with_name(f"{path.stem}.edited-{file_digest(path)[:6]}{path.suffix}")
                )
                tell(f"{path} had been changed, and is kept as {kept.name}")
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # unless it is empty
                    (self.folder / parent).rmdir()

    def _is_ours(self, name: str, stamp: Stamp) -> bool:
        return (self.folder / name).is_file() and file_digest(self.folder / name) in stamp.files[name]

    def _stamp(self, name: str) -> Stamp:
        path = self.folder / STATE / f"{name}.json"
        try:
            return Stamp(**json.loads(path.read_text())) if path.exists() else Stamp()
        except (ValueError, TypeError):
            raise SonoflowError(
                f"{path} is damaged, so this build's files cannot be told from yours. Choose another --out."
            ) from None

    def _save(self, name: str, stamp: Stamp) -> None:
        partial = self.folder / STATE / "stamp.partial"
        partial.write_text(json.dumps(asdict(stamp)))
        partial.replace(self.folder / STATE / f"{name}.json")
