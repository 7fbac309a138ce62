"""Runs stages in a build folder: each only when something that it depends on has changed.

A stage writes into a scratch folder, and its files are then moved into place. A stamp lists them with
their hashes, so that the runner notices a damaged file and never deletes one that it did not write.
"""

import json
import os
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from threading import Lock

from filelock import FileLock, Timeout

from sonoflow.board.errors import SonoflowError
from sonoflow.flow.layout import OUTDATED, STATE
from sonoflow.flow.runner.dependencies import fingerprint
from sonoflow.flow.runner.digests import digest, file_digest
from sonoflow.model.console import tell


@dataclass(frozen=True)
class Workspace:
    output: Path  # empty at first. What the stage puts here is moved into the build folder.
    resume: Path  # outlives a killed run, until the stage's inputs change


class Stage(ABC):
    """Its files depend on those of the stages that it needs, on its options, and on its module's code."""

    name: str
    needs: tuple[str, ...] = ()  # the stages whose files it reads
    outputs: tuple[str, ...]  # the files and folders that it may write

    def options(self) -> object:
        """Every value that decides its files, and no other."""
        return None

    @abstractmethod
    def run(self, workspace: Workspace) -> None: ...

    def costly(self) -> Path | None:
        """A result that took too long to delete, and is set aside when it is outdated."""
        return None


@dataclass(frozen=True)
class Stamp:
    key: str | None = None  # None while the files are being replaced
    files: dict[str, list[str]] = field(default_factory=dict)  # each with the hashes that we gave it


class Runner:
    def __init__(self, folder: Path, stages: Sequence[Stage]) -> None:
        self.folder, self._stages = folder, {stage.name: stage for stage in stages}
        self._publishing = Lock()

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
        return digest([fingerprint(type(stage).__module__), stage.options(), inputs])

    def run(self, *names: str) -> None:
        """Stages that are named together run side by side, so none of them may need another."""
        keys = {name: self.key(name) for name in names if not self.is_current(name)}
        for name in names:
            tell(f"{name:<10} {'running' if name in keys else 'unchanged'}")
        if not keys:
            return
        first, *others = keys
        with ThreadPoolExecutor() as pool:
            beside = [pool.submit(self._run, name, keys[name]) for name in others]
            self._run(first, keys[first])  # in this thread, which is the one that Ctrl-C stops
        for future in beside:
            future.result()

    def _run(self, name: str, key: str) -> None:
        stage, started, state = self._stages[name], time.monotonic(), self.folder / STATE
        workspace = Workspace(state / f"{name}-output", state / f"{name}-{key[:12]}")
        shutil.rmtree(workspace.output, ignore_errors=True)
        workspace.output.mkdir()
        try:
            stage.run(workspace)
            with self._publishing:
                self._publish(stage, key, workspace.output)
        finally:
            shutil.rmtree(workspace.output, ignore_errors=True)
        for resumed in state.glob(f"{name}-*"):
            shutil.rmtree(resumed)
        tell(f"{name:<10} done in {time.monotonic() - started:.0f} s")

    def clear_if_outdated(self, name: str) -> None:
        stamp = self._stamp(name)
        is_whole = all((self.folder / path).exists() for path in stamp.files)
        if stamp.files and not (is_whole and stamp.key == self.key(name)):
            self.clear(name)

    def clear(self, name: str) -> None:
        """Removes a stage's files, and first those of every stage that was made from them."""
        stamp = self._stamp(name)
        if stamp.files:
            self._clear_dependants(name)
            self._save(name, Stamp(None, stamp.files))
            self._keep_costly(self._stages[name])
            self._remove(stamp)
            self._save(name, Stamp())

    def _publish(self, stage: Stage, key: str, scratch: Path) -> None:
        """The old files stay until now, so that a refused or failed stage costs the user nothing."""
        name, old = stage.name, self._stamp(stage.name)
        made = sorted(path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file())
        assert all(any(map(path.is_relative_to, stage.outputs)) for path in made), f"{name} wrote {made}"
        new = Stamp(key, {str(path): [file_digest(scratch / path)] for path in made})
        for path in sorted(new.files.keys() - old.files.keys()):
            check_free(self.folder / path)
        if new.files != old.files:
            self._clear_dependants(name)
            if old.files:
                self._keep_costly(stage)
        both = {path: old.files.get(path, []) + new.files.get(path, []) for path in old.files | new.files}
        self._save(name, Stamp(None, both))
        self._remove(old)
        for path in new.files:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).replace(self.folder / path)
        self._save(name, new)

    def _keep_costly(self, stage: Stage) -> None:
        if (path := stage.costly()) and path.exists():
            set_aside(path, self.folder, "is outdated")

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


def check_free(path: Path) -> None:
    if os.path.lexists(path):
        raise SonoflowError(
            f"{path} is in the way, and sonoflow did not write it. Move it, or choose another --out."
        )


def set_aside(path: Path, build: Path, reason: str) -> None:
    places = (build / OUTDATED / f"{number}-{path.name}" for number in count(1))
    place = next(place for place in places if not place.exists())
    place.parent.mkdir(exist_ok=True)
    tell(f"{path} {reason}. It is kept as {path.rename(place)}")
