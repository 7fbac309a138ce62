"""The stages of a build in order, with what each depends on and what must hold after it."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout, network_stages
from sonoflow.flow.fingerprints import fingerprint
from sonoflow.flow.request import STAGES, Request
from sonoflow.flow.runner import STATE, Runner, Stage, file_digest
from sonoflow.hw import tools
from sonoflow.hw.backends import vivado
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.core import Core
from sonoflow.model.console import tell

NEEDS = {
    "train": (),
    "quantize": ("train",),
    "export": ("quantize",),
    "compile": ("export",),
    "simulate": ("compile",),
    "synth": ("compile",),
    "bitstream": ("compile",),
    "deploy": ("quantize", "compile", "simulate", "bitstream"),
    "report": ("quantize", "compile", "simulate", "synth", "bitstream"),
}


def late(module: str) -> Any:
    """FINN takes seconds to import, which a build with nothing to do should not pay."""
    return import_module(f"sonoflow.flow.{module}")


class Flow:
    def __init__(self, request: Request) -> None:
        self._request, self._out = request, request.out
        self._bitstream: vivado.Results | None = None
        work: dict[str, Callable[[Path], object]] = {
            "train": lambda to: network_stages.train(request, self._workdir("train"), to),
            "quantize": lambda to: network_stages.quantize(request, self._workdir("quantize"), to),
            "export": lambda to: network_stages.export(request, to),
            "compile": lambda to: late("hardware_stages").compile_design(request, to),
            "simulate": lambda to: late("hardware_stages").simulate(request, to),
            "synth": lambda to: late("hardware_stages").synthesise(request, to),
            "bitstream": self._write_project,
            "deploy": lambda to: late("result_stages").deploy(request, self._bitstream, to),
            "report": lambda to: late("result_stages").report(request, self._bitstream, to),
        }
        stages = [
            Stage(name, work[name], partial(self._settings, name), needs, partial(self._keep_costly, name))
            for name, needs in NEEDS.items()
        ]
        self._runner = Runner(request.out, stages)

    def run(self) -> dict[str, Any] | None:
        """Returns the report, which exists once there is a design."""
        request, runner = self._request, self._runner
        with runner.locked():
            for name in filter(request.reaches, STAGES):
                self._run_stage(name)
            if not request.reaches("bitstream") and runner.is_current("bitstream"):
                with suppress(SonoflowError):  # a failure there is no concern of a build that stops earlier
                    self._bitstream = self._vivado_results()
            runner.clear_outdated([*(name for name in STAGES if not request.reaches(name)), "report"])
            if not request.reaches("compile"):
                return None
            runner.run("report")
            return dict(self._results("report.json"))

    def _settings(self, name: str) -> object:
        """The options on which a stage depends, and no others."""
        request, board = self._request, self._request.board
        weights, training = file_digest(request.model.path), [request.data_digest, request.steps]
        architecture = request.model.description and request.model.description.architecture
        cycles_allowed = request.fps and request.clock_mhz / request.fps
        bitstream = self._bitstream and file_digest(self._bitstream.bitstream)
        labels = [board, request.clock_mhz, request.model.name, bitstream]
        options = {
            "train": [architecture, training, request.trains],
            "quantize": [request.trains or weights, request.fine_tunes and training],
            "export": [request.frame, architecture or weights],
            "compile": [board.family, board.budget, cycles_allowed, request.pixel_range],
            "simulate": [request.waveform],
            "synth": [],
            "bitstream": [board, request.clock_mhz],
            "deploy": [labels, request.deploy_scans and request.data_digest],
            "report": [labels, request.data_digest],
        }
        return fingerprint(name), options[name]

    def _run_stage(self, name: str) -> None:
        applies = {"train": self._request.trains, "quantize": self._request.model.description is not None}
        if not applies.get(name, True):
            self._runner.clear(name)
            if name == "quantize":  # the engines would take any checkpoint there for this network's
                self._runner.check_free(layout.CHECKPOINT)
            return
        if name == "simulate" and self._request.waveform and not self._request.waveform.path.exists():
            self._runner.clear(name)
        self._runner.run(name)
        for workdir in (self._out / STATE).glob(f"{name}-*"):
            shutil.rmtree(workdir)
        if name == "simulate":
            self._check_rate()
        elif name == "synth":
            self._check_fit()
        elif name == "bitstream":
            self._make_bitstream()

    def _workdir(self, name: str) -> Path:
        """Where training keeps the state that it resumes from."""
        return self._out / STATE / f"{name}-{self._runner.key(name)[:12]}"

    def _results(self, name: str) -> Any:
        return json.loads((self._out / name).read_text("utf-8"))

    def _check_rate(self) -> None:
        fps = self._request.clock_mhz * 1e6 / self._results(layout.SIMULATION_RESULTS)["cycles_per_frame"]
        if self._request.fps and fps < self._request.fps:
            self._fail(f"The design makes {fps:.1f} fps in simulation, not {self._request.fps:g}.")

    def _check_fit(self) -> None:
        board = self._request.board
        if excess := Resources(**self._results(layout.SYNTHESIS_RESULTS)["total"]).excess(board.budget):
            self._fail(
                f"The design does not fit {board.name}: Yosys counts {' and '.join(excess)}. A lower --fps "
                f"gives a smaller one. Each node's count is in {self._out / layout.SYNTHESIS_RESULTS}."
            )

    def _fail(self, message: str) -> None:
        self._runner.clear("deploy")
        self._runner.clear("report")
        raise SonoflowError(message)

    def _design_facts(self) -> dict[str, Any]:
        build_id = Core.load(self._out / layout.RTL).build_id
        return {"build_id": build_id, "board": self._request.board, "clock_mhz": self._request.clock_mhz}

    def _write_project(self, scratch: Path) -> None:
        (scratch / layout.VIVADO).mkdir()
        vivado.write_project(scratch / layout.VIVADO, rtl=self._out / layout.RTL, **self._design_facts())

    def _vivado_results(self) -> vivado.Results | None:
        return vivado.read_results(self._out / layout.VIVADO, **self._design_facts())

    def _make_bitstream(self) -> None:
        """Results may have been copied back from another machine, so they are looked for every time."""
        results = self._out / layout.VIVADO_RESULTS
        try:
            self._bitstream = self._vivado_results()
            if self._bitstream is None and (results / "sonoflow.bit").exists():
                self._set_aside(results, "is incomplete, or is of another design or clock")
            if self._bitstream is None and tools.vivado():
                vivado.run_vivado(self._out / layout.VIVADO)
                self._bitstream = self._vivado_results()
        finally:
            self._runner.clear_outdated(["deploy", "report"])

    def _keep_costly(self, name: str) -> None:
        """Trained weights and a bitstream can take hours, so when they are outdated they are set aside."""
        trained_here = (self._out / layout.TRAINING / f"{name}-curves.png").exists()
        if name == "bitstream":
            costly = self._out / layout.VIVADO_RESULTS
        elif trained_here:
            costly = self._out / (layout.FLOAT_CHECKPOINT if name == "train" else layout.CHECKPOINT)
        else:
            return
        if costly.exists():
            self._set_aside(costly, "is outdated")

    def _set_aside(self, path: Path, reason: str) -> None:
        places = (self._out / layout.OUTDATED / f"{number}-{path.name}" for number in count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(exist_ok=True)
        tell(f"{path} {reason}. It is kept as {path.rename(place)}")
