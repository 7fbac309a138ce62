"""Fine-tunes a quantized graph to give what its float network gives, which needs no targets."""

from collections.abc import Callable

import onnx_ir as ir
import torch
from brevitas.function.ops_ste import tensor_clamp_ste
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from sonoflow.hw.lowering.nodes import CONVOLUTIONS, operands, options_of
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.quantize.float_import.execution import constants_of, integer_range, real_output, run
from sonoflow.quantize.float_import.placement import PIXEL_SCALE

# Each constant moves in units of its own quantizer's step, so one rate suits every network and bit width.
STEPS_PER_UPDATE = 0.02
REVIEWS = 10


class Student:
    """The constants of a quantized graph: its calibrated values, and the changes that it has learned."""

    def __init__(self, graph: OnnxGraph) -> None:
        self._start = constants_of(graph)
        self._steps: dict[ir.Value, Tensor] = {}  # of the weights and biases
        self._levels: dict[ir.Value, int] = {}  # above zero, for each activation's scale
        for node in graph.nodes:
            if node.op_type in CONVOLUTIONS and (quantizer := node.inputs[1].producer()):
                weights, scale = quantizer.inputs[:2]
                self._steps[weights] = self._start[scale]
                self._steps[node.inputs[2]] = (
                    self._start[scale]
                    .flatten()
                    .repeat(len(self._start[node.inputs[2]]) // self._start[scale].numel())
                )
            elif node.op_type == "Quant" and operands(node) and node.inputs[1].name != PIXEL_SCALE:
                self._levels[node.inputs[1]] = integer_range(options_of(node), self._start[node.inputs[3]])[1]
        self.changes = {
            name: torch.zeros_like(self._start[name], requires_grad=True)
            for name in self._steps | self._levels
        }

    def constants(self) -> dict[ir.Value, Tensor]:
        start, changes = self._start, self.changes
        return (
            start
            | {name: start[name] + step * changes[name] for name, step in self._steps.items()}
            | {name: start[name] * (changes[name] / levels).exp() for name, levels in self._levels.items()}
        )


def fine_tune(
    graph: OnnxGraph, network: OnnxGraph, draw: Callable[[], Tensor], review: list[Tensor], *, steps: int
) -> None:
    """`draw` gives batches. `graph` keeps the constants that did best on `review`, be they the first ones."""
    student = Student(graph)
    if not student.changes:
        return
    optimizer = torch.optim.Adam(student.changes.values(), eps=1e-12)
    least = torch.inf
    for step in tqdm(range(steps + 1), "Fine-tuning", leave=False, disable=None):
        if step:
            optimizer.param_groups[0]["lr"] = STEPS_PER_UPDATE * (1 - (step - 1) / steps)
            optimizer.zero_grad()
            _loss(graph, student.constants(), network, draw()).backward()
            optimizer.step()
        if step % max(steps // REVIEWS, 20) == 0 or step == steps:
            with torch.no_grad():
                if (
                    error := sum(
                        _loss(graph, student.constants(), network, images).item() for images in review
                    )
                ) < least:
                    least = error
                    for constant, values in student.constants().items():
                        graph.constant(constant.name, values.numpy(), None)


@torch.no_grad()
def review_error(graph: OnnxGraph, network: OnnxGraph, review: list[Tensor]) -> float:
    """What the fine-tuning would start from."""
    return sum(_loss(graph, constants_of(graph), network, images).item() for images in review)


def _loss(graph: OnnxGraph, constants: dict[ir.Value, Tensor], network: OnnxGraph, images: Tensor) -> Tensor:
    distance = _class_distance if network.gives_classes else _image_distance
    target = run(network, constants_of(network), images)[real_output(network)]
    return distance(run(graph, constants, images)[real_output(graph)], target)


def _image_distance(output: Tensor, target: Tensor) -> Tensor:
    """Both end up clipped, but a pixel that is wrongly past black or white must still be pulled back."""
    return functional.mse_loss(
        tensor_clamp_ste(output, torch.tensor(0.0), torch.tensor(1.0)), target.clamp(0, 1)
    )


def _class_distance(scores: Tensor, target: Tensor) -> Tensor:
    return functional.kl_div(scores.log_softmax(1), target.softmax(1), reduction="none").sum(1).mean()
