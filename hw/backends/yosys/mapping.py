"""Maps a core to Xilinx primitives, one node at a time, and joins the results.

A mapped node is kept for each user under a hash of its elaborated logic and of the tools. So equal nodes are
mapped once, and a build maps only the nodes that no earlier build had.
"""

import gzip
import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from sonoflow.hw import tools
from sonoflow.hw.backends.yosys import recipe
from sonoflow.hw.boards.board import Family
from sonoflow.hw.emit.names import TOP, named, node_module
from sonoflow.hw.tools.toolchain import tools_folder

WORKER = Path(__file__).with_name("worker.py")
SECONDS_KEPT_UNUSED = 30 * 24 * 3600


def map_to_primitives(
    rtl: Path,
    nodes: Sequence[str],
    family: Family,
    logs: Path,
    *,
    core_name: str | None = None,
    verilog: Path | None = None,
) -> str:
    """Returns the flattened netlist as Yosys's JSON. `verilog` also gets it, in a form that simulates."""
    modules, top = [named(node_module(node), core_name) for node in nodes], named(TOP, core_name)
    cache = tools_folder() / "mapped-nodes"
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(rtl, Path(scratch, "rtl")))
        (folder / "primitives.sv").write_text(recipe.primitive_declarations())
        (folder / "block_rams.v").write_text(recipe.block_ram_map(family))
        shutil.copy(recipe.SPLIT_CARRY8, folder)
        run_yosys(recipe.elaboration(top, modules), folder, logs / "elaborate.log")
        keys = {module: store_part(folder, module, family) for module in [*modules, top]}

        def map_part(key: str, module: str) -> None:
            cached, mapped = cache / f"{key}.il.gz", folder / f"{key}.il"
            if not restore(cached, mapped):
                run_yosys(recipe.mapping(family, f"{key}.json", mapped.name), folder, logs / f"{module}.log")
                keep(mapped, cached)

        distinct = {key: module for module, key in keys.items()}
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            finished = pool.map(map_part, distinct, distinct.values())
            for _ in tqdm(finished, "synthesising", len(distinct), leave=False, disable=None):
                pass
        forget_unused(cache)

        files = {TOP if module == top else module: f"{key}.il" for module, key in keys.items()}
        run_yosys(recipe.joining(files, verilog=verilog is not None), folder, logs / "join.log")
        if verilog:
            shutil.copy(folder / "netlist.v", verilog)
        return (folder / "netlist.json").read_text()


def run_yosys(script: str, folder: Path, log: Path) -> None:
    file = folder / f"{log.stem}.ys"
    file.write_text(script)
    # -P keeps the worker's own folder, whose modules have everyday names, off the import path.
    tools.run_logged([sys.executable, "-P", WORKER, file.name], log=log, cwd=folder, name="Yosys")


def store_part(folder: Path, module: str, family: Family) -> str:
    """Writes an elaborated module without its name to KEY.json, and returns the key."""
    modules = json.loads((folder / f"{module}.json").read_text())["modules"]
    modules[recipe.PART] = renumbered(modules.pop(module))
    logic = json.dumps({"modules": modules})
    method = [version("pyosys"), family, Path(recipe.__file__).read_text(), WORKER.read_text()]
    key = hashlib.sha256("\n".join([*method, logic]).encode()).hexdigest()
    (folder / f"{key}.json").write_text(logic)
    return key


def renumbered(module: dict) -> dict:
    """Yosys numbers cells and nets through the whole design. These numbers depend on this module alone."""
    nets: dict[int, int] = {}

    def renumber(bits: list[int | str]) -> list[int | str]:
        return [nets.setdefault(bit, len(nets) + 2) if isinstance(bit, int) else bit for bit in bits]

    def renamed(items: dict[str, dict], prefix: str) -> dict[str, dict]:
        in_order = sorted(items, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))
        return {f"${prefix}{n}" if name[0] == "$" else name: items[name] for n, name in enumerate(in_order)}

    cells, wires = renamed(module["cells"], "cell"), renamed(module["netnames"], "net")
    for wire in (*module["ports"].values(), *wires.values()):
        wire["bits"] = renumber(wire["bits"])
    for cell in cells.values():
        cell["connections"] = {port: renumber(bits) for port, bits in cell["connections"].items()}
    return module | {"cells": cells, "netnames": wires}


def restore(cached: Path, mapped: Path) -> bool:
    try:
        mapped.write_bytes(gzip.decompress(cached.read_bytes()))
    except (OSError, EOFError, zlib.error):  # a damaged entry is as good as none
        return False
    cached.touch()
    return True


def keep(mapped: Path, cached: Path) -> None:
    # Another build may read the entry at any moment, so it appears whole.
    partial = cached.with_suffix(f".{os.getpid()}")
    partial.write_bytes(gzip.compress(mapped.read_bytes(), compresslevel=1))
    partial.replace(cached)


def forget_unused(cache: Path) -> None:
    for entry in cache.iterdir():
        with suppress(FileNotFoundError):  # another build got there first
            if time.time() - entry.stat().st_mtime > SECONDS_KEPT_UNUSED:
                entry.unlink()
