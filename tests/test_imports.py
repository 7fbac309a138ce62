"""Each package imports only what the architecture allows it, inside functions too."""

import ast
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest
import tomllib

ROOT = Path(__file__).parent.parent

OWN = {
    "board": ["board"],
    "model": ["model", "board.errors", "board.metrics", "board.tiling"],
    "quantize": ["quantize", "model", "board.errors", "board.metrics", "board.tiling"],
    "hw": ["hw", "board"],
    "flow": ["flow", "hw", "quantize", "model", "board"],
    "cli": ["cli", "flow", "hw", "quantize", "model", "board"],
}
JUPYTER = {"IPython", "jupyter_client", "nbclient", "nbformat"}
ON_THE_BOARD = {"numpy", "PIL", "pynq", "pynqmetadata", *JUPYTER}  # a PYNQ image has these
BARRED = {
    "model": {"brevitas", "finn", "qonnx", "onnx", "pynq"},
    "quantize": {"finn", "pynq"},
    "hw": {"torch", "brevitas", "pynq"},
    "flow": {"pynq", "typer"},
    "cli": {"pynq"},
}


def imports(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def allowed(folder, name):
    top = name.partition(".")[0]
    if top == "sonoflow":
        return any(f"{name}.".startswith(f"sonoflow.{own}.") for own in OWN[folder])
    if folder == "board":
        return top in ON_THE_BOARD or top in sys.stdlib_module_names - {"tomllib"}  # it has Python 3.10
    return top not in BARRED[folder]


@pytest.mark.parametrize("folder", OWN)
def test_a_package_imports_only_what_it_may(folder):
    files = [path.relative_to(ROOT) for path in (ROOT / folder).rglob("*.py")]
    assert files
    offences = [
        f"{path} imports {name}"
        for path in files
        for name in imports((ROOT / path).read_text(), ".".join(["sonoflow", *path.parent.parts]))
        if not allowed(folder, name)
    ]
    assert offences == []


@pytest.mark.parametrize(
    ("folder", "source"),
    [
        ("board", "def f():\n    import torch"),
        ("hw", "from sonoflow import model"),
        ("hw", "from ..quantize.export import export"),
        ("model", "from sonoflow.board import registers"),
    ],
)
def test_an_offence_is_noticed(folder, source):
    assert [allowed(folder, name) for name in imports(source, f"sonoflow.{folder}")] == [False]


def test_a_wheel_gets_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent.relative_to(ROOT) for folder in OWN for path in (ROOT / folder).rglob("*.py")}
    assert {".".join(["sonoflow", *folder.parts]) for folder in folders} - set(listed) == set()
