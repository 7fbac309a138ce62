"""The stock options of Brevitas's and ONNX Runtime's quantizers, and unequal strides, against the file."""

import numpy as np
import onnx
import pytest
import torch
from brevitas import nn as qnn
from brevitas import quant
from brevitas.export import export_qonnx
from onnxruntime import quantization
from qonnx.core.modelwrapper import ModelWrapper
from support import float_networks as zoo
from support.graphs import Graph, as_tensor, noise
from support.strict import StrictComparison
from torch import nn

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.passes import lower, lower_file
from sonoflow.hw.sim.integer import IntegerModel

pytestmark = pytest.mark.filterwarnings("ignore")  # PyTorch's notes on tracing

FRAME = noise(16, 32)


def conv(inputs, outputs, **options):
    return qnn.QuantConv2d(inputs, outputs, 3, padding=1, **options)


def shifted(inputs, outputs, quantizer, **options):
    """Its weights lean to one side, so that the zero point is far from the middle."""
    layer = conv(inputs, outputs, weight_quant=quantizer, **options)
    layer.weight.data += 0.06
    return layer


def relu_by_channel(channels):
    return qnn.QuantReLU(
        bit_width=6,
        scaling_per_output_channel=True,
        per_channel_broadcastable_shape=(1, channels, 1, 1),
        scaling_stats_permute_dims=(1, 0, 2, 3),
    )


def transposed(inputs, outputs, kernel, stride, padding):
    return qnn.QuantConvTranspose2d(inputs, outputs, kernel, stride, padding)


# The layers after a first convolution to four channels, and the kinds of block that show the way taken.
NETWORKS = {
    "scales by channel, then depthwise": (lambda: [relu_by_channel(4), conv(4, 4, groups=4)], "depthwise"),
    "scales by channel, then dense": (lambda: [relu_by_channel(4), conv(4, 2)], "scale depthwise"),
    "scales by channel, then transposed": (
        lambda: [relu_by_channel(4), nn.MaxPool2d(2), transposed(4, 1, 4, 2, 1)],
        "scale depthwise",
    ),
    "a zero point in the weights": (
        lambda: [qnn.QuantReLU(), shifted(4, 2, quant.ShiftedUint8WeightPerTensorFloat)],
        "add",
    ),
    "zero points by channel": (
        lambda: [qnn.QuantReLU(), shifted(4, 4, quant.ShiftedUint8WeightPerChannelFloat, groups=2)],
        "add",
    ),
    "zero points, depthwise": (
        lambda: [qnn.QuantReLU(), shifted(4, 4, quant.ShiftedUint8WeightPerChannelFloat, groups=4)],
        "depthwise",
    ),
    "quantized bilinear upsampling": (
        lambda: [
            qnn.QuantReLU(return_quant_tensor=True),
            qnn.QuantUpsample(scale_factor=2, mode="bilinear"),
            conv(4, 1),
        ],
        "depthwise",
    ),
    "a stride of (1, 4)": (
        lambda: [
            qnn.QuantReLU(),
            conv(4, 4, stride=(1, 4)),
            qnn.QuantReLU(),
            transposed(4, 1, (3, 8), (1, 4), (1, 2)),
        ],
        "depthtospace",
    ),
    "a pool of (4, 2)": (
        lambda: [qnn.QuantReLU(), nn.MaxPool2d((4, 2)), nn.Upsample(scale_factor=(4, 2), mode="bilinear")],
        "depthtospace",
    ),
}


def from_brevitas(layers, path):
    torch.manual_seed(0)
    network, image = nn.Sequential(conv(1, 4), *layers()), torch.tensor(as_tensor(FRAME))
    network[0].bias.data.uniform_(0.2, 0.6)  # so that no channel is dead
    network.train()(image)  # calibrates
    result = network.eval()(image)
    result = getattr(result, "value", result).detach()
    spread = nn.BatchNorm2d(result.shape[1]).eval()  # over the grey levels
    spread.running_mean, spread.running_var = result.mean((0, 2, 3)), result.var((0, 2, 3))
    spread.weight.data.fill_(0.2), spread.bias.data.fill_(0.5)
    export_qonnx(network.append(spread), image, str(path), opset_version=13, dynamo=False)
    return ModelWrapper(onnx.load(path), fix_missing_initializer_valueinfo=False)


@pytest.mark.parametrize("name", NETWORKS)
def test_every_value_is_that_of_brevitas_file(name, tmp_path):
    layers, kinds = NETWORKS[name]
    comparison = StrictComparison(from_brevitas(layers, tmp_path / "net.onnx"))
    assert set(kinds.split()) <= {node.op.kind for node in comparison.lowered.nodes}
    assert IntegerModel(comparison.lowered)(FRAME).std() > 30
    assert comparison.faults(FRAME) == []


@pytest.mark.parametrize("per_channel", [False, True])
def test_onnx_runtimes_unsigned_weights_give_its_pixels(per_channel, tmp_path):
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(1, 8, 3, (1, 4), 1), nn.ReLU(), nn.ConvTranspose2d(8, 1, (1, 4), (1, 4)), nn.Sigmoid()
    )
    network[2].weight.data *= 4
    path = zoo.export(network, tmp_path / "f.onnx", size=FRAME.shape, input_names=["x"], opset_version=13)

    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": as_tensor(FRAME)}])

        def get_next(self):
            return next(self.batches, None)

    unsigned, qdq = quantization.QuantType.QUInt8, tmp_path / "qdq.onnx"
    quantization.quantize_static(
        path, qdq, Reader(), per_channel=per_channel, activation_type=unsigned, weight_type=unsigned
    )
    lowered, expected = lower_file(qdq), zoo.to_pixels(zoo.in_runtime(qdq, as_tensor(FRAME)))
    assert expected.std() > 10 and (per_channel or "add" in {node.op.kind for node in lowered.nodes})
    np.testing.assert_array_equal(IntegerModel(lowered)(FRAME), expected)


def test_a_wide_layer_after_scales_that_differ_a_thousandfold():
    g = Graph(8, 16)
    x = g.quant_by_channel(g.relu(g.batch_norm(g.conv(g.pixels, 64), np.geomspace(0.03, 30, 64))), 8)
    assert StrictComparison(g.model(g.conv(x, 2, bits=8))).faults(noise(8, 16)) == []


@pytest.mark.parametrize(
    "layer",
    [
        lambda g: g.conv(g.quant_by_channel(g.conv(g.pixels, 2), 6), 1),
        lambda g: g.conv(g.pixels, 1, bits=8, zero_point=True),
        lambda g: g.node("Round", [g.mul(g.pixels, g.constant(100))]),
    ],
)
def test_what_depends_on_trained_values_cannot_be_loadable(layer):
    g = Graph(8, 16)
    with pytest.raises(SonoflowError, match="build without --loadable"):
        lower(g.model(layer(g)), loadable=True)
