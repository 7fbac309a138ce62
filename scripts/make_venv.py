"""Brings the checkout's .venv up to date. build.sh runs it on a bare Python 3.10 or newer.

PyPI's torch brings over 3 GB of CUDA libraries. So on a machine with no NVIDIA GPU, .venv is made on
conda-forge's Python and CPU build of the same torch, which pip then finds already installed.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"
STAMP = VENV / "installed"
CONSTRAINTS = ROOT / "constraints.txt"
VERSION = "3.11"  # FINN's
PACKAGES = f"lib/python{VERSION}/site-packages"
CPU_TORCH_LINK = VENV / PACKAGES / "cpu-torch.pth"

INSTALL_FROM_CONDA_FORGE = """
import asyncio, pathlib, sys, tempfile, rattler
prefix, host = pathlib.Path(sys.argv[1]), rattler.VirtualPackage.detect()
records = asyncio.run(rattler.solve(["conda-forge"], sys.argv[2:], virtual_packages=host))
with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
    asyncio.run(rattler.install(records, prefix, cache_dir=downloads))
"""
TORCHRUN = """#!/bin/sh
exec "$(dirname "$0")/python" -m torch.distributed.run "$@"
"""


def main() -> None:
    wanted = fingerprint()
    fcntl.flock(os.open(ROOT, os.O_RDONLY), fcntl.LOCK_EX)  # a second build.sh waits for this one
    cpu_torch = None if wants_cuda() else tools_folder() / f"torch-{pin('torch')}-cpu"
    link = f"{cpu_torch / PACKAGES}\n" if cpu_torch else ""
    right_torch = contents(CPU_TORCH_LINK) == link
    if PYTHON.exists() and right_torch and contents(STAMP) == wanted:
        return
    STAMP.unlink(missing_ok=True)
    if not (right_torch and is_suitable(PYTHON, needing="pip")):
        base = conda_python(cpu_torch, f"pytorch =={pin('torch')} cpu_*") if cpu_torch else base_python()
        say(f"Making {VENV} with {base}")
        run(base, "-m", "venv", "--clear", VENV)
        if cpu_torch:
            (VENV / "bin/torchrun").write_text(TORCHRUN)
            (VENV / "bin/torchrun").chmod(0o755)
            CPU_TORCH_LINK.write_text(link)
    say(f"Installing the pinned packages. At first that takes a few minutes and {2 if cpu_torch else 7} GB.")
    # pip's cache would keep a second copy of everything, and most modules are never imported.
    pip: list[str | Path] = [PYTHON, "-m", "pip", "install", "--no-cache-dir", "--no-compile"]
    run(*pip, "--constraint", CONSTRAINTS.name, "--editable", ".[dev]", cwd=ROOT)
    # Left by setuptools, it would hide the installed metadata from a Python that starts in the checkout.
    shutil.rmtree(ROOT / "sonoflow.egg-info", ignore_errors=True)
    for debug_build in (VENV / PACKAGES).glob("cbcbox/cbc_dist_debug*"):
        shutil.rmtree(debug_build)  # 400 MB of a solver that FINN brings, loaded only on request
    STAMP.write_text(wanted)


def wants_cuda() -> bool:
    choice = os.environ.get("SONOFLOW_TORCH")
    if choice:
        if choice not in ("cpu", "cuda"):
            sys.exit(f"SONOFLOW_TORCH must be cpu or cuda, not {choice}.")
        return choice == "cuda"
    # A CUDA build runs on the CPU too, so one that is there stays: other machines may share this folder.
    already_there = (VENV / PACKAGES / "torch").is_dir()
    return already_there or (shutil.which("nvidia-smi") is not None and succeeds("nvidia-smi", "-L"))


def pin(package: str) -> str:
    return dict(line.split("==") for line in CONSTRAINTS.read_text().split() if "==" in line)[package]


def contents(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def fingerprint() -> str:
    """Changes with the pins, and when the checkout moves, since the editable install holds its path."""
    pins = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    return hashlib.sha256(bytes(ROOT) + pins).hexdigest()


def is_suitable(python: Path, *, needing: str) -> bool:
    return python.exists() and succeeds(
        python, "-c", f"import sys, {needing}; sys.exit(not sys.version.startswith('{VERSION}.'))"
    )


def base_python() -> Path:
    """The host's Python if it will do. Otherwise conda-forge's."""
    if is_suitable(Path(sys.executable), needing="ensurepip"):
        return Path(sys.executable)
    return conda_python(tools_folder() / f"python-{VERSION}")


def tools_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("SONOFLOW_TOOLS") or cache / "sonoflow").expanduser().resolve()


def conda_python(prefix: Path, *packages: str) -> Path:
    """A Python with those packages, installed once for all of a user's checkouts."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_name("python.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            install_from_conda_forge(prefix, f"python {VERSION}.*", *packages)
    return prefix / "bin/python"


def install_from_conda_forge(prefix: Path, *packages: str) -> None:
    say(f"Installing {' and '.join(packages)} in {prefix}")
    shutil.rmtree(prefix, ignore_errors=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        rattler = f"py-rattler=={pin('py-rattler')}"
        run(*host_pip(scratch), "install", "--quiet", "--no-cache-dir", "--target", scratch / "lib", rattler)
        run(sys.executable, "-c", INSTALL_FROM_CONDA_FORGE, prefix, *packages, cwd=scratch / "lib")
    (prefix / "installed").touch()


def host_pip(scratch: Path) -> list[str | Path]:
    """A command that runs pip on the host's Python, and changes nothing outside `scratch`."""
    if succeeds(sys.executable, "-m", "pip", "--version"):
        return [sys.executable, "-m", "pip"]
    if succeeds(sys.executable, "-m", "venv", scratch / "venv"):
        return [scratch / "venv/bin/python", "-m", "pip"]
    # Debian and Ubuntu package pip and ensurepip apart from Python. Unpacking a package needs no root.
    if shutil.which("apt-get") and succeeds("apt-get", "download", "python3-pip-whl", cwd=scratch):
        run("dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch)
        return [sys.executable, next(scratch.rglob("pip-*.whl")) / "pip"]
    sys.exit(f"{sys.executable} has no pip. On Debian or Ubuntu: apt update && apt install python3-venv")


def succeeds(*command: str | Path, cwd: Path | None = None) -> bool:
    return subprocess.run(command, cwd=cwd, capture_output=True).returncode == 0


def run(*command: str | Path, cwd: Path | None = None) -> None:
    if subprocess.run(command, cwd=cwd, stdout=sys.stderr).returncode:
        sys.exit("The set-up failed, for the reason above. Run build.sh again to resume it.")


def say(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"The set-up failed: {error}")
    except KeyboardInterrupt:
        sys.exit("The set-up was interrupted. Run build.sh again to resume it.")
