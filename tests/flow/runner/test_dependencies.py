"""Which stages an edit reruns."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from sonoflow.flow.runner import dependencies

ROOT = Path(__file__).parents[3]
PACKAGES = ("board", "cli", "flow", "hw", "model", "quantize")
STAGES = {path.stem for path in ROOT.glob("flow/stages/[!_]*.py")} - {"stage", "learning"}


@cache
def files_of(stage):
    return {path.resolve() for path in dependencies.files_reached(f"sonoflow.flow.stages.{stage}").values()}


def reruns(file):
    return {stage for stage in STAGES if (ROOT / file).resolve() in files_of(stage)}


def test_an_edit_to_any_operator_reruns_all_that_computes_with_it():
    operators = [*ROOT.glob("hw/ops/*/*.py"), *ROOT.glob("hw/ops/*/*.sv")]
    assert operators
    for file in operators:
        assert {"compile", "score", "simulate", "deploy"} <= reruns(file), file


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("hw/backends/yosys/worker.py", {"synth"}),  # which only another process runs
        ("flow/report/templates/report.html.j2", {"report"}),
        ("cli/build.py", set()),
    ],
)
def test_an_edit_reruns_no_more_than_it_must(file, stages):
    assert reruns(file) == stages


def test_all_the_rtl_scripts_and_templates_belong_to_some_stage():
    files = [path for path in ROOT.glob("hw/**/*.*") if path.suffix not in (".py", ".pyc")]
    for_finn = {path.resolve() for path in dependencies.files_reached("sonoflow.flow.stock_finn").values()}
    assert files and [file for file in files if not reruns(file) and file.resolve() not in for_finn] == []


@pytest.mark.parametrize("stage", ["train", "quantize", "export"])
def test_no_edit_to_the_hardware_trains_again(stage):
    assert not [name for name in dependencies.reached(f"sonoflow.flow.stages.{stage}") if ".hw." in name]


def test_the_fingerprint_follows_the_files_and_not_their_place(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / "sonoflow" / package)
    (tmp_path / "sonoflow/__init__.py").touch()  # so that the installed copy is not found first
    script = (
        "from sonoflow.flow.runner.dependencies import *; print(fingerprint('sonoflow.flow.stages.simulate'))"
    )

    def of_the_copy():
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip()

    ours = dependencies.fingerprint("sonoflow.flow.stages.simulate")
    assert of_the_copy() == ours
    with (tmp_path / "sonoflow/hw/sim/harness.cpp").open("a") as harness:
        harness.write("\n")
    assert of_the_copy() != ours


def test_a_new_version_of_a_library_changes_only_what_imports_it(monkeypatch):
    fingerprint, installed = dependencies.fingerprint.__wrapped__, dependencies.version
    modules = [f"sonoflow.flow.stages.{stage}" for stage in ("synth", "train")]
    before = [*map(fingerprint, modules)]
    monkeypatch.setattr(dependencies, "version", lambda name: "99" if name == "pyosys" else installed(name))
    assert [old == fingerprint(module) for old, module in zip(before, modules, strict=True)] == [False, True]


def test_nothing_imports_itself_by_way_of_another_module():
    """Imports inside functions count too, as they can hide a circle."""
    for file in [*ROOT.glob("flow/**/[!_]*.py"), *ROOT.glob("cli/[!_]*.py")]:
        module = ".".join(["sonoflow", *file.relative_to(ROOT).with_suffix("").parts])
        assert not any(module in dependencies.reached(name) for name in dependencies.imports_of(module)), file
