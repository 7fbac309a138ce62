"""Files as exporters really write them compile to what ONNX Runtime makes of the same file."""

import re
import runpy
import sys

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto
from onnxruntime import quantization
from support import float_networks as zoo
from support.float_networks import Wired
from support.written import written
from torch import nn
from torch.nn import functional as F

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.metrics import psnr
from sonoflow.cli.api import build_accelerator, open_enhancer
from sonoflow.hw.lowering import tidy
from sonoflow.hw.lowering.nodes import set_options
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.quantize.float_import import conversion
from sonoflow.quantize.float_import.images import Images
from sonoflow.quantize.float_import.network import FloatNetwork

IMAGE = zoo.tissue()[0] + np.uint8(40) * (np.arange(64) % 4 < 2)  # bars, on which a shift shows
BATCH = zoo.to_batch([IMAGE]).numpy()
LAST, FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


@pytest.fixture(autouse=True)
def quick_and_seeded(monkeypatch):
    monkeypatch.setattr(conversion, "CALIBRATION_BATCHES", 1)
    torch.manual_seed(0)


def conv(inputs, outputs):
    """It keeps an image between black and white, and makes each channel unlike the others."""
    layer = nn.Conv2d(inputs, outputs, 3, padding=1)
    weights = torch.rand_like(layer.weight) ** 6
    layer.weight.data = (
        weights / weights.sum((1, 2, 3), keepdim=True) * torch.rand(outputs, 1, 1, 1).add(1) / 2
    )
    layer.bias.data = torch.linspace(0, 0.2, outputs)
    return layer


def kernel(inputs, outputs):
    return conv(inputs, outputs).weight.detach().numpy()


def compiled(path, pixel_range=(0, 1), **options):
    network, out = FloatNetwork.load(path, pixel_range, **options), path.with_name("q.onnx")
    conversion.quantize_float(network, Images([IMAGE], []), out, steps=0)
    return lower_file(out)


def assert_means_the_same(path, expected=None):
    expected = zoo.to_pixels(zoo.in_runtime(path, BATCH)) if expected is None else expected
    graph = compiled(path)
    assert expected.std() > 3 and psnr(IntegerModel(graph)(IMAGE), expected) >= 45
    with open_enhancer(model=path, on="float", pixel_range=(0, 1)) as floating:
        np.testing.assert_array_equal(floating(IMAGE), expected)
    return graph


PYTORCH = {
    "the first part of a split": (lambda x: x.split([1, 3], 1)[0], {}),
    "the first chunk, from the newer exporter": (lambda x: x.chunk(2, 1)[0], {"dynamo": True}),
    "PixelShuffle at opset 10": (lambda x: F.pixel_shuffle(x, 2), {"opset_version": 10}),
    "one channel, unsqueezed": (lambda x: x[:, 1].unsqueeze(1), {}),
    "one channel, squeezed": (lambda x: x[:, 1:2].squeeze(1), {"any_size": True}),
    "a repeat": (lambda x: x[:, :1].repeat(1, 3, 1, 1), {}),
    "a GELU written with Erf": (lambda x: F.gelu(4 * x[:, :1] - 1) / 3, {"opset_version": 9}),
    "a square": (lambda x: x[:, :1] + x[:, 1:2] * (x[:, :1] - x[:, :1] ** 2), {}),
    "bilinear by 3": (lambda x: F.interpolate(x, scale_factor=3, mode="bilinear"), {}),
}


@pytest.mark.parametrize("case", PYTORCH)
def test_what_pytorch_writes(case, tmp_path):
    ending, options = PYTORCH[case]
    path = zoo.export(Wired(lambda x, layer: ending(layer(x)), conv(1, 4)), tmp_path / "f.onnx", **options)
    result = zoo.in_runtime(path, BATCH)
    network = FloatNetwork.load(path, (0, 1))
    conversion.quantize_float(network, Images([IMAGE], []), tmp_path / "q.onnx", frame=(64, 48), steps=0)
    expected = zoo.to_pixels(result.reshape(1, -1, *result.shape[-2:]))
    assert expected.std() > 3 and psnr(IntegerModel(lower_file(tmp_path / "q.onnx"))(IMAGE), expected) >= 45


@pytest.mark.parametrize("parts", [(0, 1), (1, 1), (0, 0)], ids=["both", "the last", "the first"])
def test_splits_whose_nodes_have_no_names(parts, tmp_path):
    def wiring(x, first, second, last):
        a, b = first(x).split(2, 1), second(x).split(2, 1)
        return last(torch.cat([a[parts[0]], b[parts[1]]], 1))

    path = zoo.export(Wired(wiring, conv(1, 4), conv(1, 4), conv(4, 1)), tmp_path / "f.onnx")
    model = onnx.load(path)
    for node in model.graph.node:
        node.name = ""
    onnx.save(model, path)
    assert_means_the_same(path)


def old_resize(path, op, opset, mode, factor=2):
    nodes = [("Conv", "x w", {"pads": [1] * 4}), (op, "0 factors", {"mode": mode})]
    return written(
        path, nodes, {"w": kernel(1, 1), "factors": np.float32([1, 1, factor, factor])}, opset=opset
    )


@pytest.mark.parametrize(("mode", "factor"), [("linear", 2), ("linear", 3), ("nearest", 3)])
@pytest.mark.parametrize(("op", "opset"), [("Resize", 10), ("Upsample", 9)])
def test_an_old_resize_keeps_its_meaning(op, opset, mode, factor, tmp_path):
    assert_means_the_same(old_resize(tmp_path / "f.onnx", op, opset, mode, factor))


def shift_resizes(graph):
    for node in graph.nodes:
        if node.op_type == "Resize":
            set_options(node, coordinate_transformation_mode="half_pixel")


def test_a_rewriting_that_changes_the_result_stops_the_import_and_names_the_node(tmp_path, monkeypatch):
    nodes = [
        ("Conv", "x w", {"pads": [1] * 4}),
        ("Resize", "0 f", {"mode": "linear", "name": "up"}),
        ("Relu", "1"),
    ]
    path = written(tmp_path / "f.onnx", nodes, {"w": kernel(1, 1), "f": np.float32([1, 1, 2, 2])}, opset=10)
    monkeypatch.setattr(tidy, "PASSES", (*tidy.PASSES, shift_resizes))
    with pytest.raises(SonoflowError, match=r"differs from ONNX Runtime's, first at its Resize node 'up'"):
        compiled(path)
    assert not (tmp_path / "q.onnx").exists()


def test_a_clamp_as_min_and_max_and_a_slice_that_keeps_all(tmp_path):
    nodes = [
        ("Conv", "x w", {"pads": [1] * 4}),
        ("Min", "0 high"),
        ("Max", "low 1"),
        ("Slice", "2 starts ends"),
    ]
    bounds = {"low": np.float32(0.1), "high": np.float32(0.3), "starts": [0] * 4, "ends": [2**62] * 4}
    assert_means_the_same(written(tmp_path / "f.onnx", nodes, {"w": kernel(1, 1), **bounds}))


def keras_file(path):
    """As tf2onnx writes it: only the convolutions are channels first, and a PReLU is spelt out."""
    nodes = [
        ("Reshape", "x planes"),
        ("Conv", "0 w", {"auto_pad": "SAME_UPPER"}),
        ("Transpose", "1", {"perm": LAST}),
        ("Add", "2 bias"),
        *(("Relu", "3"), ("Neg", "3"), ("Relu", "5"), ("Mul", "slopes 6"), ("Add", "4 7")),
        ("Slice", "8 one four channel_axis"),
        ("Concat", "9 x", {"axis": -1}),
        ("Transpose", "10", {"perm": FIRST}),
        ("Conv", "11 v", {"auto_pad": "SAME_UPPER"}),
        ("Transpose", "12", {"perm": LAST}),
    ]
    constants = {"w": kernel(1, 4), "v": kernel(4, 3), "planes": [-1, 1, 48, 64]}
    constants |= {"bias": np.float32([0, -0.1, -0.2, 0.3]), "slopes": -np.float32([[[0.1, 0.2, 0.5, 0.3]]])}
    constants |= {"one": [1], "four": [4], "channel_axis": [3]}
    return written(path, nodes, constants, shape=("batch", 48, 64, 1))


def test_a_channels_last_file_whose_prelu_costs_no_table(tmp_path):
    path = keras_file(tmp_path / "f.onnx")
    expected = zoo.to_pixels(zoo.in_runtime(path, BATCH.transpose(LAST)).transpose(FIRST))
    assert "table" not in {node.op.kind for node in assert_means_the_same(path, expected).nodes}


def test_a_file_whose_nodes_hold_its_size_runs_on_other_sizes_too(tmp_path):
    with open_enhancer(model=keras_file(tmp_path / "f.onnx"), pixel_range=(0, 1)) as floating:
        twice = floating(np.vstack([IMAGE, IMAGE]))
        assert twice.shape == (96, 64, 3) and psnr(twice[:44], floating(IMAGE)[:44]) > 60


def test_a_float16_file(tmp_path):
    nodes = [("Conv", "x w", {"pads": [1] * 4}), ("PRelu", "0 slope"), ("Conv", "1 v", {"pads": [1] * 4})]
    constants = {"w": kernel(1, 4), "v": kernel(4, 1), "slope": [0.1]}
    halves = {name: np.float16(values) for name, values in constants.items()}
    path = written(tmp_path / "f.onnx", nodes, halves, kinds=(TensorProto.FLOAT16,) * 2)
    assert_means_the_same(path, zoo.to_pixels(zoo.in_runtime(path, BATCH.astype(np.float16))))


@pytest.mark.parametrize("rounds", [False, True])
def test_a_float_file_that_takes_and_gives_bytes_needs_no_range(rounds, tmp_path):
    nodes = [
        ("Cast", "x", {"to": TensorProto.FLOAT}),
        ("Conv", "0 w", {"pads": [1] * 4}),
        ("Round" if rounds else "Identity", "1"),
        ("Cast", "2", {"to": TensorProto.UINT8}),
    ]
    path = written(tmp_path / "f.onnx", nodes, {"w": kernel(1, 1)}, kinds=(TensorProto.UINT8,) * 2)
    pixels, expected = (
        IntegerModel(compiled(path, None))(IMAGE),
        zoo.in_runtime(path, IMAGE[None, None])[0, 0],
    )
    assert psnr(pixels, expected) > 50 and abs(pixels.mean() - expected.mean()) < 0.25


@pytest.mark.parametrize("ending", [lambda x: x, torch.sigmoid])
def test_one_score_is_two_classes(ending, tmp_path):
    path = zoo.export(Wired(lambda x, layer: ending(layer(x) - 0.2), conv(1, 1)), tmp_path / "f.onnx")
    expected = zoo.in_runtime(path, BATCH)[0, 0] > ending(torch.zeros(())).item()
    assert 0.1 < expected.mean() < 0.9
    assert (IntegerModel(compiled(path, classes=True))(IMAGE) == expected).mean() > 0.99


def qdq_file(folder, white=1, black=0, **options):
    """From ONNX Runtime's own quantizer. Its PixelShuffle is three nodes, with quantizers between them."""
    module = Wired(lambda x, a, b: F.pixel_shuffle(b(a(x).relu()), 2), conv(1, 4), conv(4, 4))
    path = zoo.export(module, folder / "f.onnx", opset_version=10, input_names=["x"], **options)
    onnx.save(onnx.version_converter.convert_version(onnx.load(path), 13), path)

    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": black + (white - black) * np.maximum(BATCH, np.eye(48, 64, dtype="f"))}])

        def get_next(self):
            return next(self.batches, None)

    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        path, folder / "qdq.onnx", Reader(), per_channel=True, activation_type=unsigned
    )
    return folder / "qdq.onnx"


def with_byte_ends(model):
    first = next(node for node in model.graph.node if "x" in node.input)
    last = next(node for node in model.graph.node if node.output[0] == model.graph.output[0].name)
    model.graph.input[0].name, model.graph.output[0].name = first.output[0], last.input[0]
    for node, end in ((first, model.graph.input[0]), (last, model.graph.output[0])):
        model.graph.node.remove(node)
        end.type.tensor_type.elem_type = TensorProto.UINT8


def in_reverse(model):
    model.graph.node.reverse()


@pytest.mark.parametrize("change", [None, with_byte_ends, in_reverse])
def test_onnx_runtimes_qdq(change, tmp_path):
    model = onnx.load(path := qdq_file(tmp_path))
    if change:
        change(model)
    onnx.save(model, path)
    if change is with_byte_ends:
        expected = zoo.in_runtime(path, IMAGE[None, None])[0, 0]
    else:
        expected = zoo.to_pixels(zoo.in_runtime(path, BATCH))
    for on, least in (("int", 55), ("float", np.inf)):
        with open_enhancer(model=path, on=on) as enhance:
            assert expected.std() > 3 and psnr(enhance(IMAGE), expected) >= least


def test_a_rewriting_that_changes_a_qdq_file_is_stopped_too(tmp_path, monkeypatch):
    def shift_convolutions(graph):
        for node in graph.nodes:
            if node.op_type == "Conv":
                set_options(node, pads=[2, 2, 0, 0])

    path = qdq_file(tmp_path)
    monkeypatch.setattr(tidy, "PASSES", (*tidy.PASSES, shift_convolutions))
    with pytest.raises(SonoflowError, match=r"first at its Conv node '/layers.0/Conv'"):
        lower_file(path)


@pytest.mark.parametrize(("black", "white"), [(0, 255), (-1, 1)])
def test_a_qdq_file_for_another_range_asks_for_it(black, white, tmp_path):
    path = qdq_file(tmp_path, white, black)
    with pytest.raises(UsageError, match=f"--range {black} {white}"):
        open_enhancer(model=path)
    result = zoo.in_runtime(path, black + (white - black) * BATCH)
    with open_enhancer(model=path, pixel_range=(black, white)) as enhance:
        assert psnr(enhance(IMAGE), zoo.to_pixels((result - black) / (white - black))) > 50


def test_a_qdq_file_brings_its_second_file_into_the_build(tmp_path):
    path = qdq_file(tmp_path)
    expected = zoo.to_pixels(zoo.in_runtime(path, BATCH))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=32)
    build_accelerator("pynq-z2", model=path, out=tmp_path / "out", until="export")
    (tmp_path / "weights").unlink()
    assert psnr(IntegerModel(lower_file(tmp_path / "out/model.qonnx.onnx"))(IMAGE), expected) > 55


def test_the_remedy_for_a_qdq_file_of_open_size_works(tmp_path, monkeypatch):
    path = qdq_file(tmp_path, dynamic_axes={"x": {0: "batch"}})
    model = onnx.load(path)
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    onnx.save(model, path)
    with pytest.raises(SonoflowError, match="fixed sides") as refusal:
        lower_file(path)
    command = re.search(r"python (.*) FILE NEW_FILE", str(refusal.value))[1].replace("480,640", "48,64")
    _, module, *options = command.split()
    monkeypatch.setattr(sys, "argv", [module, *options, str(path), str(tmp_path / "fixed.onnx")])
    runpy.run_module(module, run_name="__main__")
    assert lower_file(tmp_path / "fixed.onnx").geometry.scale == 2
