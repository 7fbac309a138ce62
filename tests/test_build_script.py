"""build.sh in an awkwardly named checkout, with a .venv whose Python only notes how it was called."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import tomllib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
NOTING_PYTHON = """#!/bin/sh
[ "$1" = -c ] && exit
(IFS='|'; echo "$PWD|$*") >> "$CALLS"
[ "$2" != pip ] || [ -z "$PIP_FAILS" ]
"""


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / """it's a "sono" [flow] $é"""
    for name in ("build.sh", "scripts/make_venv.py", "pyproject.toml", "constraints.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    python = folder / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(NOTING_PYTHON)
    python.chmod(0o755)
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    calls = tmp_path / "calls"
    monkeypatch.setenv("CALLS", str(calls))
    monkeypatch.setenv("SONOFLOW_TORCH", "cuda")

    def run(checkout, *arguments, status=0):
        calls.write_text("")
        assert subprocess.run([checkout / "build.sh", *arguments], cwd=tmp_path).returncode == status
        return [line.split("|") for line in calls.read_text().splitlines()]

    return run


def installs(calls):
    return any("pip" in call for call in calls)


def test_a_build_keeps_the_working_folder_and_the_arguments(run, checkout, tmp_path):
    call = run(checkout, "--board", "my board.toml")[-1]
    assert call == [str(tmp_path), str(checkout / ".venv/bin/sonoflow"), "build", "--board", "my board.toml"]


def test_the_tests_run_in_the_checkout(run, checkout):
    call = run(checkout, "--test", "-k", "a or b")[-1]
    assert call[:2] == [str(checkout), str(checkout / ".venv/bin/pytest")]
    assert call[-2:] == ["-k", "a or b"]


def test_pip_runs_only_for_new_pins_or_a_moved_checkout(run, checkout, tmp_path):
    assert installs(run(checkout, "--setup"))
    assert not installs(run(checkout, "--setup"))
    with (checkout / "constraints.txt").open("a") as pins:
        pins.write("new==1\n")
    assert installs(run(checkout, "--setup"))
    assert installs(run(checkout.rename(tmp_path / "moved"), "--setup"))


def test_a_failed_install_builds_nothing_and_is_tried_again(run, checkout, monkeypatch):
    monkeypatch.setenv("PIP_FAILS", "1")
    assert len(run(checkout, "--board", "pynq-z2", status=1)) == 1
    monkeypatch.delenv("PIP_FAILS")
    assert installs(run(checkout, "--setup"))


@pytest.mark.parametrize(
    ("gpu", "choice", "cuda_is_there", "remade_for_cpu"),
    [(False, "", False, True), (True, "", False, False), (True, "cpu", True, True), (False, "", True, False)],
)
def test_cuda_is_left_out_where_no_gpu_could_use_it(
    gpu, choice, cuda_is_there, remade_for_cpu, run, checkout, tmp_path, monkeypatch
):
    (version,) = re.findall(r"^torch==(.*)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    prefix, packages = (
        tmp_path / f"tools/torch-{version}-cpu",
        checkout / ".venv/lib/python3.11/site-packages",
    )
    (packages / ("torch" if cuda_is_there else "other")).mkdir(parents=True)
    shutil.copytree(checkout / ".venv/bin", prefix / "bin")
    (prefix / "installed").touch()
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nexit {int(not gpu)}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("SONOFLOW_TOOLS", str(prefix.parent))
    monkeypatch.setenv("SONOFLOW_TORCH", choice)

    calls = run(checkout, "--setup")
    assert installs(calls) and any("venv" in call for call in calls) == remade_for_cpu
    links = [link.read_text() for link in packages.glob("*.pth")]
    assert links == [f"{prefix}/lib/python3.11/site-packages\n"] * remade_for_cpu
    assert not installs(run(checkout, "--setup"))


def test_usage_installs_nothing(run, checkout):
    assert run(checkout, status=2) == run(checkout, "--help") == []


def test_the_constraints_agree_with_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {
        canonicalize_name(pin.name) + str(pin.specifier)
        for pin in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"])
    }
    assert wanted - set((ROOT / "constraints.txt").read_text().split()) == set(), "run scripts/lock"


def test_a_wheel_holds_every_package():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    inits = [init for top in setuptools["package-dir"].values() for init in (ROOT / top).rglob("__init__.py")]
    found = {".".join(["sonoflow", *init.parent.relative_to(ROOT).parts]) for init in inits}
    assert set(setuptools["packages"]) == found
