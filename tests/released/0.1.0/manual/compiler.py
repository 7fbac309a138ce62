import torch
from brevitas import nn as qnn
from brevitas.export import export_qonnx
from torch import nn


def layer(inputs, outputs):
    convolution = qnn.QuantConv2d(inputs, outputs, 3, padding=1, weight_bit_width=5)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), qnn.QuantReLU(bit_width=6))


class SmallUNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.top = layer(1, 6)
        self.bottom = nn.Sequential(nn.MaxPool2d(2), layer(6, 12), nn.Upsample(scale_factor=2))
        self.common_scale = qnn.QuantIdentity(bit_width=6)
        self.last = qnn.QuantConv2d(18, 1, 3, padding=1, weight_bit_width=8)

    def forward(self, image):
        skip = self.top(image)
        return self.last(self.common_scale(torch.cat([skip, self.bottom(skip)], 1)))


torch.manual_seed(0)
network = SmallUNet()
optimizer = torch.optim.Adam(network.parameters(), 0.01)
for images in torch.rand(60, 4, 1, 48, 64):  # your training goes here
    optimizer.zero_grad()
    nn.functional.mse_loss(network(images), images).backward()
    optimizer.step()
export_qonnx(network.eval(), torch.zeros(1, 1, 48, 64), "small.onnx", opset_version=13, dynamo=False)
