"""A range is taken from the file or shown by the images, and otherwise asked for."""

import onnx
import pytest
import torch
from support import float_networks as zoo
from torch import nn
from torch.nn import functional as F

from sonoflow.board.errors import UsageError
from sonoflow.quantize.float_import.network import FloatNetwork
from sonoflow.quantize.float_import.pixel_range import with_range


def denoiser(black, white, ending):
    """It learns on pixels from `black` to `white`."""
    torch.manual_seed(0)
    body = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 1, 3, padding=1))
    network = zoo.Wired(lambda x, body: ending(x, body(x)), body)
    optimizer = torch.optim.Adam(network.parameters(), 0.02, foreach=True)
    clean = zoo.to_batch(zoo.tissue()[::3])[..., :16, :16]
    for _ in range(120):
        given = black + (white - black) * (clean + 0.05 * torch.randn_like(clean))
        optimizer.zero_grad()
        F.mse_loss(network(given), black + (white - black) * clean).backward()
        optimizer.step()
    return network


def settled(module, folder, **options):
    return with_range(FloatNetwork.load(zoo.export(module, folder / "f.onnx"), **options), zoo.tissue())


@pytest.mark.parametrize(
    ("black", "white", "ending"), [(-1, 1, lambda x, y: y.tanh()), (0, 255, lambda x, y: x - y)]
)
def test_a_network_for_another_range_asks_and_names_the_candidates(black, white, ending, tmp_path):
    with pytest.raises(UsageError, match=r"(?s)--range 0 1 .*--range -1 1 .*--range 0 255 .*grey levels"):
        settled(denoiser(black, white, ending), tmp_path)


def test_images_can_show_that_the_range_is_0_to_1_and_the_user_is_told(tmp_path, capsys):
    assert settled(denoiser(0, 1, lambda x, y: y.sigmoid()), tmp_path).pixel_range == (0, 1)
    assert "from 0 to 1" in capsys.readouterr().err


def test_a_network_that_gives_the_same_in_every_range_needs_none(tmp_path):
    assert settled(nn.Upsample(scale_factor=2), tmp_path).pixel_range == (0, 1)


def test_a_segmenter_has_no_brightness_to_keep_and_so_asks(tmp_path):
    with pytest.raises(UsageError, match="commonest class"):
        settled(zoo.Wired(lambda x: x - 0.2), tmp_path, classes=True)


def test_the_file_may_say_it(tmp_path):
    model = onnx.load(path := zoo.export(nn.Tanh(), tmp_path / "f.onnx"))
    onnx.helper.set_model_props(model, {"Image.NominalPixelRange": "Normalized_1_1"})
    onnx.save(model, path)
    assert FloatNetwork.load(path).pixel_range == (-1, 1)
    assert FloatNetwork.load(path, (0, 2)).pixel_range == (0, 2)
