"""Networks in plain PyTorch reach the accelerator's arithmetic, and agree there with their float selves."""

import numpy as np
import pytest
import torch
from support import float_networks as zoo

from sonoflow.board.metrics import psnr
from sonoflow.cli.api import build_accelerator, open_enhancer
from sonoflow.quantize.float_import.conversion import quantize_float
from sonoflow.quantize.float_import.images import read_images
from sonoflow.quantize.float_import.network import FloatNetwork

FRAME = (64, 48)


def through_rtl(model, data, folder):
    build_accelerator(
        "pynq-z2",
        model=model,
        data=data,
        pixel_range=(0, 1),
        frame=FRAME,
        fps=1000,
        out=folder,
        until="simulate",
    )
    return open_enhancer(build=folder, on="rtl")


def through_integers(model, data, folder):
    network = FloatNetwork.load(model, (0, 1))
    quantize_float(
        network, read_images([data], network.channels_in), folder / "q.onnx", frame=FRAME, steps=20
    )
    return open_enhancer(model=folder / "q.onnx", on="int")


@pytest.mark.parametrize(
    ("kind", "channels", "options"),
    [
        (zoo.DnCNN, 1, {"opset_version": 11, "do_constant_folding": False}),
        (zoo.FSRCNN, 1, {"any_size": True}),
        (zoo.AttentionUNet, 1, {"any_size": True, "dynamo": True}),
        (zoo.Separable, 3, {"dynamo": True}),
        (zoo.Segmenter, 1, {"size": (32, 32)}),
    ],
)
def test_a_float_network_agrees_with_its_accelerator(kind, channels, options, tmp_path, request):
    network = zoo.trained(kind, channels)
    model = zoo.export(network, tmp_path / "float.onnx", channels=channels, **options)
    data, unseen = zoo.save_tissue(tmp_path / "images", channels), zoo.tissue(channels)[zoo.UNSEEN]
    with torch.no_grad():
        expected = network(zoo.to_batch(unseen)).permute(0, 2, 3, 1).numpy()

    compiled = through_rtl if request.config.getoption("--float-rtl", False) else through_integers
    with compiled(model, data, tmp_path / "build") as enhance:
        outputs = np.stack([enhance(image) for image in unseen]).ravel()

    if kind is zoo.Segmenter:
        classes = expected.argmax(axis=-1).ravel()
        print(f"{kind.__name__}: {(outputs == classes).mean():.2%}")
        assert np.bincount(classes).min() > 0.05 * classes.size and (outputs == classes).mean() >= 0.99
    else:
        pixels = np.round(255 * expected).clip(0, 255).ravel()
        print(f"{kind.__name__}: {psnr(outputs, pixels):.1f} dB")
        assert pixels.std() > 15 and psnr(outputs, pixels) >= 40
