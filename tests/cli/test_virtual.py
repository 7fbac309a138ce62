import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from support.deployed import deployed

from sonoflow.board.deployment import Deployment
from sonoflow.cli.virtual import virtual

MANUAL = Path(__file__).parents[2] / "docs/driver.md"


@pytest.fixture(scope="module")
def build(small_upscaler, tmp_path_factory):
    return deployed(tmp_path_factory.mktemp("virtual") / "a [büild]", small_upscaler, "pynq-z2")


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exit_status(build, *program):
    with pytest.raises(typer.Exit) as ended:
        virtual(build, list(program))
    return ended.value.exit_code


def test_the_notebook_runs_from_top_to_bottom(build, tmp_path):
    assert exit_status(build, str(build / "deploy/demo.ipynb")) == 0
    cells = json.loads((tmp_path / "demo.simulated.ipynb").read_bytes())["cells"]
    results = [json.dumps(cell["outputs"]) for cell in cells if cell["cell_type"] == "code"]
    _, self_test, frame, cine, comparison, rate, strength, presets = results
    assert all("simulated" in result for result in results[:-2])
    assert "has no strength" in strength and "--loadable" in presets
    assert "Self-test passed" in self_test and "PSNR 48.13 dB" in comparison and " fps" in rate
    assert all("data:image/png" in result for result in (frame, cine, comparison))


def test_a_notebook_that_fails_exits_1(build, tmp_path, capfd):
    notebook = json.loads((build / "deploy/demo.ipynb").read_bytes())
    notebook["cells"][2]["source"] = "1 / 0"
    (tmp_path / "mine.ipynb").write_text(json.dumps(notebook))
    assert exit_status(build, "mine.ipynb") == 1
    assert "ZeroDivisionError" in capfd.readouterr().err


def test_the_manuals_example_runs_with_its_arguments_and_its_status(build, tmp_path, capfd):
    example = re.search("```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (tmp_path / "application.py").write_text(example + "import sys; print(sys.argv[1:]); sys.exit(3)")
    assert exit_status(build, "application.py", "--gain", "a b") == 3
    shape, _, _, arguments = capfd.readouterr().out.splitlines()
    assert (shape, arguments) == ("(160, 240)", "['--gain', 'a b']")


def test_with_no_script_the_self_test_runs_even_without_a_float_model(build, small_upscaler, tmp_path, capfd):
    test = Deployment(build / "deploy").test_frames()[0]
    bare = deployed(tmp_path / "bare", small_upscaler, "zcu104", test_frames=[replace(test, floating=None)])
    assert exit_status(bare) == 0
    printed = capfd.readouterr().out
    assert "passed on the virtual board" in printed and "this build has none" in printed


def test_ctrl_c_reaches_the_script_as_it_would_on_a_board_and_the_next_call_works(build):
    script = """if True:
        import time
        from sonoflow.board.driver import Accelerator

        accelerator = Accelerator()
        test = accelerator.deployment.test_frames()[0]
        try:
            for _ in accelerator.stream([test.input] * 10_000):
                print("running", flush=True)
        except KeyboardInterrupt:
            time.sleep(0.5)  # longer than subprocess.run would let it live
            print("exact:", (accelerator.enhance(test.input) == test.exact).all())
    """
    with subprocess.Popen(
        [sys.executable, "-m", "sonoflow.cli.main", "virtual", "--build", build, "--", "-c", script],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        assert process.stdout.readline() == "running\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.read().endswith("exact: True\n")
    assert process.returncode == 0
