"""One whole build of a tiny loadable core with video ports, in a share of the chip."""

import json
import subprocess
import sys
import zlib

import numpy as np
import onnx
import pytest
from PIL import Image
from support.graphs import Graph, noise
from support.video import drain
from typer.testing import CliRunner

from sonoflow.board.deployment import Deployment
from sonoflow.board.preset import Preset
from sonoflow.board.registers import Register, size_word
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.cli.api import SonoflowError, UsageError, build_accelerator, open_enhancer
from sonoflow.cli.main import app
from sonoflow.flow.engines.models import ModelFile
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.hw.sim.integer import IntegerModel

FPS = 5000
WIDTH, HEIGHT = 30, 21  # which the network, at 32×24 and with a stride of 2, does not divide
OPTIONS = f"--board pynq-z2 --fps {FPS} --frame {WIDTH}x{HEIGHT} --interface video --pixels-per-beat 2"


def network(path, seed, channels=2):
    g = Graph(24, 32, seed)
    g.model(g.conv_transpose(g.activation(g.conv(g.pixels, channels, 2, 2)), 1, 2)).save(str(path))
    return path


def pack(build, model, out):
    return CliRunner().invoke(app, ["pack", "--build", str(build), "--model", str(model), "--out", str(out)])


def enhanced(image, **options):
    with open_enhancer(**options) as enhance:
        return enhance(image)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scanner")
    network(folder / "first.onnx", seed=0)
    command = f"build {OPTIONS} --name left --loadable --reserve lut=40%,dsp=217 --model first.onnx --out out"
    done = subprocess.run(
        [sys.executable, "-m", "sonoflow.cli.main", *command.split()],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return folder / "out"


def test_the_report_speaks_of_lines_presets_and_what_is_left(build):
    report = json.loads((build / "report.json").read_text())
    assert (report["frame"], report["network_frame"]) == ([WIDTH, HEIGHT], [32, 24])
    assert report["reserve"]["lut"] == 21_280 and report["resources"]["dsp"] <= report["budget"]["dsp"] == 3
    video = report["rtl"]["video"]
    assert video["line_period_us"] == pytest.approx(1e6 / FPS / 24, rel=0.01)
    assert video["total_lines"] == 24 and video["shortest_line_us"] <= video["line_period_us"]
    assert video["stalled_cycles"] == 0 and 1 < video["latency_lines"] < HEIGHT
    assert report["rtl"]["load_cycles"] >= report["preset_words"] > 0
    assert all(figure in (build / "report.html").read_text() for figure in ("Line period", "21,280"))


def test_an_ip_says_whose_weights_it_has_and_whether_it_was_simulated(build, tmp_path):
    model = build.parent / "first.onnx"
    report = build_accelerator(
        "pynq-z2", model=model, fps=FPS, interface="video", out=tmp_path, until="compile"
    )
    unproved, proved = ((folder / "ip/README.txt").read_text() for folder in (tmp_path, build))
    assert "NEVER SIMULATED" in unproved and "NEVER SIMULATED" not in proved
    assert "weights of first" in unproved and report["provenance"]["weights_sha256"] in unproved


def test_it_gets_an_ip_and_test_vectors_but_no_overlay(build):
    assert "<spirit:name>sonoflow_left_accel<" in (build / "ip/component.xml").read_text()
    assert not list(build.glob("deploy/*.whl"))
    for folder in ("rtl", "ip", "deploy"):
        notices = "".join(path.read_text() for path in (build / folder).rglob("LICENSE*"))
        assert "Redistributions in binary form" in notices and "Permission is hereby granted" in notices
    vector, crcs = (
        Deployment(build / "deploy").test_frames()[0],
        Deployment(build / "deploy").manifest.frame_crcs,
    )
    assert crcs[0] == zlib.crc32(vector.exact.tobytes())
    test_frame = np.fromfile(build / "ip/drivers/test_frame.bin", np.uint8).reshape(HEIGHT, WIDTH)
    crc = zlib.crc32(enhanced(test_frame, build=build, on="rtl").tobytes())
    assert f"TEST_FRAME_CRC 0x{crc:08X}" in (build / "ip/drivers/sonoflow_registers.h").read_text()
    assert vector.input.shape == (HEIGHT, WIDTH)
    np.testing.assert_array_equal(enhanced(vector.input, build=build, on="rtl"), vector.exact)
    with pytest.raises(SonoflowError, match="has video ports"):
        enhanced(vector.input, build=build, on="board", virtual=True)


@pytest.mark.parametrize("shape", [(HEIGHT, WIDTH), (9, 11), (50, 67)])
def test_the_engines_agree_at_any_size_and_strength(build, shape):
    image = noise(*shape)
    full = enhanced(image, build=build).astype(int)
    assert np.abs(full - image).mean() > 10
    for on in ("int", "rtl"):
        expected = (image.astype(int) * 192 + full * 64 + 128) >> 8
        np.testing.assert_array_equal(enhanced(image, build=build, on=on, strength=0.25), expected)
    np.testing.assert_array_equal(enhanced(image, build=build, on="float", strength=0), image)


def test_a_small_image_gets_the_bytes_that_the_core_gives_at_that_size(build):
    image = noise(9, 6)
    with SimulatedCore(build / "sim/core", build / "rtl") as core:
        core.write(Register.ACTIVE_SIZE, size_word(6, 9))
        for row, line in enumerate(image):
            core.send(line.tobytes(), starts_frame=row == 0)
        assert drain(core, 40_000) == [enhanced(image, build=build).tobytes()]


def test_a_part_with_no_processor_takes_only_video(tmp_path):
    with pytest.raises(UsageError, match=r"no processor.*--interface video"):
        build_accelerator("xc7a35t", out=tmp_path)


def test_tiles_of_an_odd_frame_meet_without_a_seam(build):
    image = noise(50, 66)
    np.testing.assert_array_equal(
        enhanced(image, build=build), enhanced(image, model=build.parent / "first.onnx")
    )


def test_a_preset_gives_the_pixels_and_the_verilog_of_its_own_build(build, tmp_path):
    second, preset, image = (
        network(tmp_path / "second.onnx", seed=1),
        tmp_path / "liver.preset",
        noise(HEIGHT, WIDTH),
    )
    assert pack(build, second, preset).exit_code == 0
    own = tmp_path / "own"
    options = {"interface": "video", "pixels_per_beat": 2, "reserve": {"lut": 21_280, "dsp": 217}, "fps": FPS}
    report = build_accelerator(
        "pynq-z2", model=second, frame=(WIDTH, HEIGHT), loadable=True, out=own, until="compile", **options
    )
    assert int(report["build_id"], 16) == Preset.load(preset).hardware_id
    expected = enhanced(image, build=own)
    assert (expected != enhanced(image, build=build)).mean() > 0.5
    for on in ("int", "rtl"):
        np.testing.assert_array_equal(enhanced(image, build=build, on=on, preset=preset), expected)


def test_what_does_not_fit_is_refused_and_no_file_is_lost(build, tmp_path):
    wider, preset = network(tmp_path / "wider.onnx", seed=0, channels=3), tmp_path / "wider.preset"
    assert "needs other hardware" in str(pack(build, wider, preset).exception) and not preset.exists()
    before = wider.read_bytes()
    assert "so it stays" in str(pack(build, build.parent / "first.onnx", wider).exception)
    assert wider.read_bytes() == before

    own = Deployment(build / "deploy").built_preset()
    Preset("foreign", own.hardware_id ^ 1, own.words).save(preset)
    with pytest.raises(SonoflowError, match="fits hardware"):
        enhanced(noise(8, 8), build=build, preset=preset)
    with pytest.raises(UsageError, match="no float weights"):
        enhanced(noise(8, 8), build=build, preset=preset, on="float")


@pytest.mark.parametrize(
    ("model", "frame", "pixels_per_beat", "padded"),
    [
        ("ssc-unet", (500, 375), 4, (504, 376)),
        ("ssc-unet", (2, 1), 2, (16, 16)),
        ("rdc-gan", (125, 93), 1, (125, 93)),
    ],
)
def test_a_checkpoint_takes_any_video_frame(model, frame, pixels_per_beat, padded):
    assert ModelFile.find(model).video_frames(frame, pixels_per_beat) == (frame, padded)


@pytest.fixture(scope="module")
def deep_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    options = {"interface": "video", "pixels_per_beat": 2, "pixel_bits": 12, "mask": True, "fps": FPS}
    model, out = network(folder / "deep.onnx", seed=0), folder / "out"
    build_accelerator("xc7a35t", model=model, frame=(WIDTH, HEIGHT), out=out, until="simulate", **options)
    return out


@pytest.mark.parametrize("on", ["int", "rtl"])
@pytest.mark.parametrize("shape", [(HEIGHT, WIDTH), (10, 12), (50, 66)])
def test_a_deep_core_enhances_a_deep_file_and_keeps_its_low_bits(deep_build, tmp_path, on, shape):
    top, low = noise(*shape), np.random.default_rng(0).integers(16, size=shape)
    Image.fromarray((16 * top.astype(int) + low).astype(np.uint16)).save(source := tmp_path / "in.png")
    whole = np.pad(top, [(0, side % 2) for side in shape])
    result = IntegerModel(lower_file(deep_build.parent / "deep.onnx", (0, 1)))(whole)[: shape[0], : shape[1]]
    assert (result != top).mean() > 0.5
    for strength, expected in [(1, result), (0, top)]:
        out = tmp_path / f"{strength}.png"
        command = f"enhance {source} {out} --build {deep_build} --on {on} --strength {strength}"
        done = CliRunner().invoke(app, command.split())
        assert done.exit_code == 0, done.exception
        np.testing.assert_array_equal(Image.open(out), 16 * expected.astype(int) + low)


def resizing_qonnx(path):
    g = Graph(24, 32)
    g.model(g.conv(g.resize(g.activation(g.conv(g.pixels, 2, 2, 2))), 1, 3)).save(str(path))


def qdq_that_names_its_size(path):
    text = """
        <ir_version: 9, opset_import: ["": 19]>
        blur (float[1, 1, 24, 32] image) => (float[1, 1, 24, 32] result)
        <float grey = {0.003921569}, uint8 black = {0}, float ninth = {0.1111111}, int8 zero = {0},
         int8[1, 1, 3, 3] ones = {1, 1, 1, 1, 1, 1, 1, 1, 1}, int64[4] size = {1, 1, 24, 32}>
        {
            bytes = QuantizeLinear(image, grey, black)
            pixels = DequantizeLinear(bytes, grey, black)
            weights = DequantizeLinear(ones, ninth, zero)
            halved = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(pixels, weights)
            small_bytes = QuantizeLinear(halved, grey, black)
            small = DequantizeLinear(small_bytes, grey, black)
            large = Resize(small, , , size)
            result = Conv<pads = [1, 1, 1, 1]>(large, weights)
        }
    """
    onnx.save(onnx.parser.parse_model(text), path)


@pytest.mark.parametrize("write", [resizing_qonnx, qdq_that_names_its_size])
def test_a_file_that_resizes_is_scored_at_the_size_that_the_core_works_on(write, tmp_path):
    write(model := tmp_path / "model.onnx")
    build_accelerator(
        "xc7a35t", model=model, fps=FPS, interface="video", out=tmp_path / "out", until="compile"
    )
    for image in (noise(24, 32), noise(10, 12)):
        exact, scored = (enhanced(image, build=tmp_path / "out", on=on) for on in ("int", "float"))
        assert np.abs(exact.astype(int) - scored).max() <= 1
