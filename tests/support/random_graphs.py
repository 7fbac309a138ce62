"""Random graphs from the operator table, random foldings of them, and their comparison with QONNX."""

import numpy as np
from qonnx.core.onnx_exec import execute_onnx
from scipy.ndimage import maximum_filter
from support.graphs import Graph

from sonoflow.hw.emit.stitch import geometry_of
from sonoflow.hw.ops import cost, graph
from sonoflow.hw.plan.blocks import find_blocks
from sonoflow.hw.plan.compiler import realise

TIE = 2e-3  # of a quantizer's step: as far as float32 sums of a few hundred terms can stray


class RandomGraph:
    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.height, self.width = 4 * int(rng.integers(2, 6)), 8 * int(rng.integers(1, 4))
        self.g = Graph(self.height, self.width, seed)
        self.earlier = [self.g.pixels]

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def weights(self):
        flags = {name: bool(self.rng.integers(2)) for name in ("bias", "per_channel", "narrow")}
        return {"bits": int(self.rng.integers(2, 9)), **flags}

    def quantize(self, x, scale=None):
        if self.rng.integers(2):
            x = self.g.batch_norm(x)
        slope = self.pick(None, 0, 0, 0.01, 0.125, 0.2)
        x = x if slope is None else self.g.relu(x, slope)
        signed = slope != 0 or self.pick(True, False, False)
        return self.g.quant(
            x, int(self.rng.integers(2, 9)), signed=signed, narrow=self.pick(True, False), scale=scale
        )

    def conv(self, x, channels=None, stride=1):
        channels = channels or int(self.rng.integers(1, 7))
        return self.g.conv(x, channels, int(self.rng.integers(1, 6)), stride, **self.weights())

    def down(self, x):
        return self.pick(
            lambda: self.quantize(self.conv(x, stride=2)),
            lambda: self.g.max_pool(x),
            lambda: self.quantize(self.g.max_pool(self.g.batch_norm(self.conv(x)))),
        )()

    def up(self, x):
        channels, mode = int(self.rng.integers(1, 4)), self.pick("CRD", "DCR")
        return self.pick(
            lambda: self.quantize(self.g.conv_transpose(x, channels, self.pick(2, 4), **self.weights())),
            lambda: self.quantize(self.g.depth_to_space(self.conv(x, 4 * channels), mode=mode)),
            lambda: self.g.depth_to_space(self.quantize(self.conv(x, 4 * channels)), mode=mode),
            lambda: self.quantize(self.g.resize(self.conv(x))),
            lambda: self.g.resize(x),
        )()

    def join(self, x):
        g, size = self.g, self.g.shape(x)[1:]
        skips = [tensor for tensor in self.earlier if g.shape(tensor)[1:] == size]
        skip, scale = self.pick(*skips), self.rng.uniform(0.01, 0.2)
        like_skip = self.conv(x, g.shape(skip)[0])
        spread = (
            g.depth_to_space(self.conv(g.max_pool(x), 4 * g.shape(skip)[0]))
            if min(size) >= 4 and not (size[0] % 2 or size[1] % 2)
            else like_skip
        )
        return self.pick(
            lambda: self.quantize(g.concat(skip, x)),
            lambda: self.quantize(g.concat(x, g.relu(like_skip, 0.2), skip)),
            lambda: g.concat(self.quantize(skip, scale), self.quantize(like_skip, scale)),
            lambda: self.quantize(g.add(skip, like_skip)),
            lambda: self.quantize(g.add(spread, skip)),
            lambda: self.quantize(g.add(self.quantize(like_skip), skip)),
            lambda: self.quantize(g.add(g.add(skip, skip), g.batch_norm(like_skip))),
            lambda: g.add(self.quantize(skip, scale), self.quantize(like_skip, scale)),
        )()

    def model(self):
        x = self.g.pixels
        for _ in range(self.rng.integers(2, 8)):
            height = self.g.shape(x)[1]
            steps = [lambda x: self.quantize(self.conv(x)), self.join, self.join]
            steps += [self.down] * 2 * (4 * height > self.height) + [self.up] * (height <= self.height)
            x = self.pick(*steps)(x)
            self.earlier.append(x)
        while self.g.shape(x)[1] < self.height:
            x = self.pick(self.join, lambda x: x)(self.up(x))
        y = self.conv(x, 1)
        return self.g.model(self.pick(y, self.quantize(y)))


def random_design(lowered, seed, family="zynq7", max_dsps=8):
    rng, plan = np.random.default_rng(seed), []
    for block in find_blocks(lowered):
        foldings = [
            folding
            for folding in block.foldings()
            if block.op_type != graph.MATRIX or cost.dsps(folding.main, family) <= max_dsps
        ]
        plan.append(foldings[rng.integers(len(foldings))])
    return realise(lowered, plan, family)


def differences_from_qonnx(qonnx, compiled, frame, output):
    """How many pixels differ at all, and how many of those no tie at a rounding boundary can explain."""
    values = execute_onnx(
        qonnx, {"image": (frame / np.float32(255))[None, None]}, return_full_exec_context=True
    )
    pixels = 255 * values[qonnx.graph.output[0].name].astype(float)
    differs = output != np.round(pixels[0, 0]).clip(0, 255)

    def ties(quotients):
        near = (abs(quotients[0] % 1 - 0.5) < TIE).any(axis=0)
        rows, columns = (
            np.arange(side) * mine // side for side, mine in zip(output.shape, near.shape, strict=True)
        )
        spread = maximum_filter(near, max(1, 2 * near.shape[0] // output.shape[0] - 1))
        return spread[np.ix_(rows, columns)]

    inner = np.zeros(output.shape, bool)
    for node in qonnx.get_nodes_by_op_type("Quant"):
        if qonnx.get_initializer(node.input[0]) is None:
            quotients, results = (
                values[name] / values[node.input[1]] for name in (node.input[0], node.output[0])
            )
            inner |= ties(
                np.where(abs(quotients - results) < 0.51, quotients, 0)
            )  # a clipped value has no tie
    geometry = geometry_of(compiled)
    excused = maximum_filter(inner, 2 * (geometry.halo + geometry.alignment) * geometry.scale + 1) | ties(
        pixels
    )
    return int(differs.sum()), int((differs & ~excused).sum())
