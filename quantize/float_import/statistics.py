"""Measures the range of every channel of a float network, and how much each one matters to the result."""

from collections import defaultdict
from dataclasses import dataclass

import onnx_ir as ir
import torch
from numpy.typing import NDArray
from torch import Tensor

from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.quantize.float_import.execution import constants_of, real_output, run

GRADIENT_BATCHES = 4


@dataclass(frozen=True)
class Channels:
    """Of one tensor. Each array has a value for each channel."""

    low: NDArray
    high: NDArray
    sensitivity: NDArray  # the root mean square of what noise of size 1 here adds to the network's result

    @property
    def peak(self) -> NDArray:
        return self.high.clip(min=-self.low) + 1e-12

    @property
    def influence(self) -> NDArray:
        return self.peak * self.sensitivity


@torch.enable_grad()
def measure_channels(graph: OnnxGraph, batches: list[Tensor]) -> dict[ir.Value, Channels]:
    """The sensitivities are the gradients of a sum of the results with random weights."""
    measured = [graph.input, *(node.outputs[0] for node in graph.image_nodes if node.op_type != "ArgMax")]
    constants, generator = constants_of(graph), torch.Generator().manual_seed(0)
    lows, highs, squares = (defaultdict[ir.Value, list[Tensor]](list) for _ in range(3))
    for index, batch in enumerate(batches):
        images = batch.clone().requires_grad_(index < GRADIENT_BATCHES)
        tensors = run(graph, constants, images, quantized=False)
        for each in measured:
            lows[each].append(tensors[each].detach().amin((0, 2, 3)))
            highs[each].append(tensors[each].detach().amax((0, 2, 3)))
        if images.requires_grad:
            result = tensors[real_output(graph)]
            weights = torch.randn(result.shape, generator=generator)
            gradients = torch.autograd.grad(result, [tensors[each] for each in measured], weights)
            for each, gradient in zip(measured, gradients, strict=True):
                squares[each].append(gradient.square().sum((0, 2, 3)) / result.numel())
    return {
        each: Channels(
            torch.stack(lows[each]).amin(0).double().numpy(),
            torch.stack(highs[each]).amax(0).double().numpy(),
            torch.stack(squares[each]).mean(0).sqrt().double().numpy(),
        )
        for each in measured
    }
