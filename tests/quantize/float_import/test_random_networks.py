"""Random float networks, through both of PyTorch's exporters, against ONNX Runtime on the file itself.

For more than the default: pytest tests/quantize/float_import/test_random_networks.py --networks 500
"""

import random
from functools import cache

import numpy as np
import pytest
import torch
from support import float_networks as zoo
from support.graphs import noise
from support.random_networks import RandomNetwork
from torch.onnx._internal.exporter._registration import ONNXRegistry

from sonoflow.board.errors import SonoflowError
from sonoflow.board.metrics import psnr
from sonoflow.hw.lowering.nodes import set_inputs
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.hw.lowering.tidy import outputs
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.quantize.float_import import conversion, examples, scales
from sonoflow.quantize.float_import.images import Images
from sonoflow.quantize.float_import.network import FloatNetwork

HEIGHT, WIDTH = 8, 16
shared_registry = cache(ONNXRegistry.from_torchlib)  # each export would build it again


@pytest.fixture(autouse=True)
def small(monkeypatch):
    """One small batch calibrates a network on its only image."""
    monkeypatch.setattr(conversion, "CALIBRATION_BATCHES", 1)
    monkeypatch.setattr(examples, "window", lambda image, *_: image)  # with all its edges
    monkeypatch.setattr(scales, "SAMPLES", 512)
    monkeypatch.setattr(ONNXRegistry, "from_torchlib", staticmethod(shared_registry))


def compare(seed, folder, *, dynamo, opset, any_size=False):
    module = RandomNetwork(seed)
    channels, frame = module.channels_in, noise(HEIGHT, WIDTH, seed, module.channels_in)
    options = {"channels": channels, "size": (HEIGHT, WIDTH), "dynamo": dynamo, "any_size": any_size}
    path = zoo.export(module, folder / f"{opset}-{dynamo}.onnx", opset_version=opset, **options)
    expected = zoo.in_runtime(path, zoo.to_batch([frame]).numpy())

    network = FloatNetwork.load(path, (0, 1))
    read = zoo.in_runtime(network.as_read.to_onnx().SerializeToString(), zoo.to_batch([frame]).numpy())
    np.testing.assert_allclose(read, expected, atol=1e-5)

    with torch.no_grad():
        conversion.quantize_float(
            network, Images([frame], []), folder / "q.onnx", frame=(WIDTH, HEIGHT), steps=0
        )
    pixels = IntegerModel(lower_file(folder / "q.onnx"))(frame)
    assert psnr(pixels, zoo.to_pixels(expected)) >= 40


def test_the_import_computes_what_the_file_does(network_seed, tmp_path):
    rng = random.Random(network_seed)
    try:
        compare(
            network_seed, tmp_path, dynamo=False, opset=9 + network_seed % 12, any_size=rng.random() < 0.3
        )
    except torch.onnx.errors.SymbolicValueError:  # old opsets cannot chunk what has been resized by size
        compare(network_seed, tmp_path, dynamo=False, opset=17)
    compare(network_seed, tmp_path, dynamo=True, opset=rng.randint(18, 21))


def test_it_would_notice_the_wrong_part_of_a_split(tmp_path, monkeypatch):
    def last_part_for_all(graph, split):
        slices = right(graph, split)
        for part, result in zip(slices, split.outputs, strict=True):
            if result.shape == split.outputs[-1].shape:
                set_inputs(part, [part.inputs[0], *slices[-1].inputs[1:]])
        return slices

    right = outputs._slices
    monkeypatch.setattr(outputs, "_slices", last_part_for_all)
    with pytest.raises((AssertionError, SonoflowError), match=r"Not equal|differs from ONNX Runtime"):
        for seed in range(10):
            compare(seed, tmp_path, dynamo=False, opset=13)
