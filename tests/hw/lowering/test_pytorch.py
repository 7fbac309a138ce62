"""Networks as users write and export them, against PyTorch itself."""

import warnings

import numpy as np
import pytest
import torch
from brevitas import nn as qnn
from brevitas import quant
from brevitas.export import export_onnx_qcdq, export_qonnx
from brevitas_examples.super_resolution.models import get_model_by_name
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.channels_last import ConvertToChannelsLastAndClean
from qonnx.util.cleanup import cleanup_model
from support.graphs import Graph, as_tensor, noise
from support.strict import TIE, StrictComparison
from torch import nn
from torch.nn import functional as F

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.source import frame_size, load_qonnx
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.reference import qonnx_enhancer

pytestmark = pytest.mark.filterwarnings("ignore")  # PyTorch's notes on tracing

FRAME = noise(12, 24, channels=4)


class Steps(nn.Module):
    """Like nn.Sequential, but for functions too."""

    def __init__(self, *steps):
        super().__init__()
        self.steps, self.layers = steps, nn.ModuleList(step for step in steps if isinstance(step, nn.Module))

    def forward(self, x):
        for step in self.steps:
            x = step(x)
        return x


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def exported(tmp_path):
    def export(network, frame=FRAME, exporter=export_qonnx, **options):
        image = torch.tensor(as_tensor(frame))
        network.train()(image)  # calibrates
        exporter(
            network.eval(),
            image,
            str(tmp_path / "net.onnx"),
            **{"opset_version": 13, "dynamo": False} | options,
        )
        return load_qonnx(tmp_path / "net.onnx")

    return export


def in_pytorch(network, frame=FRAME):
    result = network(torch.tensor(as_tensor(frame)))
    return getattr(result, "value", result).detach()[0].permute(1, 2, 0).numpy()


def conv(*sizes, kind=qnn.QuantConv2d, **options):
    return kind(*sizes, weight_scaling_per_output_channel=True, **options)


def activation(function):
    return Steps(conv(4, 4, 1), lambda x: 6 * x, function)


def prelu():
    layer = nn.PReLU(4)
    layer.weight.data = torch.tensor([0.3, -0.4, 0, 1.5])
    return layer


LAYERS = {
    "depthwise": lambda: conv(4, 4, 3, padding=1, groups=4),
    "depthwise, two filters": lambda: Steps(lambda x: x[:, 1:3], conv(2, 4, 5, padding=2, groups=2)),
    "grouped": lambda: conv(4, 4, 3, padding=1, groups=2),
    "dilated": lambda: conv(4, 3, 3, padding=2, dilation=2),
    "depthwise, dilated, padded by name": lambda: conv(4, 4, 3, padding="same", dilation=2, groups=4),
    "rectangular": lambda: conv(4, 2, (1, 7), padding=(0, 3)),
    "9x9": lambda: conv(4, 1, 9, padding="same"),
    "transposed 3x3": lambda: conv(
        4, 3, 3, kind=qnn.QuantConvTranspose2d, stride=2, padding=1, output_padding=1
    ),
    "transposed 9x9": lambda: conv(
        4, 1, 9, kind=qnn.QuantConvTranspose2d, stride=3, padding=4, output_padding=2
    ),
    "zero padding": lambda: Steps(nn.ZeroPad2d((2, 0, 1, 1)), conv(4, 1, 3)),
    "reflect": lambda: conv(4, 1, 5, padding=2, padding_mode="reflect"),
    "replicate": lambda: Steps(nn.ReplicationPad2d((0, 2, 2, 0)), conv(4, 1, 3)),
    "PReLU": lambda: activation(prelu()),
    **{
        kind.__name__: lambda kind=kind: activation(kind())
        for kind in (
            nn.Sigmoid,
            nn.Tanh,
            nn.Hardsigmoid,
            nn.Hardswish,
            nn.SiLU,
            nn.GELU,
            nn.ELU,
            nn.Mish,
            nn.ReLU6,
        )
    },
    "product": lambda: Steps(lambda x: x[:, :3] * x[:, 3:]),
    "average": lambda: Steps(nn.AvgPool2d(2), nn.Upsample(scale_factor=2)),
    "average, padded": lambda: nn.AvgPool2d(3, 1, 1),
    "PixelUnshuffle": lambda: Steps(nn.PixelUnshuffle(2), conv(16, 4, 1), nn.PixelShuffle(2)),
    "channel shuffle": lambda: Steps(lambda x: x.view(1, 2, 2, 12, 24).transpose(1, 2).reshape(1, 4, 12, 24)),
    "bilinear": lambda: nn.Upsample(scale_factor=2, mode="bilinear"),
    "bilinear by 4": lambda: nn.Upsample(scale_factor=4, mode="bilinear"),
    "nearest by 3": lambda: nn.Upsample(scale_factor=3),
    "nearest by size": lambda: Steps(lambda x: F.interpolate(x, size=(60, 120))),
    "1-bit weights": lambda: qnn.QuantConv2d(
        4, 1, 3, padding=1, weight_quant=quant.SignedBinaryWeightPerTensorConst
    ),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_rounds_to_pytorchs_pixels(layer, exported):
    network = Steps(LAYERS[layer](), lambda x: 0.4 * x + 0.4)
    pixels = np.atleast_3d(IntegerModel(lower(exported(network)))(FRAME))
    assert pixels.std() > 3
    assert abs(pixels - (255 * in_pytorch(network)).clip(0, 255)).max() <= 0.5 + TIE


@pytest.mark.parametrize(
    "ending", [lambda x: x.argmax(1), lambda x: x.softmax(1).argmax(1, keepdim=True).byte()]
)
def test_a_segmenter_gives_pytorchs_classes(ending, exported):
    scores = Steps(lambda x: x - 0.5, qnn.QuantIdentity(), conv(4, 3, 3, padding=1, bias=False))
    qonnx = exported(Steps(scores, ending))
    expected = in_pytorch(scores).argmax(axis=-1)
    assert set(expected.flat) == {0, 1, 2}
    np.testing.assert_array_equal(IntegerModel(lower(qonnx))(FRAME), expected)
    np.testing.assert_array_equal(qonnx_enhancer(qonnx)(FRAME), expected)


def test_a_dilated_layer_that_is_padded_by_name_runs_in_floating_point_too(exported):
    network = Steps(LAYERS["depthwise, dilated, padded by name"](), lambda x: 0.4 * x + 0.4)
    assert_like_pytorch(exported(network), network)


def small_network(*middle, **last):
    return Steps(
        qnn.QuantIdentity(bit_width=6, return_quant_tensor=True),
        conv(4, 5, 3, padding=1, weight_bit_width=4, bias_quant=quant.Int32Bias),
        *(middle or [qnn.QuantReLU(bit_width=5)]),
        conv(5, 3, 3, padding=1),
        lambda x: x + 0.5,
        qnn.QuantIdentity(**last),
    )


def assert_like_pytorch(qonnx, network, frame=FRAME):
    """Strictly the file's result, and PyTorch's but for what a near-tie in an inner layer changes."""
    comparison = StrictComparison(qonnx)
    assert comparison.faults(frame) == []
    pixels = IntegerModel(comparison.lowered)(frame)
    assert pixels.std() > 3
    for expected in ((255 * in_pytorch(network, frame)).clip(0, 255), qonnx_enhancer(qonnx)(frame)):
        assert (abs(pixels - expected.astype(float)) > 0.5 + TIE).mean() < 0.02
    return comparison.lowered


def test_a_network_that_returns_a_quant_tensor(exported):
    network = small_network(return_quant_tensor=True)
    assert_like_pytorch(exported(network), network)


def test_the_qcdq_export_keeps_its_bit_widths(exported):
    network = small_network()
    qonnx = exported(network, exporter=export_onnx_qcdq)
    assert_like_pytorch(qonnx, network)
    matrices = [node.op for node in lower(qonnx, loadable=True).nodes if node.op.kind == "matrix"]
    assert [(op.inputs[0].bits, op.weight_bits, op.narrow) for op in matrices] == [(6, 4, True), (5, 8, True)]


@pytest.mark.parametrize(
    "middle",
    [
        lambda: [qnn.QuantIdentity(act_quant=quant.ShiftedUint8ActPerTensorFloat)],
        lambda: [qnn.QuantIdentity(act_quant=quant.SignedBinaryActPerTensorConst)],
        lambda: [
            qnn.QuantReLU(return_quant_tensor=True),
            qnn.TruncAvgPool2d(2, bit_width=6, return_quant_tensor=False),
            nn.Upsample(scale_factor=2),
        ],
    ],
    ids=["zero point", "binary", "truncating pool"],
)
def test_brevitas_other_quantizers(middle, exported):
    network = small_network(*middle())
    assert_like_pytorch(exported(network), network)


def test_an_integer_quantizer_of_one_bit_has_no_levels(exported):
    qonnx = exported(qnn.QuantConv2d(4, 1, 1, weight_bit_width=1))
    with pytest.raises(SonoflowError, match="1-bit quantizer has an infinite scale"):
        lower(qonnx)


@pytest.mark.parametrize("input_too", [False, True])
def test_qonnxs_channels_last_form(input_too, exported, tmp_path):
    network = small_network(
        nn.BatchNorm2d(5), nn.MaxPool2d(2), nn.PReLU(5), qnn.QuantIdentity(), nn.Upsample(scale_factor=2)
    )
    expected = IntegerModel(lower(exported(network)))(FRAME)
    converted = cleanup_model(ModelWrapper(str(tmp_path / "net.onnx"))).transform(
        ConvertToChannelsLastAndClean(input_too)
    )
    assert any("channels_last" in node.domain for node in converted.graph.node)
    converted.save(str(tmp_path / "last.onnx"))
    qonnx = load_qonnx(tmp_path / "last.onnx")
    assert frame_size(qonnx) == (24, 12)
    np.testing.assert_array_equal(IntegerModel(lower(qonnx))(FRAME), expected)


def test_a_channels_last_graph_as_tensorflow_writes_it():
    def network(last):
        g = Graph(12, 24, channels=3)
        x = g.node("Transpose", [g.pixels], perm=[0, 2, 3, 1]) if last else g.pixels
        x = g.mul(x, g.constant(np.reshape([0.5, -1, 2], -1 if last else (-1, 1, 1))))
        x = g.node(
            "Pad",
            [x, g.integers(*([0, 2, 0, 0, 0, 0, 2, 0] if last else [0, 0, 2, 0, 0, 0, 0, 2]))],
            mode="edge",
        )
        x = g.node("Concat", [x, g.relu(x)], axis=3 if last else 1)
        x = g.node("Transpose", [x], perm=[0, 3, 1, 2]) if last else x
        y = g.spread(g.conv(g.quant(x, 8, scale=0.0171), 1, pads=[0] * 4))
        return g.model(g.node("Reshape", [y, g.integers(1, 12, 24, 1)]) if last else y, normalise=False)

    frame = FRAME[..., :3]
    np.testing.assert_array_equal(
        IntegerModel(lower(network(True)))(frame), IntegerModel(lower(network(False)))(frame)
    )


def test_a_resize_by_sizes_is_silent(exported, tmp_path, capfd):
    exported(Steps(lambda x: F.interpolate(x, size=(24, 48))))
    capfd.readouterr()
    with warnings.catch_warnings(action="error"):
        qonnx = load_qonnx(tmp_path / "net.onnx")
        np.testing.assert_array_equal(IntegerModel(lower(qonnx))(FRAME), qonnx_enhancer(qonnx)(FRAME))
    assert capfd.readouterr() == ("", "")


def test_brevitas_espcn_as_its_script_exports_it(exported):
    network, frame = get_model_by_name("quant_espcn_x2_w4a4_base"), FRAME[..., :3]
    qonnx = exported(network, frame, opset_version=11, dynamo=True)
    comparison = StrictComparison(qonnx)
    assert comparison.faults(frame) == []
    assert comparison.lowered.geometry.output_shape == (24, 48, 3)
    assert {"conv1", "conv4"} <= {node.layer for node in comparison.lowered.nodes}
