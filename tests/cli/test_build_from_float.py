"""Builds that start from a plain float ONNX file, as far as the compiled design."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from sonoflow.board.display import CLASS_COLOURS
from sonoflow.board.metrics import agreement, psnr
from sonoflow.cli.api import UsageError, build_accelerator, open_enhancer
from sonoflow.model.data.demo import demo_frames

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of torch's quicker exporter

SMALL = {"frame": (48, 32), "fps": 1000, "steps": 2, "until": "compile"}


def exported(path, channels_in, channels_out):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(channels_in, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, channels_out, 1))
    for layer in network[::2]:  # blurs, which keep an image between black and white
        layer.weight.data = layer.weight.abs() / layer.weight.abs().sum((1, 2, 3), keepdim=True)
        layer.bias.data.zero_()
    torch.onnx.export(network, (torch.zeros(1, channels_in, 16, 16),), path, dynamo=False)
    return lambda image: network(torch.tensor(np.atleast_3d(image)).permute(2, 0, 1) / 255).detach().numpy()


@pytest.fixture
def images(tmp_path):
    (tmp_path / "images").mkdir()
    planes = demo_frames(64, 64, 12)
    for number in range(4):
        Image.fromarray(np.dstack(planes[number::4])).save(tmp_path / "images" / f"{number}.png")
    return tmp_path / "images"


def test_the_build_quantizes_it_and_compares_with_it(images, tmp_path):
    model, out, image = tmp_path / "float.onnx", tmp_path / "out", demo_frames(70, 45, 1)[0]
    expected = (255 * exported(model, 1, 1)(image)[0]).round().astype(np.uint8)
    with pytest.raises(UsageError, match="needs --data"):
        build_accelerator("pynq-z2", model=model, out=out)
    with open_enhancer(model=model) as unbuilt:
        assert psnr(unbuilt(image), expected) > 60

    report = build_accelerator("pynq-z2", model=model, data=images, out=out, **SMALL)
    quality, checks = report["quality"], {check["name"]: check["status"] for check in report["checks"]}
    assert checks["float_import"] == "passed"
    assert quality["frames"] == 1 and "left out of the fine-tuning" in quality["reference"]
    assert 40 < quality["int_vs_float_db"] < 100 and quality["int"] is None
    model.unlink()
    with open_enhancer(build=out, on="float") as floating, open_enhancer(build=out, on="int") as exact:
        assert psnr(floating(image), expected) > 60 > psnr(exact(image), expected) > 40


def test_a_colour_image_becomes_a_class_map_that_the_report_shows_in_colours(images, tmp_path):
    model, out, image = tmp_path / "float.onnx", tmp_path / "out", np.dstack(demo_frames(70, 45, 3))
    expected = exported(model, 3, 3)(image).argmax(axis=0).astype(np.uint8)
    assert len(np.unique(expected)) == 3
    report = build_accelerator(
        "pynq-z2", model=model, data=images, classes=True, pixel_range=(0, 1), out=out, **SMALL
    )
    assert (report["channels"], report["classes"]) == ([3, 1], 3)
    assert 0.5 < report["quality"]["class_agreement"] < 1 and report["quality"]["harm"] is None
    shown = np.asarray(Image.open(out / "score/1-3.png"))
    assert {*map(tuple, shown.reshape(-1, 3))} <= {*map(tuple, CLASS_COLOURS[:3])}
    with open_enhancer(build=out, on="float") as floating, open_enhancer(build=out) as exact:
        assert agreement(floating(image), expected) > 0.999 and agreement(exact(image), expected) > 0.5
    with pytest.raises(UsageError, match="other channels"), open_enhancer(build=out, strength=0.5):
        pass
