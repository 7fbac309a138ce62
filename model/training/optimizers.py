"""The optimizers and the learning-rate schedule."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from sonoflow.model.training.recipe import Recipe

WARM_UP_SHARE = 0.02


def orthogonalised(matrix: Tensor) -> Tensor:
    """Brings every singular value near one, by the quintic Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised steps (Jordan et al., 2024), for convolutions.

    torch's own takes only matrices, and computes in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(
        self, kernels: Iterable[Tensor], *, lr: float, momentum: float = 0.9, decay: float = 0.03
    ) -> None:
        super().__init__(kernels, {"lr": lr, "momentum": momentum, "decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                average = self.state[kernel].setdefault("average", torch.zeros_like(kernel))
                average.lerp_(kernel.grad, 1 - group["momentum"])
                direction = orthogonalised(kernel.grad.lerp(average, group["momentum"]).flatten(1))
                # A step as long as Adam's, so that they share a rate.
                size = 0.2 * max(direction.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["decay"])
                kernel.sub_(direction.reshape(kernel.shape), alpha=group["lr"] * size)


def create_optimizers(network: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    def is_hidden_kernel(parameter: Tensor) -> bool:
        return recipe.optimizer == "muon" and parameter.ndim == 4 and min(parameter.shape[:2]) > 2

    kernels = [parameter for parameter in network.parameters() if is_hidden_kernel(parameter)]
    others = [parameter for parameter in network.parameters() if not is_hidden_kernel(parameter)]
    adam = torch.optim.Adam(others, recipe.learning_rate, fused=True)
    return [adam, Muon(kernels, lr=recipe.learning_rate)] if kernels else [adam]


def learning_rate(recipe: Recipe, step: int) -> float:
    progress = step / recipe.steps
    if recipe.decay == "exponential":
        return recipe.learning_rate * 0.1**progress
    return recipe.learning_rate * min((step + 1) / (WARM_UP_SHARE * recipe.steps), 1 - progress)
