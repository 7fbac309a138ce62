"""Programs written from the manual of release 0.1.0 still run. 0.1.0/manual/ holds its own, as they were."""

import inspect
import json
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.deployed import deployed
from support.media import dicom, save_dicom, save_image
from support.training import degrade, write_scans
from typer.main import get_command
from typer.testing import CliRunner

from sonoflow.board import metrics
from sonoflow.board.errors import UsageError
from sonoflow.board.registers import Register
from sonoflow.cli import api
from sonoflow.cli.main import app
from sonoflow.hw import tools
from sonoflow.model.data.demo import demo_cine
from sonoflow.model.networks.checkpoint import describe

MANUAL = Path(__file__).parent / "0.1.0/manual"
NAMES = json.loads((MANUAL / "names.json").read_text())


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sonoflow(command, *paths):
    result = CliRunner().invoke(app, [*command.split(), *map(str, paths)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_every_option_argument_and_metric_is_still_there():
    commands = get_command(app).commands
    for name, options in NAMES["options"].items():
        assert set(options) <= {option for each in commands[name].params for option in each.opts}, name
    for name, arguments in NAMES["arguments"].items():
        assert set(arguments) <= set(inspect.signature(getattr(api, name)).parameters), name
    documented = {"psnr", "ssim", "mutual_information", "gcnr", "contrast_resolution", "width_at_6db", "fwhm"}
    assert documented <= set(dir(metrics))


@pytest.mark.parametrize("command", ["train", "study ssc-unet"])
def test_training_s_preset_is_refused_with_its_new_name(command):
    with pytest.raises(UsageError, match="Give --recipe paper"):
        sonoflow(f"{command} --data . --out new --preset paper")


def test_the_registers_are_where_they_were():
    names = "MAGIC BUILD_ID CONTROL STATUS FRAMES_IN FRAMES_OUT CYCLES FRAME_CYCLES INPUT_SIZE OUTPUT_SIZE"
    assert [Register[name] for name in names.split()] == list(range(0, 0x28, 4))


def test_the_api_program():
    names = runpy.run_path(str(MANUAL / "api.py"))
    assert names["report"]["predicted"]["fps"] >= 100


def test_the_data_program_can_be_run_twice(tmp_path, capsys):
    save_dicom(tmp_path / "scan.dcm", dicom())
    high = demo_cine()[0]
    low = degrade(high, np.random.default_rng(0))
    for folder, pixels in {"exams": low, "pairs/low_quality": low, "pairs/high_quality": high}.items():
        save_image(tmp_path / folder / "a.png", pixels)
    for _ in range(2):
        runpy.run_path(str(MANUAL / "data.py"))
        assert float(capsys.readouterr().out) > metrics.psnr(low, high)


def test_the_brevitas_program_and_its_command(tmp_path):
    runpy.run_path(str(MANUAL / "compiler.py"))
    sonoflow("build --board pynq-z2 --model small.onnx --fps 1000 --until compile")
    assert json.loads((tmp_path / "build/pynq-z2/report.json").read_text())["predicted"]["fps"] >= 1000


def test_a_stored_checkpoint_trains_further_with_every_setting_of_the_recipe(tmp_path):
    write_scans(tmp_path / "scans")
    recipe = NAMES["recipe"] | {"steps": 2, "batch": 4, "patch": 32}
    options = "--data scans " + " ".join(f"--set {name}={value}" for name, value in recipe.items())
    sonoflow(
        f"train {options} --out float.safetensors --model", MANUAL.parent / "checkpoints/ssc-unet.safetensors"
    )
    bits = "--bits W4A7 --layer-bits decoders.1.0=8"
    sonoflow(f"quantize {options} --model float.safetensors {bits} --out mine.safetensors")
    description = describe(tmp_path / "mine.safetensors")
    assert description.bits["decoders.1.0"] == 8 and len(description.history) == 4


def test_the_driver_program(small_core, tmp_path, capfd):
    sonoflow("virtual --build", deployed(tmp_path / "build", small_core, "pynq-z2"), MANUAL / "driver.py")
    shape, *means = capfd.readouterr().out.splitlines()
    assert shape == "(40, 60)" and len(means) == 2


def test_the_testbench_s_ports_are_still_the_core_s(small_core, tmp_path):
    rtl = shutil.copytree(small_core.rtl, tmp_path / "rtl")
    verilator = tools.verilator()
    options = (
        "--lint-only --timing -Wno-fatal -Wno-lint -Wno-style --timescale 1ns/1ns -F files.f --top testbench"
    )
    command = [verilator.path, *options.split(), MANUAL / "architecture.sv"]
    subprocess.run(command, cwd=rtl, env=verilator.environment, check=True)
