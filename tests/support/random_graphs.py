"""Random graphs from the whole operator table, and random foldings of them."""

from fractions import Fraction

import numpy as np
from support.graphs import Graph, noise, same_pads

from sonoflow.hw.plan.design import realise
from sonoflow.hw.plan.preparation import prepare

RISING = ("Sigmoid", "Tanh", "HardSigmoid", "Elu", "Softplus")
TURNING = ("HardSwish", "Gelu", "Mish", "Abs")


class RandomGraph:
    """Each step takes a tensor that a convolution may read, and gives another."""

    def __init__(self, seed, *, plain_grids=False):
        """With `plain_grids`, no weight has a zero point, and no activation a scale for each channel."""
        self.rng, self.plain_grids = np.random.default_rng(seed), plain_grids
        self.unit = self.pick(4, 4, 6)  # the frame's sides are multiples of it
        self.height, self.width = (
            self.unit * self.between(2, 4),
            self.pick(8, 16, 24) if self.unit == 4 else 24,
        )
        self.channels = self.pick(1, 1, 1, 2, 3, 4)
        self.g = Graph(self.height, self.width, seed, self.channels)
        self.earlier = [self.g.pixels]

    def frame(self, seed):
        return noise(self.height, self.width, seed, self.channels)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def scale(self, x):
        return Fraction(self.g.shape(x)[1], self.height)

    def weights(self):
        flags = {name: self.pick(True, False) for name in ("bias", "per_channel", "narrow")}
        if not self.plain_grids and self.pick(*[False] * 7, True):
            return {"bits": self.pick(8, 8, self.between(2, 7)), "zero_point": True, **flags}
        return {"bits": self.between(1, 8), **flags}

    def activate(self, x):
        g = self.g
        return self.pick(
            lambda: x,
            lambda: g.relu(x),
            lambda: g.relu(x),
            lambda: g.relu(x, self.pick(0.01, 0.125, 0.2)),
            lambda: g.prelu(x, self.rng.normal(0.2, 0.3, g.shape(x)[0])),
            lambda: g.node(self.pick(*RISING), [x]),
            lambda: g.node("Clip", [x, g.constant(-0.3), g.constant(1.1)]),
            lambda: self.pick(
                lambda: g.node(self.pick(*TURNING), [x]), lambda: g.mul(x, g.node("Sigmoid", [x]))
            )(),
        )()

    def quantize(self, x, scale=None):
        x = self.activate(self.g.batch_norm(x) if self.pick(True, False) else x)
        signed = bool(self.g.sample[x].min() < 0) or self.pick(True, False, False)
        bits = self.pick(1, *range(2, 9), *range(2, 9))
        zero_point = self.pick(0, 0, 0, 0, 1) if bits > 2 else 0
        rounding = self.pick("ROUND", "ROUND", "ROUND", "FLOOR", "HALF_UP")
        kind = {"signed": signed, "narrow": bits > 1 and self.pick(True, False), "zero_point": zero_point}
        return self.g.quant(x, bits, scale=scale, rounding=rounding, **kind)

    def grouping(self, x, channels):
        """Groups that divide the input's channels, and the output's channels."""
        inputs = self.g.shape(x)[0]
        choices = [n for n in range(2, inputs + 1) if inputs % n == 0 and (channels or n) % n == 0]
        groups = self.pick(1, self.pick(1, *choices, *choices))
        return groups, channels or groups * self.between(1, max(2, 6 // groups))

    def conv(self, x, channels=None, stride=1):
        g, (groups, channels) = self.g, self.grouping(x, channels)
        kernel = self.pick(self.between(1, 3), self.between(1, 5), (self.between(1, 9), self.between(1, 9)))
        dilation = self.pick(1, 1, 1, 2, (self.between(1, 3), self.between(1, 3)))
        pads = same_pads(kernel, dilation)
        mode = self.pick(
            None, None, None, "constant", "edge", "reflect" if max(pads) < min(g.shape(x)[1:]) else None
        )
        if mode:
            x, pads = g.pad(x, pads, mode), [0] * 4
        return g.conv(
            x, channels, kernel, stride, groups=groups, dilation=dilation, pads=pads, **self.weights()
        )

    def conv_transpose(self, x, stride):
        groups, channels = self.grouping(x, None)
        kernel = self.pick(2, 3, 4, (self.between(1, 9), self.between(1, 9)))
        return self.g.conv_transpose(x, channels, kernel, stride, groups=groups, **self.weights())

    def same(self, x):
        g, channels = self.g, self.g.shape(x)[0]
        return self.pick(
            *[lambda: self.quantize(self.conv(x))] * 4,
            lambda: self.quantize(self.conv_transpose(x, 1)),
            lambda: self.quantize(g.average_pool(x, 3, 1, 1)),
            lambda: g.max_pool(x, 3, 1, 1),
            lambda: g.node("Gather", [x, g.integers(*self.rng.integers(channels, size=3))], axis=1),
            lambda: self.pick(*g.split(self.quantize(self.conv(x, 5)), 2, 3)),
            lambda: x if self.plain_grids else self.scaled_by_channel(x),
            lambda: self.squeezed(x),
        )()

    def scaled_by_channel(self, x):
        g, zero_point = self.g, self.pick(True, False)
        x = self.activate(g.batch_norm(self.conv(x, self.between(2, 6))))
        x = g.quant_by_channel(x, self.between(2, 8), zero_point=zero_point)
        return self.pick(
            *[lambda: self.quantize(self.conv(x))] * 2,
            lambda: self.quantize(self.conv(g.concat(g.max_pool(x, 3, 1, 1), x))),
            lambda: self.quantize(self.conv_transpose(x, 1)),
            lambda: self.quantize(g.average_pool(x, 3, 1, 1)),
        )()

    def squeezed(self, x):
        """Down and up again, by other factors for the rows than for the columns."""
        g, scale = self.g, self.scale(x)
        allowed = [n for n in (1, 2, 3, 4) if self.unit % (scale / n).denominator == 0]
        if len(allowed) == 1:
            return x
        factors = tuple(self.rng.choice(allowed, 2, replace=False).tolist())
        x = self.pick(
            *[lambda: self.quantize(self.conv(x, stride=factors))] * 2,
            lambda: g.max_pool(x, factors, factors),
            lambda: self.quantize(g.average_pool(x, factors, factors)),
        )()
        return self.pick(
            *[lambda: self.quantize(self.conv_transpose(x, factors))] * 2,
            lambda: g.resize(x, factors),
            lambda: self.quantize(g.resize(x, factors, "linear")),
        )()

    def down(self, x, factor):
        g = self.g
        return self.pick(
            *[lambda: self.quantize(self.conv(x, stride=factor))] * 2,
            lambda: g.max_pool(x, factor, factor),
            lambda: self.quantize(g.max_pool(g.batch_norm(self.conv(x)), factor, factor)),
            lambda: self.quantize(g.average_pool(self.pick(x, self.conv(x)), factor, factor)),
            lambda: g.pixel_unshuffle(self.quantize(self.conv(x, 2)), factor),
            lambda: self.quantize(g.node("SpaceToDepth", [self.conv(x, 2)], blocksize=factor)),
        )()

    def up(self, x, factor):
        g, deep, mode = self.g, factor**2 * self.between(1, 2), self.pick("CRD", "DCR")
        bilinear = [lambda: self.quantize(g.resize(self.pick(x, g.batch_norm(x)), mode="linear"))]
        return self.pick(
            *[lambda: self.quantize(self.conv_transpose(x, factor))] * 2,
            lambda: self.quantize(g.depth_to_space(self.conv(x, deep), factor, mode)),
            lambda: g.depth_to_space(self.quantize(self.conv(x, deep)), factor, mode),
            lambda: self.quantize(g.resize(self.conv(x), factor)),
            lambda: g.resize(x, factor),
            *bilinear * 2 * (factor == 2),
        )()

    def join(self, x):
        g, size = self.g, self.g.shape(x)[1:]
        skip = self.pick(*(tensor for tensor in self.earlier if g.shape(tensor)[1:] == size))
        scale, channels = self.rng.uniform(0.01, 0.2), g.shape(skip)[0]
        like_skip = self.conv(x, channels)

        def attention(width):
            return g.quant(
                g.node("Sigmoid", [g.batch_norm(self.conv(x, width))]), self.between(2, 8), signed=False
            )

        def spread():
            halves = not (size[0] % 2 or size[1] % 2)
            return g.depth_to_space(self.conv(g.max_pool(x), 4 * channels)) if halves else like_skip

        return self.pick(
            lambda: self.quantize(g.concat(skip, x)),
            lambda: self.quantize(g.concat(x, self.activate(like_skip), skip)),
            lambda: g.concat(self.quantize(skip, scale), self.quantize(like_skip, scale)),
            lambda: self.quantize(g.node(self.pick("Add", "Sub"), [skip, like_skip])),
            lambda: self.quantize(g.add(spread(), skip)),
            lambda: self.quantize(g.add(self.quantize(like_skip), skip)),
            lambda: self.quantize(g.add(g.add(skip, skip), g.batch_norm(like_skip))),
            lambda: g.node(
                self.pick("Add", "Sub"), [self.quantize(skip, scale), self.quantize(like_skip, scale)]
            ),
            lambda: self.quantize(g.mul(skip, attention(self.pick(1, channels)))),
            lambda: self.quantize(g.mul(g.node("Sub", [g.constant(1), attention(1)]), g.batch_norm(skip))),
        )()

    def step(self, x):
        scale, steps = self.scale(x), [self.same, self.same, self.join, self.join]
        for factor in (2, 3):
            if self.unit % (scale / factor).denominator == 0:
                steps.append(lambda x, factor=factor: self.down(x, factor))
            if scale * factor <= 3:
                steps.append(lambda x, factor=factor: self.up(x, factor))
        return self.pick(*steps)(x)

    def model(self, most_steps=7):
        g, x = self.g, self.g.pixels
        for _ in range(self.between(2, most_steps)):
            self.earlier.append(x := self.step(x))
        while (rest := self.scale(x).denominator) > 1:
            self.earlier.append(x := self.up(x, 3 if rest % 3 == 0 else 2))
            x = self.pick(self.join, lambda x: x)(x)
        ending = self.pick("image", "image", "quantized", "classes", "gate")
        if ending == "gate" and self.channels == self.scale(x) == 1:
            return g.model(g.gate(self.conv(x, 2)), normalise=False)
        if ending == "classes":
            scores = g.batch_norm(self.conv(x, self.between(2, 7)))
            scores = self.pick(lambda: scores, lambda: self.quantize(scores))()
            return g.model(g.node("ArgMax", [scores], axis=1, keepdims=self.between(0, 1)), normalise=False)
        y = self.conv(x, self.pick(self.channels, self.between(1, 4)))
        return g.model(self.quantize(y) if ending == "quantized" else y)


def random_design(lowered, seed, family="zynq7", bus=None):
    """Foldings that are neither large nor slow, where there are any, so that a simulation is quick."""
    rng, graph = np.random.default_rng(seed), prepare(lowered, bus)

    def excess(op):
        cost = op.cost(family)
        return max(1, cost.dsp / 8, cost.lut / 1500, op.cycles / 8000)

    def folded(op):
        """Each implementation is as likely as the others, however many foldings it has."""
        excesses = {each: excess(each) for each in op.foldings()}
        least = min(excesses.values())
        foldings = [each for each in excesses if excesses[each] == least]
        kind = rng.choice(sorted({each.kind for each in foldings}))
        return rng.choice([each for each in foldings if each.kind == kind])

    return realise(graph.with_ops(folded(node.op) for node in graph.nodes), family, bus)
