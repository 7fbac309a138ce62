"""Run in a folder from `sonoflow finn`, with sonoflow out of reach. Prints what it found as JSON.

execute   runs the test frames in FINN's executor
build     runs build.py's configuration through the builder's own steps, up to the first that needs Vivado
"""

import json
import os
import runpy
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

sys.modules["sonoflow"] = None  # any import of it now fails
sys.path.pop(0)

import numpy as np  # noqa: E402
from qonnx.core.modelwrapper import ModelWrapper  # noqa: E402
from qonnx.custom_op.registry import getCustomOp  # noqa: E402


def execute():
    from finn.core.onnx_exec import execute_onnx

    def wrong():
        pairs = zip(np.load("input.npy"), np.load("expected_output.npy"), strict=True)
        results = ((execute_onnx(model, {"global_in": x[None]})["global_out"][0], y) for x, y in pairs)
        return sum(int((result != expected).sum()) for result, expected in results)

    model = ModelWrapper("model.onnx")
    as_written, name = wrong(), model.get_nodes_by_op_type("MVAU")[3].input[1]
    weights = model.get_initializer(name).copy()
    weights.flat[np.abs(weights).argmax()] *= -1
    model.set_initializer(name, weights)
    return {"wrong": as_written, "wrong_with_one_weight_changed": wrong()}


def build():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FINN_BUILD_DIR"] = scratch
        import finn

        sys.modules["finn.xsi"] = finn.xsi = MagicMock()  # which looks for Vivado's simulator
        from finn.builder import build_dataflow_steps
        from finn.builder.build_dataflow import resolve_build_steps

        build_dataflow_steps.step_hw_ipgen = lambda model, *_, **__: model  # which compiles the HLS
        config = runpy.run_path("build.py")["config"]
        assert len(config._resolve_verification_io_pair()[0]) == 2
        steps = resolve_build_steps(config)
        config, model = replace(config, output_dir=scratch, verify_steps=None), ModelWrapper("model.onnx")
        for step in steps[: [each.__name__ for each in steps].index("step_create_stitched_ip")]:
            model = step(model, config)
        ops = {node.name: getCustomOp(node) for node in model.graph.node}
        return {
            "board": config.board,
            "last_step": steps[-1].__name__,
            "fifo_depths": {name: op.get_nodeattr("depth") for name, op in ops.items() if "FIFO" in name},
            "cycles": {name: int(op.get_exp_cycles()) for name, op in ops.items()},
            "matrices": [
                [op.get_nodeattr(key) for key in ("PE", "SIMD", "MW")]
                for n, op in ops.items()
                if "MVAU_rtl" in n
            ],
            "without_code": [
                n for n, op in ops.items() if not any(Path(op.get_nodeattr("code_gen_dir_ipgen")).iterdir())
            ],
        }


print(json.dumps({"execute": execute, "build": build}[sys.argv[1]]()))
