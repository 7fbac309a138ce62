"""Tiny float networks with forks, splits, slices and resizes, drawn from a seed."""

import random

import torch
from torch import nn
from torch.nn import functional as F

ACTIVATIONS = (
    F.relu,
    torch.tanh,
    lambda x: F.leaky_relu(x, 0.2),
    lambda x: x.clamp(-0.5, 0.7),
    lambda x: x.relu() - 0.3 * (-x).relu(),
    lambda x: x * x.sigmoid(),
)


class RandomNetwork(nn.Module):
    """Each step takes a tensor of the image's size to another, and may read earlier ones again."""

    def __init__(self, seed):
        super().__init__()
        torch.manual_seed(seed)
        self.rng, self.layers, self.steps = random.Random(seed), nn.ModuleList(), []
        self.channels_in = self.rng.randint(1, 3)
        self.widths = [self.channels_in]
        self.add(self.conv(self.channels_in, 4), 4)
        kinds = [self.split, self.slice, self.fork, self.resize, self.layer]
        for kind in [*self.rng.sample(kinds, 3), self.rng.choice([self.split, self.slice, self.layer])]:
            kind(self.widths[-1])
        self.last, self.gain = self.ending(self.widths[-1]), 1.0
        # So that the output lies between black and white.
        self.gain = 0.3 / max(1, (self(torch.rand(4, self.channels_in, 8, 8)) - 0.5).abs().max().item())

    def forward(self, image):
        tensors = [image]
        for step in self.steps:
            tensors.append(step(tensors[-1], tensors))
        return 0.5 + self.gain * self.last(tensors[-1])

    def add(self, function, width):
        self.add_with_skips(lambda x, _: function(x), width)

    def add_with_skips(self, step, width):
        self.steps.append(step)
        self.widths.append(width)

    def conv(self, inputs, outputs, **options):
        kernel = self.rng.choice([1, 3])
        self.layers.append(layer := nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, **options))
        layer.weight.data *= 2
        return layer

    def layer(self, width):
        convolution, activation = self.conv(width, 4), self.rng.choice(ACTIVATIONS)
        self.add(lambda x: activation(convolution(x)), 4)

    def split(self, width):
        if width < 2:
            return self.layer(width)
        cut, half = self.rng.randrange(1, width), (width + 1) // 2
        part = self.rng.randrange(2)
        choices = [
            (lambda x: x.split([cut, width - cut], 1)[part], (cut, width - cut)[part]),
            (lambda x: x.chunk(2, 1)[part], (half, width - half)[part]),
            (lambda x: torch.cat(x.split([cut, width - cut], 1)[::-1], 1), width),
            (lambda x: x.split(1, 1)[0] - x.split(1, 1)[-1], 1),
        ]
        return self.add(*self.rng.choice(choices))

    def slice(self, width):
        start = self.rng.randrange(width)
        choices = [
            (lambda x: x[:, start:], width - start),
            (lambda x: x[:, : start - width + 1 or None], start + 1),
            (lambda x: x[:, start].unsqueeze(1), 1),
            (lambda x: (x[:, start] * 0.5 + x[:, 0]).unsqueeze(1), 1),
            (lambda x: x[:, start : start + 1].repeat(1, 3, 1, 1), 3),
            (lambda x: torch.stack([x[:, -1], x[:, start]], 1), 2),
        ]
        self.add(*self.rng.choice(choices))

    def fork(self, width):
        earlier = self.rng.randrange(len(self.widths))
        branch, gate = self.conv(self.widths[earlier], width), self.conv(self.widths[earlier], 1)
        choices = [
            (lambda x, tensors: torch.cat([tensors[earlier], x], 1), width + self.widths[earlier]),
            (lambda x, tensors: x + branch(tensors[earlier]), width),
            (lambda x, tensors: x * gate(tensors[earlier]).sigmoid(), width),
        ]
        self.add_with_skips(*self.rng.choice(choices))

    def resize(self, width):
        mode, strided = self.rng.choice(["nearest", "bilinear"]), self.conv(width, width, stride=2)
        shrink = self.rng.choice([lambda x: F.max_pool2d(x, 2), lambda x: F.avg_pool2d(x, 2), strided])
        deep = self.conv(4 * width, 8)
        choices = [
            (lambda x: F.interpolate(shrink(x), scale_factor=2.0, mode=mode), width),
            (lambda x: F.interpolate(shrink(x), size=x.shape[2:], mode=mode), width),
            (lambda x: F.pixel_shuffle(deep(F.pixel_unshuffle(x, 2)), 2), 2),
        ]
        self.add(*self.rng.choice(choices))

    def ending(self, width):
        factor, mode = self.rng.choice([2.0, 3.0]), self.rng.choice(["nearest", "bilinear"])
        convolution = self.conv(width, 3)
        choices = [
            convolution,
            lambda x: convolution(x).split([1, 2], 1)[0],
            lambda x: F.interpolate(convolution(x), scale_factor=factor, mode=mode),
        ]

        return self.rng.choice(choices)
