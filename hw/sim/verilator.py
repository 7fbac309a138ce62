"""Compiles a core and its C++ harness into a simulator."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from sonoflow.hw import tools
from sonoflow.hw.emit.nodes import TEMPLATES
from sonoflow.hw.emit.shell import DMA, Shell
from sonoflow.hw.ops.core.graph import Graph, Wire

VERILATOR_FLAGS = shlex.split(
    "--no-timing --no-assert -Wno-fatal -Wno-lint -Wno-style --timescale 1ns/1ns "
    "-Werror-USERERROR "  # or a block's refusal of its parameters is only a warning
    "--fslice-element-limit 65536"  # at the usual 256, it cannot compile FINN's converter for a larger ratio
)
BUILD_FLAGS = shlex.split(
    "--cc --exe --build --top-module probe --x-assign 0 --x-initial 0 --output-groups 2 "
    "-LDFLAGS '-static-libstdc++ -static-libgcc' -MAKEFLAGS VM_GLOBAL_FAST="  # the harness has the runtime
)
LARGE_CORE_FLAGS = shlex.split("-MAKEFLAGS OPT_FAST=-O1")
SMALL_CORE_FLAGS = shlex.split("--assert -MAKEFLAGS 'OPT_FAST= VM_PARALLEL_BUILDS=0'")
WAVEFORM_FLAGS = shlex.split("--trace-vcd --trace-depth 2")
# Below this many cycles of a frame, times the nodes, optimising the C++ takes longer than it saves.
WORTH_OPTIMISING = 2_000_000


def recorded_wires(graph: Graph) -> list[Wire]:
    """The streams that can be recorded: those on which a node gives values that it computed."""
    return [wire for wire in graph.wires if wire.source and not wire.source.op.only_moves_values]


def build_simulator(
    graph: Graph,
    sources: Sequence[Path],
    executable: Path,
    *,
    log: Path,
    shell: Shell = DMA,
    waveform: bool = False,
) -> None:
    """`sources` define the core, which is `graph` in `shell`."""
    verilator = tools.verilator()
    large = max(node.op.cycles for node in graph.nodes) * len(graph.nodes) > WORTH_OPTIMISING
    probe = TEMPLATES.get_template("probe.sv.j2").render(
        wires=graph.wires,
        recorded=recorded_wires(graph),
        shell=shell,
        beat_bytes=shell.beat_bytes(graph.geometry),
    )
    # make cannot work in a folder whose name has a space, as the user's may.
    with tempfile.TemporaryDirectory() as scratch:
        names = [
            Path(shutil.copy(file, scratch)).name
            for file in [*sources, Path(__file__).with_name("harness.cpp")]
        ]
        Path(scratch, "probe.sv").write_text(probe)
        command = [str(verilator.path), *VERILATOR_FLAGS, *BUILD_FLAGS, *names, "probe.sv"]
        command += ["-j", str(len(os.sched_getaffinity(0))), *(WAVEFORM_FLAGS if waveform else [])]
        command += LARGE_CORE_FLAGS if large else SMALL_CORE_FLAGS
        with tqdm(desc="compiling the simulator", unit=" steps", leave=False, disable=None) as bar:
            tools.run_logged(
                command,
                log=log,
                cwd=Path(scratch),
                environment=verilator.environment,
                on_line=lambda _: bar.update(),
            )
        shutil.copy(Path(scratch, "obj_dir", "Vprobe"), executable)
