"""Works out all the code that a module can reach, by reading its source and without running it.

A module reaches what it imports, inside functions too, and all that those modules reach. It also reaches
a module that it names in a string, as one does to run it in another process, and its whole package if it
imports by a computed name. With each module comes its package's data: the RTL and the templates beside it.

An import under `if TYPE_CHECKING:` never runs, so it does not count.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path

from sonoflow.flow.runner.digests import digest, file_digest

DYNAMIC_IMPORTERS = {"importlib.import_module", "pkgutil", "pkgutil.iter_modules"}

_distributions = cache(packages_distributions)


@cache
def fingerprint(module: str) -> str:
    """Changes with any of our files that the module reaches, and with any library that those import."""
    names = reached(module)
    libraries = {library for name in names for library in _distributions().get(name.partition(".")[0], [])}
    return digest(
        {
            "files": {name: file_digest(path) for name, path in files_reached(module).items()},
            "libraries": {library: version(library) for library in libraries},
        }
    )


def files_reached(module: str) -> dict[str, Path]:
    """Each under a name that does not depend on where sonoflow is installed."""
    files = {}
    for name in reached(module):
        if source := source_of(name):
            files[name] = source
            if source.name == "__init__.py":
                files |= {f"{name}/{path.relative_to(source.parent)}": path for path in _data(source.parent)}
    return files


def reached(module: str) -> set[str]:
    """The dotted names of our modules and of libraries, and of some things inside them."""
    found: set[str] = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += imports_of(name)
    return found


@cache
def imports_of(name: str) -> list[str]:
    parent = name.rpartition(".")[0]
    names = [parent] if parent else []  # importing anything runs what holds it
    if source := source_of(name):
        package = name if source.name == "__init__.py" else parent
        names += _names_in(ast.parse(source.read_bytes()), package)
        if DYNAMIC_IMPORTERS.intersection(names):
            others = sorted(set(source.parent.rglob("[!_]*.py")) - {source})
            inside = (path.relative_to(source.parent) for path in others)
            names += [".".join([package, *path.with_suffix("").parts]) for path in inside]
    return names


@cache
def source_of(name: str) -> Path | None:
    """The file of one of our modules or packages."""
    parts = name.split(".")
    if parts[0] != "sonoflow" or len(parts) < 2:
        return None
    # Asking for a deeper name would import the packages on the way to it.
    top = find_spec(f"sonoflow.{parts[1]}")
    if top is None or top.origin is None:
        return None
    stem = Path(top.origin).parent.joinpath(*parts[2:])
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _names_in(node: ast.AST, package: str) -> Iterator[str]:
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING"), orelse=otherwise):
            for statement in otherwise:
                yield from _names_in(statement, package)
        case ast.Import(names=aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(module=module, names=aliases, level=level):
            origin = resolve_name("." * level + (module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in aliases)
        case ast.Constant(value=str(text)):
            if re.fullmatch(r"sonoflow(\.\w+)+", text):
                yield text
            elif re.fullmatch(r"\w+\.py", text):
                yield f"{package}.{text.removesuffix('.py')}"
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _names_in(child, package)


def _data(folder: Path) -> Iterator[Path]:
    """All in a package's folder that is neither Python nor part of a package inside it."""
    for path in folder.glob("[!.]*"):
        if path.is_file() and path.suffix != ".py":
            yield path
        elif path.is_dir() and path.name != "__pycache__" and not (path / "__init__.py").exists():
            yield from _data(path)
