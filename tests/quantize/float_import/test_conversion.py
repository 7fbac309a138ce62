import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from support import float_networks as zoo
from support.graphs import noise
from typer.testing import CliRunner

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.metrics import psnr
from sonoflow.cli.api import open_enhancer
from sonoflow.cli.main import app
from sonoflow.quantize.float_import import conversion
from sonoflow.quantize.float_import.conversion import quantize_float
from sonoflow.quantize.float_import.distillation import fine_tune
from sonoflow.quantize.float_import.images import Images, read_images
from sonoflow.quantize.float_import.network import FloatNetwork, is_float
from sonoflow.quantize.precision import Precision

IMAGES = Images(zoo.tissue()[:16], zoo.tissue()[16:])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return zoo.export(zoo.trained(zoo.DnCNN), tmp_path_factory.mktemp("float") / "float.onnx")


def gain_by_fine_tuning(model, out):
    """In dB, at W3A4. The written file must be the one whose agreement is reported."""
    network, precision = FloatNetwork.load(model, (0, 1)), Precision(3, 4)
    before, after = (
        quantize_float(network, IMAGES, out, precision=precision, steps=n).agreement for n in (0, 60)
    )
    with open_enhancer(model=out, on="int") as enhance:
        outputs, targets = (np.vstack([*map(f, IMAGES.held_out)]) for f in (enhance, network.enhancer()))
    assert psnr(outputs, targets) == pytest.approx(after.value, abs=0.1)
    return after.value - before.value


def test_fine_tuning_wins_back_what_few_bits_lose(tmp_path):
    """Least squares leaves out this network's last layer, a transposed convolution."""
    model = zoo.export(zoo.trained(zoo.FSRCNN), tmp_path / "float.onnx")
    assert gain_by_fine_tuning(model, tmp_path / "q.onnx") > 1


def test_fine_tuning_that_suits_only_its_own_images_is_discarded(model, tmp_path, monkeypatch, capsys):
    def on_negatives(graph, teacher, draw, review, *, steps):
        fine_tune(graph, teacher, lambda: 1 - draw(), [1 - batch for batch in review], steps=steps)

    monkeypatch.setattr(conversion, "fine_tune", on_negatives)
    assert gain_by_fine_tuning(model, tmp_path / "q.onnx") == 0
    assert "discarded" in capsys.readouterr().err


def test_bits_are_eight_unless_they_are_given(model, tmp_path):
    def bits(precision):
        quantize_float(
            FloatNetwork.load(model, (0, 1)), IMAGES, tmp_path / "q.onnx", precision=precision, steps=0
        )
        graph = onnx.load(tmp_path / "q.onnx").graph
        constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        return [constants[node.input[3]] for node in graph.node if node.op_type == "Quant"]

    assert bits(None) == [8] * 8
    named = ["/noise/noise.2/noise.2.0/Conv=3", "/noise/noise.1/Relu=7"]
    assert bits(Precision.parse("W4A5", named)) == [8, 8, 7, 3, 5, 4, 5, 8]
    with pytest.raises(UsageError, match=r"no conv9\. It has /noise/noise.0/Conv"):
        bits(Precision.parse("W4A5", ["conv9=4"]))


def test_no_file_but_its_own_is_replaced(model, tmp_path):
    network = FloatNetwork.load(model, (0, 1))
    network.save(tmp_path / "kept.onnx")
    (tmp_path / "notes.onnx").write_text("notes")
    for out in (model, tmp_path / "kept.onnx", tmp_path / "notes.onnx"):
        before = out.read_bytes()
        with pytest.raises(UsageError, match="so it stays"):
            quantize_float(network, IMAGES, out)
        assert out.read_bytes() == before


def test_a_refused_draft_ends_the_work(model, tmp_path):
    def refuse(draft):
        assert not is_float(draft)
        raise SonoflowError("too large")

    with pytest.raises(SonoflowError, match="too large"):
        quantize_float(
            FloatNetwork.load(model, (0, 1)), IMAGES, tmp_path / "q.onnx", steps=10**9, check=refuse
        )
    assert not (tmp_path / "q.onnx").exists()


@pytest.mark.parametrize("pixel_range", [None, (0, 1)])
def test_scores_are_not_taken_for_colours(pixel_range, tmp_path):
    scorer = torch.nn.Conv2d(1, 3, 1)
    scorer.bias.data = torch.tensor([-4.0, 0, 4])
    network = FloatNetwork.load(zoo.export(scorer, tmp_path / "float.onnx"), pixel_range)
    with pytest.raises(SonoflowError, match=r"(?s)--range.*--classes"):
        quantize_float(network, IMAGES, tmp_path / "q.onnx")


def test_aligned_corners_are_dropped_only_where_that_hardly_matters(tmp_path, capsys):
    network = FloatNetwork.load(
        zoo.export(torch.nn.UpsamplingBilinear2d(scale_factor=2), tmp_path / "f.onnx"), (0, 1)
    )
    smooth = [gaussian_filter(image, 2) for image in zoo.tissue()[:2]]
    assert quantize_float(network, Images(smooth, smooth), tmp_path / "q.onnx", steps=0).agreement.good
    assert "imported that way" in capsys.readouterr().err
    with open_enhancer(model=tmp_path / "q.onnx", on="int") as enhance:
        assert psnr(enhance(smooth[0]), network.enhancer()(smooth[0])) >= 40
    with pytest.raises(SonoflowError, match="Train it again with align_corners=False"):
        quantize_float(network, Images([noise(48, 64)], []), tmp_path / "q.onnx", steps=0)


def test_no_image_is_on_both_sides(tmp_path):
    folder = zoo.save_tissue(tmp_path / "images")
    for path in list(folder.iterdir()):
        Image.open(path).save(path.with_suffix(".bmp"))
    images = read_images([folder], 1)
    training, held_out = ({image.tobytes() for image in side} for side in (images.training, images.held_out))
    assert training and held_out and not training & held_out


def test_of_pairs_only_the_inputs_are_read(tmp_path):
    for side, level in (("Low-Quality", 10), ("high_quality", 200)):
        (tmp_path / side).mkdir()
        Image.new("L", (8, 6), level).save(tmp_path / side / "a.png")
    images = read_images([tmp_path], 3)
    np.testing.assert_array_equal(images.training + images.held_out, np.full((1, 6, 8, 3), 10))


def test_the_manuals_example(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/float-import.md").read_text()
    program, commands = (re.search(rf"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "sh"))
    monkeypatch.chdir(tmp_path)
    zoo.save_tissue(tmp_path / "images")
    exec(program, names := {"__name__": "example"})
    for command in commands.splitlines():
        result = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.output

    image = zoo.tissue()[-1]
    expected = (255 * names["network"](zoo.to_batch([image]))).round().clamp(0, 255)[0, 0].detach().numpy()
    with open_enhancer(build="build/pynq-z2") as enhance:
        assert psnr(image, expected) < 35 and psnr(enhance(image), expected) >= 40
