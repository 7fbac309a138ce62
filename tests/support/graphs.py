"""Builds QONNX graphs with random weights, calibrated so that every quantizer uses its range."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

QONNX = "qonnx.custom_op.general"
OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid(QONNX, 1)]


def noise(height, width, seed=0, channels=1):
    """A frame with both smooth and sharp content."""
    if channels > 1:
        return np.stack([noise(height, width, channels * seed + n) for n in range(channels)], axis=-1)
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((height, width))
    waves = 70 * np.sin(rows / rng.uniform(1, 5)) * np.cos(columns / rng.uniform(1, 5))
    return (128 + waves + rng.normal(0, 50, (height, width))).clip(0, 255).astype(np.uint8)


def as_tensor(frame):
    return (np.atleast_3d(frame).transpose(2, 0, 1)[None] / 255).astype(np.float32)


def describe(name, values):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)


def runtime(nodes, constants, inputs, outputs, opsets=OPSETS):
    """ONNX Runtime on standard nodes, with none of its rewrites. `inputs` are examples, by name."""
    graph = helper.make_graph(
        nodes,
        "part",
        [describe(*example) for example in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def pair(size):
    return list(size) if isinstance(size, tuple) else [size, size]


class Graph:
    """Each method adds a node, runs it on one frame, and returns its output's name."""

    def __init__(self, height, width, seed=0, channels=1):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.constants = [], {}
        self.sample = {"image": as_tensor(noise(height, width, seed, channels))}
        self.pixels = self.quant("image", 8, signed=False, scale=1 / 255)

    def shape(self, x):
        return self.sample[x].shape[1:]

    def constant(self, values, dtype=np.float32):
        name = f"constant{len(self.constants)}"
        self.constants[name] = self.sample[name] = np.asarray(values, dtype)
        return name

    def integers(self, *values):
        return self.constant(values, np.int64)

    def node(self, op_type, inputs, *, outputs=1, name=None, **attributes):
        name = name or f"{op_type.lower()}{len(self.nodes)}"
        results = [f"{name}_out{port or ''}" for port in range(outputs)]
        node = helper.make_node(op_type, inputs, results, name=name, **attributes)
        self.nodes.append(node)
        if node.domain:
            getCustomOp(node).execute_node(self.sample, None)
        else:
            given = {tensor: self.sample[tensor] for tensor in inputs if tensor}
            self.sample.update(
                zip(results, runtime([node], {}, given, results).run(None, given), strict=True)
            )
        return results[0] if outputs == 1 else results

    def quant(self, x, bits, *, signed=True, narrow=False, scale=None, zero_point=0, rounding="ROUND"):
        if scale is None:
            peak = max(np.percentile(abs(self.sample[x]), 99), 1e-3) * self.rng.uniform(0.9, 1.1)
            scale = peak / max(1, 2 ** (bits - signed) - 1)
        inputs = [x, self.constant(scale), self.constant(zero_point), self.constant(bits)]
        return self.node(
            "Quant", inputs, domain=QONNX, signed=int(signed), narrow=int(narrow), rounding_mode=rounding
        )

    def quant_by_channel(self, x, bits, *, zero_point=False):
        """Unsigned. With `zero_point`, each channel has its own."""
        least, most = (end(self.sample[x], axis=(0, 2, 3), keepdims=True) for end in (np.min, np.max))
        least = np.minimum(least, 0) * zero_point
        scale = (np.maximum(most, 1e-2) - least) / (2**bits - 1) * self.rng.uniform(1, 1.1, most.shape)
        return self.quant(x, bits, signed=False, scale=scale, zero_point=np.round(-least / scale))

    def weights(self, shape, output_axis, *, bits=5, per_channel=True, narrow=True, zero_point=False):
        values = self.rng.normal(0, 1, shape) / np.sqrt(np.prod(shape) / shape[output_axis])
        others = tuple(axis for axis in range(4) if axis != output_axis)
        values *= self.rng.uniform(0.5, 2, values.max(axis=others, keepdims=True).shape)
        peak = abs(values).max(axis=others, keepdims=True) if per_channel else abs(values).max()
        if bits == 1:
            return self.node("BipolarQuant", [self.constant(values), self.constant(peak / 2)], domain=QONNX)
        if zero_point:
            axes = {"axis": others, "keepdims": True} if per_channel else {}
            least, most = np.minimum(values.min(**axes), 0), np.maximum(values.max(**axes), 0)
            scale = (most - least) / (2**bits - 1)
            grid = {"scale": scale, "zero_point": np.round(-least / scale)}
            return self.quant(self.constant(values), bits, signed=False, **grid)
        return self.quant(
            self.constant(values), bits, narrow=narrow, scale=0.8 * peak / (2 ** (bits - 1) - 0.9)
        )

    def bias(self, channels, wanted):
        return [self.constant(self.rng.normal(0, 0.1, channels))] if wanted else []

    def conv(
        self,
        x,
        channels,
        kernel=3,
        stride=1,
        *,
        groups=1,
        dilation=1,
        pads=None,
        bias=True,
        name=None,
        **weights,
    ):
        """By default it is padded to keep the size, or to divide it by the stride."""
        shape = channels, self.shape(x)[0] // groups, *pair(kernel)
        operands = [x, self.weights(shape, 0, **weights), *self.bias(channels, bias)]
        sizes = {"kernel_shape": pair(kernel), "strides": pair(stride), "dilations": pair(dilation)}
        return self.node(
            "Conv", operands, name=name, group=groups, pads=pads or same_pads(kernel, dilation), **sizes
        )

    def conv_transpose(self, x, channels, kernel=4, stride=2, *, groups=1, bias=True, **weights):
        shape = self.shape(x)[0], channels // groups, *pair(kernel)
        operands = [x, self.weights(shape, 1, **weights), *self.bias(channels, bias)]
        excess = np.subtract(pair(kernel), pair(stride))
        extra = np.where(excess < 0, -excess, excess % 2 * (np.array(pair(stride)) > 1))
        before = (excess + extra) // 2
        sizes = {"kernel_shape": pair(kernel), "strides": pair(stride), "output_padding": extra.tolist()}
        pads = [*before.tolist(), *(excess + extra - before).tolist()]
        return self.node("ConvTranspose", operands, group=groups, pads=pads, **sizes)

    def batch_norm(self, x, gains=None):
        values = self.sample[x]
        channels = values.shape[1]
        if gains is None:
            gains = self.rng.uniform(0.5, 1.5, channels) * self.rng.choice([1, 1, -1], channels)
        statistics = (
            gains,
            self.rng.normal(0.2, 0.3, channels),
            values.mean((0, 2, 3)),
            values.var((0, 2, 3)) + 0.01,
        )
        return self.node("BatchNormalization", [x, *map(self.constant, statistics)])

    def relu(self, x, slope=0):
        return self.node("LeakyRelu", [x], alpha=float(slope)) if slope else self.node("Relu", [x])

    def prelu(self, x, slopes):
        return self.node("PRelu", [x, self.constant(np.reshape(slopes, (-1, 1, 1)))])

    def activation(self, x, bits=6, scale=None):
        return self.quant(self.relu(self.batch_norm(x)), bits, signed=False, scale=scale)

    def concat(self, *parts):
        return self.node("Concat", parts, axis=1)

    def split(self, x, *sizes):
        return self.node("Split", [x, self.integers(*sizes)], outputs=len(sizes), axis=1)

    def add(self, a, b):
        return self.node("Add", [a, b])

    def mul(self, a, b):
        return self.node("Mul", [a, b])

    def pad(self, x, pads, mode="constant"):
        top, left, bottom, right = pads
        return self.node("Pad", [x, self.integers(0, 0, top, left, 0, 0, bottom, right)], mode=mode)

    def max_pool(self, x, kernel=2, stride=2, padding=0):
        return self.node("MaxPool", [x], kernel_shape=pair(kernel), strides=pair(stride), pads=[padding] * 4)

    def average_pool(self, x, kernel=2, stride=2, padding=0):
        sizes = {"kernel_shape": pair(kernel), "strides": pair(stride), "pads": [padding] * 4}
        return self.node("AveragePool", [x], count_include_pad=1, **sizes)

    def resize(self, x, factor=2, mode="nearest", coordinates=None):
        coordinates = coordinates or ("asymmetric" if mode == "nearest" else "half_pixel")
        how = {"mode": mode, "coordinate_transformation_mode": coordinates, "nearest_mode": "floor"}
        return self.node("Resize", [x, "", self.constant([1, 1, *pair(factor)])], **how)

    def depth_to_space(self, x, block=2, mode="CRD"):
        return self.node("DepthToSpace", [x], blocksize=block, mode=mode)

    def pixel_unshuffle(self, x, block=2):
        channels, height, width = self.shape(x)
        x = self.node(
            "Reshape", [x, self.integers(1, channels, height // block, block, width // block, block)]
        )
        x = self.node("Transpose", [x], perm=[0, 1, 3, 5, 2, 4])
        return self.node("Reshape", [x, self.integers(1, -1, height // block, width // block)])

    def spread(self, y):
        """A gain and an offset that spread `y` over the grey levels."""
        y = self.mul(y, self.constant(0.25 / max(self.sample[y].std(), 1e-3)))
        return self.add(y, self.constant(0.49 - self.sample[y].mean()))

    def gate(self, y):
        """Of two channels."""
        estimate, gate = self.split(self.quant(self.spread(y), 8, signed=False, scale=1 / 255), 1, 1)
        return self.add(estimate, self.mul(gate, self.node("Sub", [self.pixels, estimate])))

    def model(self, y, *, normalise=True):
        y = self.spread(y) if normalise else y
        inner = [name for node in self.nodes for name in node.output if name != y]
        graph = helper.make_graph(
            self.nodes,
            "test",
            [describe("image", self.sample["image"])],
            [describe(y, self.sample[y])],
            [numpy_helper.from_array(values, name) for name, values in self.constants.items()],
            value_info=[describe(name, self.sample[name]) for name in (*inner, *self.constants)],
        )
        model = helper.make_model(graph, opset_imports=OPSETS, ir_version=9)
        return ModelWrapper(model, fix_missing_initializer_valueinfo=False)


def same_pads(kernel, dilation=1):
    spans = [(size - 1) * step for size, step in zip(pair(kernel), pair(dilation), strict=True)]
    return [span // 2 for span in spans] + [span - span // 2 for span in spans]


def skip_network(height, width):
    """The SSC U-Net in small: down, a skip round one layer, and up again."""
    g = Graph(height, width)
    down = g.activation(g.conv(g.pixels, 3, stride=2, bits=8, name="down"), scale=0.04)
    middle = g.activation(g.conv(down, 3, name="middle"), scale=0.04)
    return g.model(g.conv_transpose(g.concat(down, middle), 1))


def gated_network(height, width, seed=0):
    """Another seed is another training of the same architecture."""
    g = Graph(height, width, seed)
    down = g.activation(g.conv(g.pixels, 3, stride=2, bits=8, name="down"))
    return g.model(g.gate(g.conv_transpose(down, 2)), normalise=False)


def upscaler(height, width):
    g = Graph(height, width)
    return g.model(g.depth_to_space(g.conv(g.pixels, 16, 1, per_channel=False, bias=False), 4))
