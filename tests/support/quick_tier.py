"""The quick tier: every test file that is not listed here. None of its tests may simulate, synthesise,
open a browser or train, and one that tries to fails, in a full run too."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]

# Patterns of the files that need one of those, or that take several seconds.
SLOW = [
    "board/test_driver.py",
    "board/test_networks.py",
    "cli/test_bench.py",
    "cli/test_build*.py",
    "cli/test_doctor.py",
    "cli/test_finn.py",
    "cli/test_scan_commands.py",
    "cli/test_study.py",
    "cli/test_train.py",
    "cli/test_virtual.py",
    "cli/test_ways_out.py",
    "flow/compare/test_kinds_of_file.py",
    "flow/compare/test_page.py",
    "flow/deploy/*.py",
    "flow/search/*.py",
    "flow/stages/*.py",
    "hw/backends/test_mapping.py",
    "hw/backends/test_synthesis.py",
    "hw/backends/test_table_cost.py",
    "hw/backends/test_vivado.py",
    "hw/emit/*.py",
    "hw/finn/test_finn_graph.py",
    "hw/ops/*.py",
    "hw/plan/test_placement.py",
    "hw/rtl/*.py",
    "hw/sim/test_random_graphs.py",
    "hw/sim/test_simulation.py",
    "hw/tools/*.py",
    "model/data/test_cart_*.py",
    "model/data/test_registration.py",
    "model/data/test_training_set.py",
    "model/evaluation/test_targets.py",
    "model/training/test_training.py",
    "quantize/float_import/test_conversion.py",
    "quantize/float_import/test_*_networks.py",
    "quantize/float_import/test_pixel_range.py",
    "quantize/test_shipped.py",
    "released/test_manual.py",
    "test_docs.py",
    "test_tutorial.py",
]
SLOW_PROGRAMS = re.compile("verilator|yosys|playwright")


def slow_files():
    return {path for pattern in SLOW for path in TESTS.glob(pattern)}


def refuse(what):
    pytest.fail(f"A quick test may not {what}. List its file in SLOW, in tests/support/quick_tier.py.")


@contextmanager
def refusing_slow_work():
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    start = subprocess.Popen.__init__

    def checked_start(process, args, *others, **options):
        if program := SLOW_PROGRAMS.search(str(args)):
            refuse(f"run {program[0]}")
        start(process, args, *others, **options)

    with pytest.MonkeyPatch.context() as patch, register_optimizer_step_pre_hook(lambda *_: refuse("train")):
        patch.setattr(subprocess.Popen, "__init__", checked_start)
        yield
