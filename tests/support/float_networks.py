"""Networks as a colleague would write them, in plain PyTorch, and a few seconds of training for each."""

import warnings
from functools import cache

import numpy as np
import onnxruntime
import torch
from PIL import Image
from torch import nn
from torch.nn import functional as F

from sonoflow.model.data.demo import demo_frames

UNSEEN = slice(16, None)  # the images that save_tissue leaves out


class Wired(nn.Module):
    """A function of the image and of some layers."""

    def __init__(self, wiring, *layers):
        super().__init__()
        self.wiring, self.layers = wiring, nn.ModuleList(layers)

    def forward(self, x):
        return self.wiring(x, *self.layers)


def conv_block(inputs, outputs, kernel=3, activation=nn.ReLU, **options):
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False, **options)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


class DnCNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.noise = nn.Sequential(
            nn.Conv2d(1, 8, 3, padding=1),
            nn.ReLU(),
            conv_block(8, 8),
            conv_block(8, 8),
            nn.Conv2d(8, 1, 3, padding=1),
        )

    def forward(self, image):
        return image - self.noise(image)


class FSRCNN(nn.Sequential):
    def __init__(self):
        super().__init__(
            *(nn.Conv2d(1, 8, 5, padding=2), nn.PReLU(8)),
            *(nn.Conv2d(8, 4, 1), nn.PReLU(4)),
            *(nn.Conv2d(4, 4, 3, padding=1), nn.PReLU(4)),
            *(nn.Conv2d(4, 8, 1), nn.PReLU(8)),
            nn.ConvTranspose2d(8, 1, 9, stride=2, padding=4, output_padding=1),
        )


class AttentionUp(nn.Module):
    """A decoder's step, whose skip passes an attention gate."""

    def __init__(self, deep, skip):
        super().__init__()
        self.from_deep, self.from_skip = nn.Conv2d(deep, skip // 2, 1), nn.Conv2d(skip, skip // 2, 1)
        self.gate = nn.Sequential(nn.ReLU(), conv_block(skip // 2, 1, 1, nn.Sigmoid))
        self.merge = conv_block(deep + skip, skip)

    def forward(self, deep, skip):
        deep = F.interpolate(deep, size=skip.shape[2:], mode="bilinear")
        attention = self.gate(self.from_deep(deep) + self.from_skip(skip))
        return self.merge(torch.cat([skip * attention, deep], dim=1))


class AttentionUNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.top, self.middle, self.bottom = conv_block(1, 4), conv_block(4, 6), conv_block(6, 8)
        self.lower, self.upper, self.head = AttentionUp(8, 6), AttentionUp(6, 4), nn.Conv2d(4, 1, 1)

    def forward(self, image):
        top = self.top(image)
        middle = self.middle(F.max_pool2d(top, 2))
        bottom = self.bottom(F.max_pool2d(middle, 2))
        return self.head(self.upper(self.lower(bottom, middle), top)).sigmoid()


class Separable(nn.Module):
    """In colour."""

    def __init__(self):
        super().__init__()
        self.stem, self.head = conv_block(3, 8, activation=nn.ReLU6), nn.Conv2d(8, 3, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(conv_block(8, 8, activation=nn.ReLU6, groups=8), conv_block(8, 8, 1, nn.Identity))
            for _ in range(2)
        )

    def forward(self, image):
        features = self.stem(image)
        for block in self.blocks:
            features = features + block(features)
        return self.head(features)


class Segmenter(nn.Module):
    """Scores three classes: dark, grey and bright tissue."""

    def __init__(self):
        super().__init__()
        self.encoder = conv_block(1, 6)
        self.deep = nn.Sequential(nn.AvgPool2d(2), conv_block(6, 8), nn.ConvTranspose2d(8, 4, 2, stride=2))
        self.decoder = nn.Sequential(conv_block(10, 6), nn.Conv2d(6, 3, 1))

    def forward(self, image):
        skip = self.encoder(image)
        return self.decoder(torch.cat([skip, self.deep(skip)], dim=1)).log_softmax(dim=1)


@cache
def tissue(channels=1):
    """Two dozen real images of 64×48."""
    (frame,) = demo_frames(256, 288, 1)
    greys = [tile for band in np.vsplit(frame, 6) for tile in np.hsplit(band, 4)]
    if channels == 1:
        return greys
    return [np.dstack([grey, grey[::-1], grey[:, ::-1], 255 - grey][:channels]) for grey in greys]


def save_tissue(folder, channels=1):
    folder.mkdir()
    for number, image in enumerate(tissue(channels)[: UNSEEN.start]):
        Image.fromarray(image).save(folder / f"{number}.png")
    return folder


def to_batch(images):
    return torch.tensor(np.stack([np.atleast_3d(image) for image in images])).permute(0, 3, 1, 2) / 255


def to_pixels(batch):
    """Of a batch of one."""
    return np.round(255 * batch[0].astype("f")).clip(0, 255).astype(np.uint8).transpose(1, 2, 0).squeeze()


def in_runtime(model, batch):
    """ONNX Runtime on a file as it is, with nothing of ours."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    return session.run(None, {session.get_inputs()[0].name: np.ascontiguousarray(batch)})[0]


def trained(kind, channels=1, steps=100):
    torch.manual_seed(0)
    network, images = kind(), to_batch(tissue(channels))
    optimizer = torch.optim.Adam(network.parameters(), 0.01, foreach=True)
    for _ in range(steps):
        top, left = torch.randint(24, (2,))
        clean = images[torch.randint(len(images), (6,)), :, top : top + 24, left : left + 24]
        if kind is Segmenter:
            classes = torch.bucketize(F.avg_pool2d(clean, 5, 1, 2)[:, 0], torch.tensor([0.12, 0.3]))
            loss = F.nll_loss(network(clean), classes)
        else:
            given = F.avg_pool2d(clean, 2) if kind is FSRCNN else clean + 0.05 * torch.randn_like(clean)
            loss = F.mse_loss(network(given), clean)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return network.eval()


def export(network, path, *, channels=1, dynamo=False, any_size=False, size=(48, 64), **options):
    if any_size and dynamo:
        options["dynamic_shapes"] = (dict.fromkeys((2, 3), torch.export.Dim.AUTO),)
    elif any_size:
        options |= {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch", 2: "height", 3: "width"}}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = torch.rand(1, channels, *size)
        torch.onnx.export(network.eval(), (example,), path, dynamo=dynamo, verbose=False, **options)
    return path
