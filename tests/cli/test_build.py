"""Whole builds of a tiny network. The first is shared; the others start from copies of it."""

import gzip
import hashlib
import json
import math
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from PIL import Image
from support.fake_vivado import put_fake_vivado_on_path
from support.graphs import Graph, noise
from typer.testing import CliRunner

from sonoflow.board.deployment import Deployment
from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.cli.api import Waveform, build_accelerator, open_enhancer
from sonoflow.cli.main import app
from sonoflow.hw import tools
from sonoflow.hw.backends import vivado
from sonoflow.hw.backends.synthesis import Synthesis
from sonoflow.hw.boards.resources import Resources

AWKWARD = """it's a [b] $é <i>"{x}" """


def tiny_network(path, seed=0):
    g = Graph(24, 32, seed)
    g.model(g.conv(g.pixels, 1, name="/*<script>")).save(str(path))
    return path


def stages_run(capsys):
    return re.findall(r"^(\w+) +running$", capsys.readouterr().err, re.MULTILINE)


@pytest.fixture(scope="module", autouse=True)
def no_real_vivado():
    with pytest.MonkeyPatch.context() as patch:
        path = [folder for folder in os.get_exec_path() if not Path(folder, "vivado").exists()]
        patch.setenv("PATH", ":".join(path))
        yield


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build") / AWKWARD
    (folder / "out" / "rtl").mkdir(parents=True)
    (folder / "out" / "rtl" / "my_testbench.sv").write_text("mine")
    model = tiny_network(folder / f"{AWKWARD}.onnx")
    command = [sys.executable, "-m", "sonoflow.cli.main", "build", "--board", "pynq-z2", "--fps", "10000"]
    done = subprocess.run(
        [*command, "--model", model, "--out", folder / "out"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


@pytest.fixture
def rebuild(first, tmp_path):
    folder = shutil.copytree(first[0], tmp_path / "moved")

    def build(board="pynq-z2", **options):
        return build_accelerator(board, **{"model": build.model, "out": build.out, "fps": 10000.0, **options})

    build.out, build.model = folder / "out", folder / f"{AWKWARD}.onnx"
    return build


def test_the_folder_and_the_report_keep_the_contract(first):
    out, printed = first[0] / "out", first[1]
    assert all((out / name).exists() for name in ("model.qonnx.onnx", "dataflow.onnx", "vivado", "deploy"))
    assert all((out / "rtl" / name).is_file() for name in (out / "rtl/files.f").read_text().split())
    report = json.loads((out / "report.json").read_text())
    assert (report["frame"], report["useful_macs_per_frame"]) == ([32, 24], 9 * 32 * 24)
    assert (
        report["rtl"]["frames"] == 3
        and report["rtl"]["mismatched_pixels"] == 0
        and report["rtl"]["fps"] >= 10000
    )
    assert report["resources"]["source"] == "yosys" and report["resources"]["dsp"] == 1
    assert report["quality"]["int_vs_brevitas_db"] >= 50 and "pydicom" in report["quality"]["reference"]
    longest_ns = report["timing"]["estimated_ns"]
    assert longest_ns == report["timing"]["paths"][0]["ns"] and f"{longest_ns:.1f} ns" in printed
    assert report["bitstream"] is None and not list(out.rglob("*.bit"))
    assert "No bitstream was built" in printed and vivado.COMMAND in printed


def test_the_report_and_the_manifest_say_what_the_core_was_made_from(first):
    out = first[0] / "out"
    provenance = json.loads((out / "report.json").read_text())["provenance"]
    assert provenance == Deployment(out / "deploy").manifest.provenance
    assert provenance["versions"]["finn-plus"] == version("finn-plus")
    assert (
        provenance["weights_sha256"]
        == hashlib.sha256((first[0] / f"{AWKWARD}.onnx").read_bytes()).hexdigest()
    )
    assert provenance["rtl_sha256"] == hashlib.sha256((out / "rtl.sha256").read_bytes()).hexdigest()
    checked = subprocess.check_output(["sha256sum", "-c", "rtl.sha256"], cwd=out, text=True)
    assert "sonoflow_accel.v: OK" in checked and ".dat: OK" in checked
    printed = subprocess.check_output([sys.executable, "-m", "sonoflow.cli.main", "--version"], text=True)
    assert printed == f"sonoflow {provenance['versions']['sonoflow']}\n"


def test_the_report_keeps_its_schema_and_lists_the_checks(first):
    report, schema = (json.loads((first[0] / f"out/report{end}.json").read_text()) for end in ("", ".schema"))
    jsonschema.validate(report, schema)
    assert {check["name"]: check["status"] for check in report["checks"]} == {
        **dict.fromkeys(["pixel_exact", "frame_rate", "resources", "timing_estimate"], "passed"),
        **dict.fromkeys(["verdict", "vivado", "board"], "not run"),
    }


def test_the_bill_of_materials_has_what_the_folder_has(first, rebuild):
    def components(out):
        text = (out / "sbom.cdx.json").read_text()
        assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
        bom = json.loads(text)
        return {each["name"]: each for each in bom["components"] + bom["metadata"]["tools"]["components"]}

    found, (wheel,) = components(first[0] / "out"), (first[0] / "out/deploy").glob("*.whl")
    assert found["FINN RTL library"]["version"] == version("finn-plus")
    assert found["FINN RTL library"]["licenses"] == [{"expression": "BSD-3-Clause AND MIT"}]
    assert found["sonoflow-board"]["hashes"][0]["content"] == hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert "licenses" not in found[f"{AWKWARD}.onnx weights"] and "Breast scans" not in found
    assert {"verilator", "yosys", "pydicom's example scans"} <= found.keys() and "vivado" not in found

    rebuild(model=tiny_network(rebuild.out.parent / "other.onnx", seed=1), until="compile")
    assert not {"verilator", "yosys", "sonoflow-board"} & components(rebuild.out).keys()


def test_a_clock_that_the_board_cannot_make_or_the_design_cannot_meet_is_named(rebuild, capsys):
    report = rebuild(clock_mhz=249, fps=20_000, until="synth")  # as many cycles a frame as before
    assert stages_run(capsys) == ["report"]
    assert report["clock_mhz"] == 200 and report["rtl"]["fps"] == 200e6 / report["rtl"]["cycles_per_frame"]
    advised, longest_ns = report["timing"]["fastest_clock_mhz"], report["timing"]["estimated_ns"]
    assert advised == pytest.approx(1000 / math.ceil(longest_ns), abs=0.001)  # the PLL runs at 1,000 MHz
    assert f"--clock {advised:g}" in (rebuild.out / "report.html").read_text()


def test_users_text_stays_text_and_their_files_stay(first):
    out = first[0] / "out"
    assert not re.search("<script>|<i>", (out / "report.html").read_text())
    assert not any("<script>" in file.read_text() for file in (out / "rtl").iterdir())
    assert (out / "rtl" / "my_testbench.sv").read_text() == "mine"


def test_every_engine_but_float_gives_the_same_bytes_on_a_tiled_image(first):
    image, outputs = noise(30, 50), []
    for on in ("int", "rtl", "board"):
        with open_enhancer(build=first[0] / "out", on=on, virtual=on == "board", strength=0.75) as enhance:
            outputs.append(enhance(image))
            assert ("simulated" in enhance.description) == (on != "int")
    assert outputs[0].shape == image.shape and outputs[0].std() > 10
    np.testing.assert_array_equal(outputs[1:], outputs[:1] * 2)
    with open_enhancer(build=first[0] / "out") as enhance:
        np.testing.assert_array_equal(
            outputs[0], (64 * image.astype(int) + 192 * enhance(image).astype(int) + 128) >> 8
        )


def test_nothing_runs_again_in_a_moved_folder(rebuild, capsys):
    rebuild()
    assert stages_run(capsys) == []


def test_another_board_with_the_same_part_reruns_only_what_names_it(rebuild, capsys):
    assert rebuild("pynq-z1")["board"] == "pynq-z1"
    assert stages_run(capsys) == ["bitstream", "deploy", "report"]


def test_deploy_holds_the_users_scans_only_when_asked(rebuild, tmp_path):
    (tmp_path / "scans").mkdir()
    for patient in ("anna", "ben"):  # brighter than any demo scan
        Image.new("L", (100, 100), 255).save(tmp_path / "scans" / f"{patient}.png")
    for asked in (True, False):  # in this order, the stage runs both times
        rebuild(data=tmp_path / "scans", deploy_scans=asked)
        deployment = Deployment(rebuild.out / "deploy")
        images = [*deployment.cine(), *(test.input for test in deployment.test_frames())]
        assert {(image.shape, image.mean() > 180) for image in images} == {((24, 32), asked)}


def test_another_tool_version_reruns_its_stage(rebuild, capsys, monkeypatch):
    monkeypatch.setattr(tools, "VERILATOR_VERSION", "9.999")
    rebuild(until="simulate")
    assert stages_run(capsys) == ["simulate"]


def test_new_weights_leave_nothing_stale(rebuild, capsys, tmp_path, monkeypatch):
    put_fake_vivado_on_path(tmp_path / "bin", monkeypatch)
    report = rebuild(bitstream=True)
    assert (report["bitstream"], report["resources"]["source"]) == ("vivado/results/sonoflow.bit", "vivado")
    assert stages_run(capsys) == ["deploy", "report"] and (rebuild.out / "deploy/sonoflow.bit").exists()
    assert [check["name"] for check in report["checks"] if check["status"] != "passed"] == [
        "verdict",
        "board",
    ]
    assert {"vivado", "AMD LogiCORE IP"} <= {component["name"] for component in report["components"]}

    tiny_network(rebuild.model, seed=1)
    report = rebuild(until="compile")
    assert stages_run(capsys) == ["export", "compile", "score", "report"]
    assert (report["rtl"], report["resources"], report["bitstream"]) == (None, None, None)
    assert [path.parent.name for path in rebuild.out.rglob("sonoflow.bit") if path.parent.name != "work"] == [
        "1-results"
    ]


def test_a_bitstream_of_another_clock_is_named_and_kept(rebuild, capsys, tmp_path, monkeypatch):
    put_fake_vivado_on_path(tmp_path / "bin", monkeypatch)
    rebuild()
    results = shutil.copytree(rebuild.out / "vivado/results", tmp_path / "results")
    rebuild(clock_mhz=90)
    shutil.copytree(results, rebuild.out / "vivado/results", dirs_exist_ok=True)
    rebuild(clock_mhz=90)
    assert "is of another design or clock" in capsys.readouterr().err
    assert (rebuild.out / "outdated/2-results/sonoflow.bit").exists()


def test_a_timing_failure_spares_builds_that_stop_earlier(rebuild, tmp_path, monkeypatch):
    put_fake_vivado_on_path(tmp_path / "bin", monkeypatch)
    monkeypatch.setenv("FAKE_VIVADO_PATH_NS", "12")
    with pytest.raises(SonoflowError, match="--clock"):
        rebuild()
    report = rebuild(until="synth")
    assert report["bitstream"] is None
    assert [check["name"] for check in report["checks"] if check["status"] == "failed"] == ["vivado"]


def test_a_waveform_is_written_or_refused(rebuild, tmp_path):
    path = tmp_path / "run.vcd"
    for _ in range(2):
        rebuild(until="simulate", waveform=Waveform(path, 100))
        assert "\n#1000\n" in path.read_text()
        path.unlink()
    with pytest.raises(UsageError, match="where the simulation ends"):
        rebuild(until="simulate", waveform=Waveform(path, 10**9))


def test_a_stray_checkpoint_is_not_taken_for_the_float_model(rebuild):
    (rebuild.out / "model.safetensors").write_text("mine")
    with pytest.raises(SonoflowError, match=r"model\.safetensors is in the way"):
        rebuild()


@pytest.mark.parametrize("name", [".sonoflow/compile.json", "rtl/core.json", "dataflow.onnx"])
def test_a_damaged_build_file_is_named(rebuild, name):
    path = rebuild.out / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SonoflowError, match=f"{name} is damaged"), open_enhancer(build=rebuild.out):
        rebuild()


def test_a_build_follows_its_own_folding_even_when_that_is_edited_in_place(rebuild):
    folding, hashes = rebuild.out / "folding.json", (rebuild.out / "rtl.sha256").read_text()
    solved = rebuild(folding=folding, fps=None, until="compile")
    assert (rebuild.out / "rtl.sha256").read_text() == hashes

    config = json.loads(folding.read_text())
    config[next(name for name in config if name.endswith("matrix"))] = {"implementation": "systolic"}
    folding.write_text(json.dumps(config))
    edited = rebuild(folding=folding, fps=None, reserve="dsp=220", until="compile")
    assert (solved["predicted"]["resources"]["dsp"], edited["predicted"]["resources"]["dsp"]) == (1, 0)
    assert "systolic" in folding.read_text()


def test_a_frame_lower_than_ssims_window_is_scored(tmp_path):
    g = Graph(2, 8)
    g.model(g.conv(g.pixels, 1)).save(str(tmp_path / "strip.onnx"))
    report = build_accelerator("pynq-z2", model=tmp_path / "strip.onnx", out=tmp_path, until="compile")
    assert report["quality"]["int_vs_brevitas_db"] >= 50


def test_a_design_that_yosys_finds_too_large_fails(rebuild, monkeypatch):
    netlist = gzip.decompress((rebuild.out / "synth/netlist.json.gz").read_bytes()).decode()
    too_large = replace(Synthesis.of_netlist(netlist, "zynq7"), resources={"shell": Resources(lut=48_001)})
    monkeypatch.setattr("sonoflow.flow.stages.synth.synthesise", lambda *_: too_large)
    (rebuild.out / "synth/results.json").unlink()
    with pytest.raises(
        SonoflowError, match="does not fit pynq-z2: Yosys counts 48,001 LUTs where the budget is 42,560"
    ):
        rebuild()
    assert not (rebuild.out / "report.html").exists() and not (rebuild.out / "deploy").exists()


def test_a_wrong_pixel_withdraws_what_an_earlier_build_delivered(rebuild, monkeypatch):
    def disprove(*_, **__):
        raise SonoflowError("1 pixel differs.")

    monkeypatch.setattr("sonoflow.flow.stages.simulate.prove", disprove)
    (rebuild.out / "sim/results.json").write_text("{}")
    with pytest.raises(SonoflowError, match="1 pixel differs"):
        rebuild()
    assert not (rebuild.out / "report.html").exists() and not (rebuild.out / "deploy").exists()


def test_a_refused_rate_costs_nothing(rebuild, capsys):
    with pytest.raises(SonoflowError, match="out of reach"):
        rebuild(fps=1e6)
    capsys.readouterr()
    rebuild()
    assert stages_run(capsys) == []


def test_bitstream_without_vivado_fails_before_any_stage(tmp_path):
    with pytest.raises(SonoflowError, match="needs `vivado` on the PATH"):
        build_accelerator("pynq-z2", out=tmp_path / "out", bitstream=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frame": (100, 75)}, "The nearest are 96x72 and 104x80"),
        ({"frame": (1, 1)}, "16x16"),
        ({"frame": (162, 121), "model": "rdc-gan"}, "The nearest are 160x121 and 168x121"),
        ({"frame": (80000, 80)}, "at most 4,096"),
        ({"until": "synthesis"}, "The stages are train, quantize"),
        ({"fps": float("nan")}, "positive number"),
        ({"clock_mhz": 0}, "1 to 250 MHz"),
        ({"model": "u-net"}, "neither a file nor a shipped model"),
        ({"data": "no such folder"}, "--data must be a folder"),
        ({"waveform": Waveform(Path("w.vcd")), "until": "compile"}, "stops before the simulation"),
        ({"waveform": Waveform(Path("nowhere/w.vcd"))}, "no folder nowhere"),
        ({"pixels_per_beat": 2}, "is for --interface video"),
        ({"interface": "video", "pixels_per_beat": 4, "frame": (502, 375)}, "not whole beats of 4"),
        ({"interface": "video", "frame": (0, 375)}, "has no pixels"),
        ({"reserve": "lut=100%"}, "leaves none for the core"),
        ({"folding": "nowhere.json"}, "Cannot read the folding"),
        ({"show_scans": True}, "need --data"),
        ({"classes": True}, "--classes is for float ONNX files"),
        ({"pixel_range": (-1, 1)}, "--range is for ONNX files"),
    ],
)
def test_wrong_usage(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        build_accelerator("pynq-z2", out=tmp_path, **options)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--board", "pynq-z3"], 2),
        (["--board", "pynq-z2", "--frame", "big"], 2),
        (["--board", "kv260", "--bitstream"], 1),
    ],
)
def test_a_mistake_gets_one_line_and_its_exit_status(tmp_path, arguments, status):
    command = [sys.executable, "-m", "sonoflow.cli.main", "build", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, 1)


def test_a_second_folder_of_data_is_not_dropped(tmp_path):
    with pytest.raises(UsageError, match="takes one --data"):
        CliRunner().invoke(
            app, ["build", "--board", "pynq-z2", *["--data", tmp_path] * 2], catch_exceptions=False
        )


def test_a_model_runs_on_rtl_without_a_build(tmp_path):
    model, image, outputs = tiny_network(tmp_path / "tiny.onnx"), noise(24, 32), []
    for on in ("int", "rtl"):
        with open_enhancer(model=model, on=on, pixel_range=(-1, 1)) as enhance:
            outputs.append(enhance(image))
    assert outputs[0].std() > 10
    np.testing.assert_array_equal(*outputs)
