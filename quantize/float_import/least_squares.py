"""Fits each convolution to its rounded input, so that it gives what the float one gives from the exact input.

A deep network may take small differences of large, similar channels, which magnifies their rounding errors.
Least squares finds the weights that magnify them least, and that undo what they can of the earlier layers'
errors. The weights are then rounded in turn, and those that remain make up for each error, as in GPTQ.
"""

import onnx_ir as ir
import torch
from torch import Tensor
from tqdm import tqdm

from sonoflow.hw.lowering.nodes import option, options_of, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.quantize.calibration import best_limits
from sonoflow.quantize.float_import.execution import compute, constants_of, integer_range, windows

Tensors = dict[ir.Value, Tensor]  # of one batch

PIXELS = 32768  # to which a layer is fitted, unless it has so many weights that it needs more
PIXELS_PER_WEIGHT = 8  # with fewer, the fit would learn the patches by heart
DAMPING = 1e-5  # of the inputs' variance. It holds the weights in place where the images say nothing of them


@torch.no_grad()
def refit(graph: OnnxGraph, batches: list[Tensor]) -> None:
    """Of a calibrated graph."""
    constants = constants_of(graph)
    exact, rounded = ([constants | {graph.input: batch} for batch in batches] for _ in range(2))
    last_reader = {tensor: node for node in graph.nodes for tensor in node.inputs if tensor}
    for node in tqdm(graph.nodes, "Fitting layers", leave=False, disable=None):
        for tensors in exact:
            tensors[node.outputs[0]] = compute(node, tensors, quantized=False)
        if node.op_type == "Conv" and (quantizer := node.inputs[1].producer()):
            _refit_layer(graph, node, quantizer, exact, rounded)
            fitted = {each: torch.tensor(stored(each)) for each in (*quantizer.inputs, node.inputs[2])}
            fitted[node.inputs[1]] = compute(quantizer, fitted)
            rounded = [tensors | fitted for tensors in rounded]
        for tensors in rounded:
            tensors[node.outputs[0]] = compute(node, tensors)
        for finished in {tensor for tensor in node.inputs if last_reader.get(tensor) is node}:
            for tensors in (*exact, *rounded):
                del tensors[finished]


def _refit_layer(
    graph: OnnxGraph, layer: ir.Node, quantizer: ir.Node, exact: list[Tensors], rounded: list[Tensors]
) -> None:
    (constant, scale, _, bits), bias = quantizer.inputs, layer.inputs[2]
    groups, taps = option(layer, "group"), stored(constant)[0].size
    if sum(tensors[layer.outputs[0]][:, 0].numel() for tensors in exact) < PIXELS_PER_WEIGHT * taps:
        return
    x, y, shares = _sample(layer, exact, rounded, max(PIXELS, PIXELS_PER_WEIGHT * taps))
    x_mean, y_mean = x @ shares[:, None], y @ shares[:, None]
    for values, mean in ((x, x_mean), (y, y_mean)):
        values.sub_(mean).mul_(shares.sqrt())
    covariance = x @ x.mT
    damping = DAMPING * covariance.diagonal(dim1=1, dim2=2).mean() + 1e-12
    inverse = torch.linalg.inv(covariance + damping * torch.eye(taps))
    weights = torch.tensor(stored(constant)).double().reshape(groups, -1, taps)
    weights += (y - weights @ x) @ x.mT @ inverse

    levels = integer_range(options_of(quantizer), torch.tensor(stored(bits)))[1]
    steps = best_limits(weights.flatten(0, 1), levels=levels, signed=True).view(groups, -1, 1) / levels
    # The weights of the strongest inputs go first, while there are still others to make up for them.
    order = covariance.diagonal(dim1=1, dim2=2).mean(0).argsort(descending=True)
    weights[..., order] = steps * _round_in_turn(
        weights[..., order] / steps, inverse[:, order[:, None], order], levels
    )
    for each, values in ((constant, weights), (scale, steps), (bias, y_mean - weights @ x_mean)):
        graph.constant(each.name, values.numpy().reshape(stored(each).shape))


def _sample(
    layer: ir.Node, exact: list[Tensors], rounded: list[Tensors], pixels: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The layer's rounded inputs and exact results at some pixels, each as (groups, values, pixels), and
    the share of all pixels that each stands for.

    Outliers are rare, and decide the weights that only they reach. So half of the pixels are drawn in
    proportion to their error.
    """
    output, kernel = layer.outputs[0], exact[0][layer.inputs[1]].shape[2:]
    pairs = list(zip(exact, rounded, strict=True))
    errors = torch.stack(
        [(compute(layer, integers) - floats[output]).square().sum(1).flatten(1) for floats, integers in pairs]
    )
    odds = errors + errors.mean() + 1e-30
    chances = (pixels * odds / odds.sum()).clamp(max=1)
    drawn = torch.rand(chances.shape, generator=torch.Generator().manual_seed(0)) < chances
    inputs, targets = list[Tensor](), list[Tensor]()
    for (floats, integers), chosen in zip(pairs, drawn, strict=True):
        inputs.append(windows(options_of(layer), integers[layer.inputs[0]], kernel).mT[chosen])
        targets.append(floats[output].flatten(2).mT[chosen])
    x, y = (
        torch.cat(each).T.double().unflatten(0, (option(layer, "group"), -1)) for each in (inputs, targets)
    )
    shares = 1 / chances[drawn].double()
    return x, y, shares / shares.sum()


def _round_in_turn(weights: Tensor, inverse_covariance: Tensor, levels: int) -> Tensor:
    shares = torch.linalg.cholesky(inverse_covariance).mT
    for tap in range(weights.shape[2]):
        error = weights[..., tap] - weights[..., tap].round().clamp(-levels, levels)
        weights[..., tap:] -= error[..., None] * shares[:, None, tap, tap:] / shares[:, tap, tap, None, None]
    return weights.round()
