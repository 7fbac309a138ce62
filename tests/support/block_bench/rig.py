"""Builds the cases' nodes into one simulation, whose ports are numpy arrays."""

import ctypes
import shlex
import subprocess
from contextlib import chdir
from pathlib import Path

import numpy as np
from support.rtl_checks.lint import our_warnings

from sonoflow.hw import tools
from sonoflow.hw.emit.nodes import TEMPLATES, write_nodes
from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.sim.verilator import VERILATOR_FLAGS

HERE = Path(__file__).parent
FAMILY = "zynq7"
WITH_LINT = [flag for flag in VERILATOR_FLAGS if flag != "-Wno-lint"]
BUILD = shlex.split(
    "--cc --exe --build --top-module rig --assert --x-assign 0 --x-initial unique -o rig.so "
    "-CFLAGS '-fPIC -O0' -LDFLAGS '-shared -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL' "
    "-MAKEFLAGS 'OPT_FAST= VM_PARALLEL_BUILDS=0 VM_GLOBAL_FAST='"
)


def verilate(arguments, folder):
    verilator = tools.verilator()
    command = [verilator.path, *WITH_LINT, *arguments]
    return subprocess.run(command, cwd=folder, env=verilator.environment, capture_output=True, text=True)


def write_sources(ops, folder):
    """Returns the nodes, and the files that define them."""
    graph = Graph(()).with_nodes(
        Node(
            op, (INPUT,) * len(op.inputs), tuple(f"out{n}_{port}" for port in range(op.output_count)), "bench"
        )
        for n, op in enumerate(ops)
    )
    return graph.nodes, write_nodes(graph, FAMILY, folder)


class Rig:
    """A source drives each feed of each case, and a sink takes each output."""

    def __init__(self, cases, folder):
        self.cases = cases
        self.feeds = [feed for case in cases for feed in case.feeds]
        self.case_of_source = np.repeat(np.arange(len(cases)), [len(case.feeds) for case in cases])
        self.case_of_sink = np.repeat(np.arange(len(cases)), [case.op.output_count for case in cases])
        widths = [feed.width for feed in self.feeds] + [c.op.output_lanes * c.op.output.bits for c in cases]
        self.beat_bytes = -(-max(*widths, 96) // 32) * 4  # past 64 bits, Verilator keeps a row of words
        sources, sinks = len(self.case_of_source), len(self.case_of_sink)

        nodes, files = write_sources([case.op for case in cases], folder)
        top = TEMPLATES.from_string((HERE / "rig.sv.j2").read_text())
        (folder / "rig.sv").write_text(
            top.render(nodes=nodes, cases=cases, sources=sources, sinks=sinks, width=8 * self.beat_bytes)
        )
        built = verilate([*BUILD, *files, "rig.sv", HERE / "rig.cpp"], folder)
        assert built.returncode == 0, built.stderr
        assert not our_warnings(built.stderr), "\n".join(our_warnings(built.stderr))

        self._library = ctypes.CDLL(folder / "obj_dir/rig.so")
        self._library.port.restype = ctypes.POINTER(ctypes.c_uint8)
        self._library.power_up()
        self.rst = self._port(0, len(cases)).view(bool)
        self.source_data = self._port(1, sources, self.beat_bytes)
        self.source_valid, self.source_ready = (self._port(n, sources).view(bool) for n in (2, 3))
        self.sink_data = self._port(4, sinks, self.beat_bytes)
        self.sink_valid, self.sink_ready = (self._port(n, sinks).view(bool) for n in (5, 6))
        self.load = self._port(7, 12).view(np.uint32)  # valid, address and data
        self.rst[:], self.source_valid[:], self.load[:] = True, False, 0
        with chdir(folder):  # where the memories' files are
            self.settle()

    def _port(self, number, *shape):
        return np.ctypeslib.as_array(self._library.port(number), shape)

    def settle(self):
        self._library.set_clock(0)

    def tick(self):
        """Returns how many of the RTL's own assertions have failed so far."""
        return self._library.set_clock(1)
