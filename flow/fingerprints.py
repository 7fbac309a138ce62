"""The code and the tools on which each stage's result depends."""

from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from sonoflow.flow.runner import folder_digest
from sonoflow.hw import tools

IMAGES = (
    "model/media/*.py",
    "model/demo.py",
    "model/degradation.py",
    "model/evaluation.py",
    "flow/frames.py",
)
NETWORKS = ("model/*.py", "quantize/*.py")
SIMULATOR = ("hw/sim/*.*", "hw/emit/templates/probe*")
COMPILER = ("hw/ops/*.*", "hw/lowering/*.py", "hw/plan/*.py", "hw/emit/**/*.*", "board/tiling.py")
RESULTS = (
    *IMAGES,
    *NETWORKS,
    "hw/sim/integer.py",
    "hw/sim/reference.py",
    "board/**/*.*",
    "flow/engines.py",
    "flow/result_stages.py",
)

CODE = {
    "train": ("model/*.py", "model/media/*.py", "flow/network_stages.py"),
    "quantize": (*NETWORKS, "model/media/*.py", "flow/network_stages.py"),
    "export": (*NETWORKS, "flow/network_stages.py"),
    "compile": (*COMPILER, "flow/hardware_stages.py"),
    "simulate": (*SIMULATOR, *IMAGES, "board/simulated_core.py", "flow/hardware_stages.py"),
    "synth": ("hw/backends/yosys/*.*", "flow/hardware_stages.py"),
    "bitstream": ("hw/backends/vivado/**/*.*",),
    "deploy": (*RESULTS, "flow/deploy.py", "flow/wheel.py"),
    "report": (*RESULTS, "hw/*.py", "flow/report/*.*"),
}
PACKAGES = {
    "train": ("torch", "numpy", "simpleitk"),
    "quantize": ("torch", "brevitas", "numpy", "simpleitk"),
    "export": ("torch", "brevitas", "onnx"),
    "compile": ("finn-plus", "qonnx", "scipy"),
    "simulate": ("pydicom",),
    "synth": ("pyosys",),
    "bitstream": (),
    "deploy": ("sonoflow", "torch", "pydicom"),
    "report": ("torch", "brevitas", "pydicom"),
}


@cache
def code_digest(pattern: str) -> str:
    package, _, inside = pattern.partition("/")
    root = Path(str(files(f"sonoflow.{package}")))
    return folder_digest(root, (path for path in root.glob(inside) if path.suffix != ".pyc"))


def fingerprint(stage: str) -> list[str]:
    verilator = [tools.VERILATOR_VERSION] if stage == "simulate" else []
    return [*map(code_digest, CODE[stage]), *map(version, PACKAGES[stage]), *verilator]
