"""Calibration: chooses each quantizer's scale from what the float network computes on the user's images."""

from collections import defaultdict

import onnx_ir as ir
import torch
from torch import Tensor

from sonoflow.hw.lowering.nodes import operands, options_of, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.quantize.calibration import best_limits
from sonoflow.quantize.float_import.equalisation import equalise
from sonoflow.quantize.float_import.execution import constants_of, integer_range, run
from sonoflow.quantize.float_import.placement import PIXEL_SCALE
from sonoflow.quantize.float_import.statistics import measure_channels

SAMPLES = 4096  # of each activation, from each batch


@torch.no_grad()
def calibrate(graph: OnnxGraph, batches: list[Tensor], *, migration: float) -> None:
    equalise(graph, measure_channels(graph, batches), migration)
    quantizers = [
        node for node in graph.nodes if node.op_type == "Quant" and node.inputs[1].name != PIXEL_SCALE
    ]
    activations = [node for node in quantizers if operands(node)]
    generator, constants = torch.Generator().manual_seed(0), constants_of(graph)
    seen: dict[ir.Value, list[Tensor]] = defaultdict(list)
    for batch in batches:
        tensors = run(graph, constants, batch, quantized=False)
        for node in activations:
            values = tensors[node.inputs[0]].flatten()
            sample = values[torch.randint(len(values), (SAMPLES,), generator=generator)]
            seen[node.inputs[1]] += [sample, torch.stack(values.aminmax())]

    for node in {node.inputs[1]: node for node in quantizers}.values():
        if node in activations:
            _set_scale(graph, node, torch.cat(seen[node.inputs[1]])[None])
        else:
            weights, scales = (torch.tensor(stored(name)) for name in node.inputs[:2])
            _set_scale(graph, node, weights.transpose(0, int(len(scales) == 1)).reshape(scales.numel(), -1))


def _set_scale(graph: OnnxGraph, quantizer: ir.Node, rows: Tensor) -> None:
    """Each row holds the values that one scale is for."""
    _, scale, _, bits = quantizer.inputs
    low, high = integer_range(options_of(quantizer), torch.tensor(stored(bits)))
    limits = best_limits(rows, levels=high, signed=low < 0)
    graph.constant(scale.name, (limits / high).numpy().reshape(stored(scale).shape))
