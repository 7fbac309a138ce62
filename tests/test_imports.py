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
    "model": ["model", "board.depth", "board.display", "board.errors", "board.metrics", "board.tiling"],
    "quantize": ["quantize", "model", "hw.lowering", "board.errors", "board.metrics", "board.tiling"],
    "hw": ["hw", "board"],
    "flow": ["flow", "hw", "quantize", "model", "board"],
    "cli": ["cli", "flow", "hw", "quantize", "model", "board"],
}
# Inside these packages, a folder imports only from itself and from the rows before its own.
LAYERS = {
    "hw": [
        ("boards", "tools"),
        ("ops",),
        ("lowering",),
        ("finn",),
        ("plan",),
        ("finn.stock",),
        ("emit",),
        ("sim",),
        ("backends",),
    ],
    "model": [
        ("console", "sampling", "writing"),
        ("networks",),
        ("media",),
        ("simulation",),
        ("data",),
        ("evaluation",),
        ("training",),
        ("study",),
    ],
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


def folder_of(parts):
    return "finn.stock" if tuple(parts[:2]) == ("finn", "stock") else parts[0]


def allowed_inside(package, folder, name):
    if not name.startswith(f"sonoflow.{package}."):
        return True
    layers = LAYERS[package]
    row = next(row for row, folders in enumerate(layers) if folder in folders)
    return folder_of(name.split(".")[2:]) in [
        folder,
        *(above for folders in layers[:row] for above in folders),
    ]


def imports_of(path):
    return imports((ROOT / path).read_text(), ".".join(["sonoflow", *path.parent.parts]))


@pytest.mark.parametrize("package", LAYERS)
def test_a_folder_imports_only_from_those_above(package):
    files = {path.relative_to(ROOT) for path in (ROOT / package).rglob("*.py")} - {
        Path(package, "__init__.py"),
        Path("hw/ops/finn_graph.py"),  # the manual's name for hw/finn/graph.py
    }
    folders = {path: folder_of(path.with_suffix("").parts[1:]) for path in files}
    assert set(folders.values()) == {folder for row in LAYERS[package] for folder in row}
    offences = [
        (path, name)
        for path in files
        for name in imports_of(path)
        if not allowed_inside(package, folders[path], name)
    ]
    assert offences == []


@pytest.mark.parametrize(
    ("package", "folder", "other"),
    [
        ("hw", "ops", "plan"),
        ("hw", "emit", "sim"),
        ("hw", "boards", "tools"),
        ("model", "data", "evaluation"),
    ],
)
def test_an_offence_inside_a_package_is_noticed(package, folder, other):
    (name,) = imports(f"from ..{other} import anything", f"sonoflow.{package}.{folder}")
    assert not allowed_inside(package, folder, name)


@pytest.mark.parametrize("folder", OWN)
def test_a_package_imports_only_what_it_may(folder):
    files = [path.relative_to(ROOT) for path in (ROOT / folder).rglob("*.py")]
    assert files
    offences = [
        f"{path} imports {name}" for path in files for name in imports_of(path) if not allowed(folder, name)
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
