"""What a float file may look like, and what its owner is told when it cannot be used."""

import numpy as np
import onnx
import pytest
import torch
from support import float_networks as zoo
from torch import nn

from sonoflow.board.errors import SonoflowError
from sonoflow.quantize.float_import.network import FloatNetwork, is_float


class Then(nn.Module):
    def __init__(self, ending, outputs=3):
        super().__init__()
        torch.manual_seed(0)
        self.scores, self.ending = nn.Conv2d(1, outputs, 3, padding=1, bias=False), ending

    def forward(self, image):
        return self.ending(self.scores(image - 0.2))


def load(module, folder, *arguments, **options):
    return FloatNetwork.load(zoo.export(module, folder / "float.onnx", **options), *arguments)


@pytest.mark.parametrize(
    ("ending", "outputs", "asked"),
    [
        (lambda x: x, 3, True),
        (lambda x: x, 5, False),
        (lambda x: x.softmax(1), 2, False),
        (lambda x: x.permute(0, 2, 3, 1).softmax(3).argmax(3).int()[..., None], 3, False),
        (lambda x: x.argmax(1), 3, False),
        (lambda x: x.log_softmax(1).argmax(1).unsqueeze(1).to(torch.uint8), 3, False),
    ],
)
@pytest.mark.parametrize("opset", [11, 20])
def test_every_ending_of_a_segmenter_gives_a_class_map(ending, outputs, asked, opset, tmp_path):
    network, image = (
        load(Then(ending, outputs), tmp_path, (0, 1), asked, opset_version=opset),
        zoo.tissue()[0],
    )
    network.check_against_file()
    expected = Then(lambda x: x.argmax(1)[0], outputs)(zoo.to_batch([image])).numpy()
    assert (network.geometry.classes, network.geometry.channels_out) == (outputs, 1) and np.ptp(expected) > 0
    np.testing.assert_array_equal(network.enhancer()(image), expected)


@pytest.mark.parametrize(("black", "white"), [(-1, 1), (0, 255), (-0.5, 0.5)])
def test_a_saved_network_keeps_its_range(black, white, tmp_path):
    module, image = Then(torch.abs, 1), zoo.tissue()[0]
    load(module, tmp_path, (black, white)).save(tmp_path / "kept.onnx")
    result = module(black + (white - black) * zoo.to_batch([image]))[0, 0].detach().numpy()
    expected = ((result - black) / (white - black) * 255).clip(0, 255)
    assert is_float(tmp_path / "kept.onnx") and expected.std() > 2
    np.testing.assert_allclose(
        FloatNetwork.load(tmp_path / "kept.onnx").enhancer()(image), expected, atol=0.51
    )


def test_the_frame_follows_the_network(tmp_path):
    network = load(zoo.AttentionUNet(), tmp_path, size=(20, 44))
    assert (network.alignment, network.size, network.default_frame) == (4, (44, 20), (48, 20))
    with pytest.raises(SonoflowError, match="multiples of 4, not 64×50"):
        network.check_frame((64, 50))
    enlarger = load(zoo.FSRCNN(), tmp_path, any_size=True)
    assert (enlarger.scale, enlarger.size, enlarger.default_frame) == (2, None, (320, 240))


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        (nn.Conv2d(1, 1, 5), {}, "it is 60×44, not 64×48"),
        (nn.Conv2d(5, 1, 1), {"channels": 5}, "1 to 4 channels"),
        (Then(lambda x: (x, -x)), {}, "2 outputs that depend on the image"),
        (Then(nn.InstanceNorm2d(3)), {}, "InstanceNormalization .* needs the whole frame"),
        (Then(lambda x: x.sin().cos()), {}, r"Sin .* no hardware block.*\n.*Cos"),
        (Then(lambda x: x[..., 1:]), {}, "Slice .* it crops"),
        (Then(lambda x: x * torch.nan), {}, "NaN"),
        (Then(lambda x: x * x.mean((2, 3), keepdim=True)), {}, r"compiled:\n  ReduceMean .* whole frame.*$"),
        (Then(lambda x: x.argmax(1), 1), {}, "it has 1 classes"),
        (zoo.AttentionUNet(), {"size": (30, 30)}, "not whole numbers"),
    ],
)
def test_a_refusal_names_its_cause(module, options, message, tmp_path):
    with pytest.raises(SonoflowError, match=message):
        load(module, tmp_path, **options)


def enlarged_and_scaled(mode, join, ending=lambda x: x):
    def wiring(x):
        large = nn.functional.interpolate(x, scale_factor=3, mode=mode)
        return ending(join(large[:, :1], large[:, 1:2].sigmoid()))

    return Then(wiring)


def test_all_obstacles_are_listed_at_once_and_their_remedies_work(tmp_path):
    with pytest.raises(SonoflowError) as refusal:
        load(enlarged_and_scaled("bicubic", torch.div, lambda x: (x, -x)), tmp_path)
    resize, division, outputs = str(refusal.value).splitlines()[1:]
    assert "cubic resize by 3" in resize and "Upsample(scale_factor=3, mode='bilinear')" in resize
    assert "no divider" in division and "multiply by it" in division
    assert "2 outputs" in outputs and "onnx.utils.extract_model" in outputs

    names = {"input_names": ["x"], "output_names": ["a", "b"]}
    both = zoo.export(
        enlarged_and_scaled("bilinear", torch.mul, lambda x: (x, -x)), tmp_path / "2.onnx", **names
    )
    onnx.utils.extract_model(both, tmp_path / "1.onnx", ["x"], ["a"])
    assert FloatNetwork.load(tmp_path / "1.onnx").scale == 3


def test_a_damaged_file_is_named(tmp_path):
    path = zoo.export(zoo.DnCNN(), tmp_path / "float.onnx")
    path.write_bytes(path.read_bytes()[:500])
    assert not is_float(path)
    with pytest.raises(SonoflowError, match="not a whole ONNX file"):
        FloatNetwork.load(path)


def test_weights_left_behind_are_missed(tmp_path):
    path = zoo.export(zoo.DnCNN(), tmp_path / "float.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="float.onnx.data")
    assert FloatNetwork.load(path).scale == 1
    (tmp_path / "float.onnx.data").unlink()
    with pytest.raises(SonoflowError, match="second file"):
        FloatNetwork.load(path)
