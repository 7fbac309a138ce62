"""Chooses where each quantizer starts to clip."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from sonoflow.model.networks.generators import Generator, Stream, Tone
from sonoflow.quantize.twin import Convolution

SAMPLES = 200_000  # of each activation


def best_limits(rows: Tensor, *, levels: int, signed: bool) -> Tensor:
    """For each row, the limit that rounds it to `levels` steps above zero with the least squared error."""
    candidates = rows.abs().amax(1).clamp(min=1e-6) * torch.logspace(-1, 0, 40)[:, None]

    def error(limits: Tensor) -> Tensor:
        step = limits[:, None] / levels
        return ((rows / step).round().clamp(-levels * signed, levels) * step - rows).square().sum(1)

    best = torch.stack([error(limits) for limits in candidates]).argmin(0, keepdim=True)
    return candidates.gather(0, best)[0]


@torch.no_grad()
def calibrate(network: Generator, bits: dict[str, int], images: Tensor) -> dict[str, Tensor]:
    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)
    generator = torch.Generator().manual_seed(0)

    def record(stream: nn.Module, _: object, values: Tensor) -> None:
        seen[stream].append(values.flatten()[torch.randint(values.numel(), (SAMPLES,), generator=generator)])

    hooks = [
        module.register_forward_hook(record) for module in network.modules() if isinstance(module, Stream)
    ]
    for module in network.modules():
        module.training = isinstance(module, Tone)  # as these are training's views
    network(images)
    network.eval()
    for hook in hooks:
        hook.remove()

    limits = {}
    for name, module in network.named_modules():
        if isinstance(module, Convolution):
            channels = module.weight.transpose(0, 1) if module.transposed else module.weight
            limits[name] = best_limits(channels.flatten(1), levels=2 ** (bits[name] - 1) - 1, signed=True)
        elif isinstance(module, Stream):
            levels = 2 ** (bits[name] - module.signed) - 1
            limits[name] = best_limits(torch.cat(seen[module])[None], levels=levels, signed=module.signed)
    return limits
