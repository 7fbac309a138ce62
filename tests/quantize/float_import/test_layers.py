"""Each layer survives the import: in the rewritten graph, in its torch twin, and through the compiler."""

import numpy as np
import pytest
import torch
from support import float_networks as zoo
from support.float_networks import Wired
from torch import nn
from torch.nn import functional as F

from sonoflow.board.metrics import psnr
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.source import load_qonnx
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.quantize.float_import.conversion import quantize_float
from sonoflow.quantize.float_import.execution import constants_of, run
from sonoflow.quantize.float_import.images import Images
from sonoflow.quantize.float_import.network import FloatNetwork


def conv(inputs=4, outputs=4, kernel=3, **options):
    return nn.Conv2d(inputs, outputs, kernel, **{"padding": "same"} | options)


def norm():
    layer = nn.BatchNorm2d(4)
    layer.running_mean.normal_(0, 0.1), layer.running_var.uniform_(0.5, 2), layer.weight.data.normal_()
    return layer


def padded_to_its_skip(x, layer):
    deep = F.interpolate(layer(F.max_pool2d(x, 2)).relu(), scale_factor=2)
    lacking = x.size(2) - deep.size(2)
    return torch.cat([x, F.pad(deep, [0, 0, lacking // 2, lacking - lacking // 2])], 1)[:, 2:6]


def split_and_gated(x):
    values, gates = x.chunk(2, dim=1)
    return torch.cat([values * gates[:, :1].sigmoid().expand_as(values), gates], 1)


LAYERS = {
    "activations": lambda: [
        nn.PReLU(4),
        conv(),
        nn.Tanh(),
        conv(),
        nn.LeakyReLU(0.2),
        conv(),
        nn.Hardsigmoid(),
    ],
    "smooth activations": lambda: [nn.SiLU(), conv(), nn.GELU(), conv(), nn.Hardswish(), conv(), nn.ELU()],
    "rare activations": lambda: [nn.Mish(), conv(), nn.Softplus(), Wired(lambda x: (x - 0.7).abs())],
    "norms": lambda: [norm(), nn.ReLU6(), norm(), nn.Dropout(), nn.ConvTranspose2d(4, 4, 3, 2, 1, 1), norm()],
    "kernels": lambda: [conv(kernel=(1, 5), groups=2), nn.ReLU(), conv(dilation=2), conv(kernel=2)],
    "padding": lambda: [conv(padding=1, padding_mode="reflect"), nn.ReplicationPad2d(1), conv(padding=0)],
    "shuffles": lambda: [nn.ReLU(), nn.PixelUnshuffle(2), conv(16, 16), nn.PixelShuffle(2)],
    "resizes": lambda: [conv(stride=2, padding=1), nn.AvgPool2d(2), nn.Upsample(scale_factor=4)],
    "a padded skip": lambda: [nn.ReLU(), Wired(padded_to_its_skip, conv())],
    "a split": lambda: [Wired(split_and_gated)],
    "shared weights": lambda: [Wired(lambda x, layer: x.relu() + layer(layer(x).relu()).relu(), conv())],
    "a stride of (1, 4)": lambda: [
        conv(stride=(1, 4), padding=1),
        nn.ReLU(),
        nn.ConvTranspose2d(4, 4, (3, 8), (1, 4), (1, 2)),
    ],
    "unequal resizes": lambda: [
        nn.AvgPool2d((4, 2)),
        nn.Upsample(scale_factor=(4, 1), mode="bilinear"),
        nn.Upsample(scale_factor=(1, 2)),
    ],
}


def imported(network, channels, folder, **options):
    return FloatNetwork.load(zoo.export(network, folder / "float.onnx", channels=channels, **options), (0, 1))


def compiled(network, folder):
    images = Images(zoo.tissue(network.channels_in)[:2], [])
    quantize_float(network, images, folder / "q.onnx", frame=(64, 48), steps=0)
    return IntegerModel(lower(load_qonnx(folder / "q.onnx")))


@pytest.mark.parametrize(("number", "name"), list(enumerate(LAYERS)))
@pytest.mark.filterwarnings("ignore:Using padding")
@torch.no_grad()
def test_a_layer_is_imported_as_torch_computes_it(number, name, tmp_path):
    torch.manual_seed(0)
    channels, outputs = 1 + number % 4, 1 + number % 3
    module = nn.Sequential(conv(channels), *LAYERS[name](), conv(4, outputs)).eval()
    image = zoo.tissue(channels)[0]
    batch = zoo.to_batch([image])
    gain = 0.1 / module(batch).std((0, 2, 3))  # so that the output is a picture with contrast
    module[-1].weight *= gain[:, None, None, None]
    module[-1].bias += 0.5 - module(batch).mean((0, 2, 3))
    expected = module(batch)

    network = imported(module, channels, tmp_path, any_size=bool(number % 2), size=(16, 24))

    assert (network.channels_in, network.geometry.channels_out) == (channels, outputs)
    np.testing.assert_allclose(network.run(batch[0].numpy()), expected[0], atol=1e-4)
    twin = run(network.as_read, constants_of(network.as_read), batch)[network.as_read.output]
    np.testing.assert_allclose(twin, expected, atol=1e-4)
    assert psnr(compiled(network, tmp_path)(image), zoo.to_pixels(expected.numpy())) > 35


@torch.no_grad()
def test_faint_channels_keep_their_detail_beside_strong_ones(tmp_path):
    """The image is joined to features forty times its size, and then is all that matters."""
    strong, last = conv(1, 1, 1, bias=False), conv(2, 1, 1, bias=False)
    strong.weight.fill_(-40), last.weight.copy_(torch.tensor([1.0, 0]).reshape(1, 2, 1, 1))
    module = Wired(lambda x, strong, last: last(torch.cat([x, strong(x)], 1)), strong, last)
    image = zoo.tissue()[0]
    assert psnr(compiled(imported(module, 1, tmp_path), tmp_path)(image), image) > 38  # 23 dB on one scale
