"""Networks that plain rounding ruins. Each is kept, as the accelerator's arithmetic shows, or is stopped."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import dice
from skimage.metrics import peak_signal_noise_ratio
from support import float_networks as zoo
from torch import nn
from torch.nn import functional as F
from typer.testing import CliRunner

from sonoflow.board.errors import SonoflowError
from sonoflow.cli.api import build_accelerator, open_enhancer
from sonoflow.cli.main import app
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.quantize.float_import.conversion import quantize_float
from sonoflow.quantize.float_import.execution import constants_of, run
from sonoflow.quantize.float_import.images import Images
from sonoflow.quantize.float_import.network import FloatNetwork
from sonoflow.quantize.float_import.splitting import with_split_channels
from sonoflow.quantize.precision import Precision

IMAGES = Images(zoo.tissue()[:16], zoo.tissue()[16:])
BRIGHT = float(torch.quantile(F.avg_pool2d(zoo.to_batch(zoo.tissue()), 3, 1, 1), 0.98))


def mixing(rows, bias=0.0, kernel=1):
    """Each output is a weighted sum of the inputs' local means."""
    rows = torch.tensor(rows, dtype=torch.float32)
    layer = nn.Conv2d(rows.shape[1], len(rows), kernel, padding=kernel // 2)
    layer.weight.data = rows[..., None, None].repeat(1, 1, kernel, kernel) / kernel**2
    layer.bias.data = torch.zeros(len(rows)) + torch.tensor(bias)
    return layer


def finder(kernel):
    """Class 1 is the brightest tissue, and its evidence is a small change in a large value."""
    head = mixing([[0, 1], [1, 0]], [BRIGHT, 0], kernel)
    return nn.Sequential(mixing([[1], [0]], 500.0, 3), nn.ReLU(), head)


def export(network, folder, side=(64, 48)):
    torch.onnx.export(network, (torch.zeros(1, 1, *side[::-1]),), folder / "float.onnx", dynamo=False)
    return folder / "float.onnx"


def imported(network, folder, images=IMAGES, classes=False, **options):
    loaded = FloatNetwork.load(export(network, folder), (0, 1), classes)
    return quantize_float(loaded, images, folder / "q.onnx", steps=0, **options)


def both_results(network, folder):
    """The accelerator's and PyTorch's."""
    with open_enhancer(model=folder / "q.onnx", on="int") as enhance, torch.no_grad():
        return np.stack(list(map(enhance, IMAGES.held_out))), network(zoo.to_batch(IMAGES.held_out)).numpy()


def skip_of_another_size():
    """As in a U-Net whose decoder alone has batch norms."""
    return zoo.Wired(
        lambda x, skip, deep, head: head(torch.cat([skip(x).relu(), deep(x).relu()], 1)),
        *(mixing([[1e5]]), mixing([[1]], kernel=3), mixing([[0, 0], [1e-8, 1]], [BRIGHT, 0])),
    )


@pytest.mark.parametrize("network", [finder(kernel=1), skip_of_another_size()])
def test_a_rare_class_is_kept(network, tmp_path):
    result = imported(network, tmp_path, classes=True).agreement
    outputs, scores = both_results(network, tmp_path)
    ours, theirs = outputs.ravel() == 1, scores.argmax(1).ravel() == 1
    assert 0 < theirs.mean() < 0.05 and 1 - dice(ours, theirs) > 0.9 and result.classes[1].overall > 0.9


@pytest.mark.parametrize("precision", [None, Precision(4, 4)])
def test_a_lost_class_stops_the_import(precision, tmp_path):
    with pytest.raises(SonoflowError, match="Class 1 is lost"):
        imported(finder(kernel=3), tmp_path, classes=True, precision=precision)
    assert not (tmp_path / "q.onnx").exists()


def test_a_class_in_the_corner_of_one_training_image_is_calibrated_and_compared(tmp_path):
    dark = [np.random.default_rng(seed).integers(30, size=(300, 300), dtype=np.uint8) for seed in range(9)]
    dark[3][:12, :12] = 255
    network = nn.Sequential(mixing([[1]], kernel=3), nn.ReLU(), mixing([[0], [1]], [0.8, 0]))
    result = imported(network, tmp_path, Images(dark[1:], dark[:1]), classes=True)
    assert result.agreement.classes[1].overall > 0.95 and "1 more that have a rare class" in result.finding


def test_a_deep_denoiser_whose_outliers_set_its_scales(tmp_path, capsys):
    """Bright tissue drives both channels far above the picture, which is their difference."""
    network = nn.Sequential(
        *(mixing([[1], [1]], [0, -BRIGHT], 3), nn.ReLU()),
        *(mixing([[1, 150], [0, 150]]), nn.ReLU()),
        *(mixing([[1, 0], [0, 1]], kernel=3), nn.ReLU()),
        *(mixing([[1, 0.5], [0, 1.5]]), nn.ReLU()),
        mixing([[1, -1]]),
    )
    imported(network, tmp_path)
    outputs, expected = both_results(network, tmp_path)
    assert peak_signal_noise_ratio(expected[:, 0].clip(0, 1), outputs / 255, data_range=1) >= 42
    assert "split in pieces" in capsys.readouterr().err


@pytest.mark.parametrize("leak", [nn.LeakyReLU(5e-5), nn.PReLU(init=5e-5), nn.PReLU(init=-5e-5)])
def test_splitting_keeps_the_small_negative_side_of_a_channel_with_large_outliers(leak, tmp_path):
    network = nn.Sequential(mixing([[1e4]], -1e4 * BRIGHT, 3), leak, mixing([[1]], 0.5))
    whole = FloatNetwork.load(export(network, tmp_path), (0, 1)).unit_graph()
    images = zoo.to_batch(zoo.tissue())
    split = with_split_channels(whole, [images])
    assert len(split.nodes) > len(whole.nodes)
    result = run(split, constants_of(split), images)[split.output]
    torch.testing.assert_close(result.clamp(0, 1), network(images).clamp(0, 1), atol=2e-3, rtol=0)


def test_the_pieces_of_a_prelu_with_a_negative_slope_need_no_table(tmp_path, capsys):
    first = mixing([[1e4], [1]], [-1e4 * BRIGHT, 0], 3)
    network = nn.Sequential(first, nn.PReLU(2, -5e-5), mixing([[1, 0.3]]))
    imported(network, tmp_path)
    assert "split in pieces" in capsys.readouterr().err
    outputs, expected = both_results(network, tmp_path)
    assert peak_signal_noise_ratio(expected[:, 0].clip(0, 1), outputs / 255, data_range=1) >= 35
    assert "table" not in {node.op.kind for node in lower_file(tmp_path / "q.onnx").nodes}


@pytest.mark.parametrize(
    ("options", "written"),
    [([], False), (["--bits", "W8A8"], False), (["--accept-harm"], True), (["--bits", "W8A6"], True)],
)
def test_a_network_that_cannot_be_followed_is_written_only_if_that_was_chosen(options, written, tmp_path):
    # Whether a pixel is black or white depends on differences far smaller than any quantizer's step.
    grey = float(np.median(zoo.tissue())) / 255
    network = zoo.Wired(
        lambda x, smooth, steep: steep(F.max_pool2d(smooth(x).relu(), 3, 1, 1)).clamp(0, 1),
        *(mixing([[1]], kernel=5), mixing([[1e5]], -1e5 * grey, 3)),
    )
    files = ["--model", export(network, tmp_path), "--data", zoo.save_tissue(tmp_path / "images")]
    command = ["quantize", *files, "--out", tmp_path / "q.onnx", "--range", 0, 1, "--steps", 0, *options]
    result = CliRunner().invoke(app, list(map(str, command)))
    assert (result.exit_code == 0) == (tmp_path / "q.onnx").exists() == written
    assert written or "too far to pass for your network" in f"{result.output} {result.exception}"


def test_a_network_that_goes_down_to_one_pixel_is_compiled_at_its_own_size(tmp_path):
    def level(x, inner, join):
        return join(torch.cat([F.interpolate(inner(F.avg_pool2d(x, 2)), scale_factor=2), x], 1)).relu()

    network = nn.Identity()
    for _ in range(4):
        network = zoo.Wired(level, network, mixing([[0.5, 0.5]], kernel=3))
    model, data = export(network, tmp_path, (16, 16)), zoo.save_tissue(tmp_path / "images")
    options = {"pixel_range": (0, 1), "steps": 0, "fps": 100, "until": "compile"}
    build_accelerator("pynq-z2", model=model, data=data, out=tmp_path / "build", **options)
    image = IMAGES.held_out[0][:16, :16]
    with open_enhancer(build=tmp_path / "build", on="int") as enhance, torch.no_grad():
        expected = network(zoo.to_batch([image]))[0, 0].numpy()
        assert peak_signal_noise_ratio(expected, enhance(image) / 255, data_range=1) > 42
