"""What is in a build, what is delivered with it and which tools made it, each with its licence."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING

from sonoflow.board.deployment import MANIFEST
from sonoflow.flow import layout
from sonoflow.flow.report.model import Component, Findings
from sonoflow.flow.runner.digests import file_digest
from sonoflow.hw.emit.library import FINN_PREFIX, PATCHES
from sonoflow.hw.emit.names import named
from sonoflow.model.networks.checkpoint import WEIGHTS

if TYPE_CHECKING:
    from sonoflow.flow.request import Request

OWN_LICENCE, FINN_LICENCE, DATA_LICENCE = "MIT", "BSD-3-Clause", "CC-BY-4.0"
# For each of the provenance's versions: its licence, its package on PyPI, and its job. Most of these
# packages state no licence in their metadata, so it cannot be read from there.
TOOLS = {
    "sonoflow": (OWN_LICENCE, None, "The compiler."),
    "python": ("PSF-2.0", None, "The interpreter."),
    "torch": ("BSD-3-Clause", "torch", "Training."),
    "brevitas": ("BSD-3-Clause", "brevitas", "Quantization-aware training."),
    "qonnx": ("Apache-2.0", "qonnx", "The quantized network's format."),
    "finn-plus": (FINN_LICENCE, "finn-plus", "The dataflow graph."),
    "verilator": ("LGPL-3.0-only OR Artistic-2.0", None, "RTL simulation."),
    "yosys": ("ISC", "pyosys", "Synthesis, for the resource counts and the timing estimate."),
}


def list_components(request: "Request", report: Findings) -> list[Component]:
    return [*_rtl(request, report), *_weights(request, report), *_delivered(request, report), *_tools(report)]


def _rtl(request: "Request", report: Findings) -> Iterator[Component]:
    versions = report.provenance.versions
    yield Component(
        name="sonoflow RTL",
        version=versions["sonoflow"],
        licence=OWN_LICENCE,
        kind="library",
        role="core",
        description="sonoflow's blocks and the generated top level, in rtl/.",
    )
    sources = (request.out / layout.RTL).glob(f"{named(FINN_PREFIX, request.shell.name)}*.sv")
    headers = "".join(source.read_text("utf-8") for source in sources)
    licences = {FINN_LICENCE, *re.findall(r"SPDX-License-Identifier: (\S+)", headers)}
    yield Component(
        name="FINN RTL library",
        version=versions["finn-plus"],
        licence=" AND ".join(sorted(licences)),
        kind="library",
        role="core",
        description="The MVAU, thresholding, FIFO and width converter of finn-plus, in rtl/. "
        f"sonoflow has renamed their modules and applied {len(PATCHES)} patches.",
        purl=f"pkg:pypi/finn-plus@{versions['finn-plus']}",
    )


def _weights(request: "Request", report: Findings) -> Iterator[Component]:
    shipped = request.model.is_named and not request.fine_tunes
    yield Component(
        name=f"{report.model} weights",
        version=report.provenance.weights_sha256[:12],
        licence=OWN_LICENCE if shipped else None,
        kind="machine-learning-model",
        role="core",
        description=f"{'The shipped' if shipped else 'Your own'} weights, "
        f"in {report.provenance.weights_file} and in the memory files of rtl/.",
        sha256=report.provenance.weights_sha256,
    )
    if report.verdict is None:  # sonoflow did not train them, so they owe nothing to the shipped weights
        return
    credit = (WEIGHTS / layout.CREDIT).read_text("utf-8")
    for organ, source in re.findall(r"^([\w ]+): (.+)$", credit, re.MULTILINE):
        yield Component(
            name=f"{organ} scans",
            version=None,
            licence=DATA_LICENCE,
            kind="data",
            role="training",
            description=f"The shipped weights were trained on these. Credit: {source}",
        )


def _delivered(request: "Request", report: Findings) -> Iterator[Component]:
    deploy, has_ip = request.out / layout.DEPLOY, (request.out / layout.IP / "component.xml").exists()
    for wheel in deploy.glob("sonoflow_board-*.whl"):
        yield Component(
            name="sonoflow-board",
            version=wheel.name.split("-")[1],
            licence=OWN_LICENCE,
            kind="device-driver",
            role="delivered",
            description="The PYNQ driver, in deploy/.",
            sha256=file_digest(wheel),
        )
    if has_ip:
        yield Component(
            name="sonoflow C driver",
            version=report.provenance.versions["sonoflow"],
            licence=OWN_LICENCE,
            kind="device-driver",
            role="delivered",
            description="The bare-metal driver, in ip/.",
        )
    if has_ip or ((deploy / MANIFEST).exists() and not request.deploy_scans):
        yield Component(
            name="pydicom's example scans",
            version=version("pydicom"),
            licence="MIT",
            kind="data",
            role="delivered",
            description="The source of test frames.",
        )
    if report.vivado and report.bitstream:
        yield Component(
            name="AMD LogiCORE IP",
            version=report.vivado.version,
            licence=None,
            kind="library",
            role="delivered",
            description="The AXI DMA, interconnects, reset and processor wrapper in the bitstream, "
            "under AMD's licence for Vivado.",
        )


def _tools(report: Findings) -> Iterator[Component]:
    ran = {"verilator": report.rtl, "yosys": report.timing}
    for name, release in report.provenance.versions.items():
        licence, package, job = TOOLS[name]
        if ran.get(name, True):
            purl = package and f"pkg:pypi/{package}@{release.replace('+', '%2B')}"
            yield _tool(name, release, licence, job, purl)
    if report.vivado:
        yield _tool("vivado", report.vivado.version, None, "Placement and routing, under AMD's licence.")


def _tool(name: str, release: str, licence: str | None, job: str, purl: str | None = None) -> Component:
    return Component(
        name=name,
        version=release,
        licence=licence,
        kind="application",
        role="tool",
        description=job,
        purl=purl,
    )
