"""Splits the channels that one quantizer cannot follow, such as those with large outliers.

A channel's range is cut into pieces, narrow near zero and wide far from it. Each piece becomes a channel with
all the levels of an unsigned quantizer, and the convolution adds the pieces up with copies of its weights.
The float result is the same, but that layer costs more hardware.
"""

import numpy as np
import onnx_ir as ir
from torch import Tensor

from sonoflow.hw.lowering.nodes import make_node, option, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.quantize.float_import.equalisation import apply_to_input
from sonoflow.quantize.float_import.statistics import Channels, measure_channels

LEVELS = 255
# What the rounding of all layers' inputs may add to the result, as a root mean square. That is 42 dB.
ALLOWED_NOISE = 2 / 255
MOST_PIECES = 8  # on each side of zero
# The narrow pieces take the commonest values, so the pieces need not grow in proportion to the noise.
GROWTH = 0.6
NO_LIMIT = 1e30
MOST_GAIN = 1.6


def with_brighter_copies(batches: list[Tensor]) -> list[Tensor]:
    """Outliers grow with the image's brightness, and the next image may be brighter than any of these."""
    copied = batches[: len(batches) // 2]
    gains = np.linspace(MOST_GAIN, 1, len(copied), endpoint=False).tolist()
    white = max(batch.max() for batch in batches)
    return batches + [(gain * batch).clamp(max=white) for gain, batch in zip(gains, copied, strict=True)]


def with_split_channels(network: OnnxGraph, batches: list[Tensor]) -> OnnxGraph:
    """A copy of a float graph, for 8-bit activations."""
    graph = network.copy()
    seen = measure_channels(graph, batches)
    layers = [
        node
        for node in graph.nodes
        if node.op_type == "Conv" and option(node, "group") == 1 and node.inputs[0].producer()
    ]
    for layer in layers:
        # The layers' errors are independent, so their squares add up.
        channels, allowed = seen[layer.inputs[0]], ALLOWED_NOISE / np.sqrt(len(layers))
        if np.linalg.norm(_rounding_noise(2 * channels.influence)) > allowed:
            _split(graph, layer, seen, allowed / np.sqrt(len(channels.peak)))
    graph.prune()
    return graph


def _rounding_noise(span: np.ndarray) -> np.ndarray:
    return span / LEVELS / np.sqrt(12)


def _before_prelu(tensor: ir.Value, count: int) -> tuple[ir.Value, np.ndarray]:
    """The tensor to cut, and what multiplies each of its channels below zero.

    A PReLU with a negative slope reaches each of its levels twice, which would double a piece's thresholds.
    """
    node = tensor.producer()
    if node and node.op_type == "PRelu":
        return node.inputs[0], np.broadcast_to(stored(node.inputs[1]).ravel(), count)
    return tensor, np.ones(count)


def _split(graph: OnnxGraph, layer: ir.Node, seen: dict[ir.Value, Channels], allowed: float) -> None:
    """`allowed` is the noise that each channel may add to the result."""
    channels, pieces = seen[layer.inputs[0]], []
    whole, slopes = _before_prelu(layer.inputs[0], len(channels.peak))
    highs, lows = seen[whole].high + 1e-12, seen[whole].low
    for channel, (peak, sensitivity) in enumerate(zip(channels.peak, channels.sensitivity, strict=True)):
        # A gain turns one side of zero into a positive size, and its sign goes into the weights.
        slope = slopes[channel]
        for gain, sign, end in ((1, 1, highs[channel]), (-abs(slope), -np.sign(slope), lows[channel])):
            # Beside an outlier, the other side of zero may be tiny and still matter.
            if (reach := gain * end) > peak / LEVELS or sensitivity * reach > allowed:
                excess = _rounding_noise(sensitivity * reach) / allowed
                count = int(np.ceil(excess**GROWTH).clip(1, MOST_PIECES))
                starts = reach * (np.arange(count) / count) ** 2
                spans = zip(starts, np.diff(starts, append=NO_LIMIT), strict=True)
                pieces += [(channel, gain, sign, *span) for span in spans]
    sources, gains, signs, starts, widths = map(np.array, zip(*pieces, strict=True))

    name = f"{layer.outputs[0].name}.split"
    picked = graph.constant(f"{name}.sources", sources, np.int64)
    layer.prepend(copies := make_node("Gather", [whole, picked], name, axis=1))
    layer.replace_input_with(0, copies.outputs[0])
    for op, numbers in (("Mul", gains), ("Sub", starts), ("Max", np.zeros_like(starts)), ("Min", widths)):
        apply_to_input(graph, op, layer, layer.inputs[0], numbers)
    weights = stored(layer.inputs[1])[:, sources] * signs[:, None, None]
    layer.replace_input_with(1, graph.constant(f"{name}.weights", weights))
