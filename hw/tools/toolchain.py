"""Installs the programs that pip cannot, from conda-forge, with no root and no conda."""

import asyncio
import hashlib
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.tools.process import run_logged

FOLDER_VARIABLE = "SONOFLOW_TOOLS"


def tools_folder() -> Path:
    """Per user, not in the checkout: Verilator cannot be installed under a path with spaces or accents."""
    return Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("sonoflow")).expanduser().resolve()


@dataclass(frozen=True)
class Toolchain:
    """Conda packages, and optionally pinned pip packages in a `venv` on top of their Python."""

    name: str
    packages: tuple[str, ...]
    requirements: Path | None = None

    @property
    def prefix(self) -> Path:
        """Named after its pins, so that new pins never disturb a checkout that uses the old ones."""
        pins = "\n".join(self.packages) + (self.requirements.read_text() if self.requirements else "")
        return tools_folder() / f"{self.name}-{hashlib.sha256(pins.encode()).hexdigest()[:8]}"

    @property
    def installed(self) -> bool:
        return self._receipt.exists()

    def ensure(self) -> Path:
        """The prefix, installed first if need be."""
        if self.installed:
            return self.prefix
        folder = self.prefix.parent
        remedy = f"Set {FOLDER_VARIABLE} to another folder."
        if not re.fullmatch(r"[\w/.@+-]+", str(folder), re.ASCII):
            raise SonoflowError(
                f"Verilator cannot run from {folder}: its path must have no space, accent or sign. {remedy}"
            )
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / f"{self.name}.lock"):
                if not self.installed:  # another process may have done it while this one waited
                    self._install()
        except OSError as error:
            raise SonoflowError(f"Cannot install tools in {folder}: {error.strerror}. {remedy}") from error
        return self.prefix

    @property
    def _receipt(self) -> Path:
        # A conda prefix cannot be renamed into place, so a file written last marks it as whole.
        return self.prefix / "installed"

    def _install(self) -> None:
        print(f"Installing the {self.name} tools in {self.prefix}, once.", file=sys.stderr)
        shutil.rmtree(self.prefix, ignore_errors=True)
        try:
            asyncio.run(self._install_conda_packages())
        except Exception as error:  # rattler's errors share no base class
            raise SonoflowError(
                f"Could not install {', '.join(self.packages)} from conda-forge: {error}\n"
                "Check the network and the free disk space, then run `sonoflow setup`."
            ) from error
        if self.requirements:
            self._install_pip_packages(self.requirements)
        self._receipt.touch()

    async def _install_conda_packages(self) -> None:
        import rattler  # slow to import, and needed once

        host = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], self.packages, virtual_packages=host)
        with TemporaryDirectory(dir=self.prefix.parent) as downloads:  # no second copy is kept
            await rattler.install(records, self.prefix, cache_dir=Path(downloads))

    def _install_pip_packages(self, requirements: Path) -> None:
        # Unlike the prefix itself, a venv does not see the packages in the user's ~/.local.
        print(f"Installing the packages of {requirements.name} with pip.", file=sys.stderr)
        venv = self.prefix / "venv"
        pip: list[str | Path] = [venv / "bin/python", "-I", "-m", "pip"]
        log = self.prefix / "install.log"
        run_logged([self.prefix / "bin/python", "-I", "-m", "venv", venv], log=log, cwd=self.prefix)
        run_logged(
            [*pip, "install", "--no-compile", "--no-cache-dir", "-r", requirements],
            log=log,
            cwd=self.prefix,
            name="pip",
        )
