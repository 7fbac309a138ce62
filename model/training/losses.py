"""The terms of the objective. Images are batches in the range 0 to 1."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import l1_loss, mse_loss, softplus

from sonoflow.model.training.batches import Batch
from sonoflow.model.training.recipe import Recipe

NEGLIGIBLE_MSE = (5 / 255) ** 2
WIDE_OPEN = 1.15  # the gate before its clip at one
WORST_PIXELS = 8


def decibel_loss(output: Tensor, target: Tensor) -> Tensor:
    """Each patch's squared error on a log scale, so that raw speckle does not drown out milder cases."""
    return 10 * torch.log10(1 + (output - target).square().mean((1, 2, 3)) / NEGLIGIBLE_MSE).mean()


def differential_loss(output: Tensor, target: Tensor) -> Tensor:
    """The error of the vertical gradient plus that of the horizontal one."""
    error = output - target
    return error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()


def flat_loss(openness: Tensor, target: Tensor) -> Tensor:
    """How far the gate is from wide open, at the worst pixels of each patch that is all one grey.

    A pixel loss overlooks a frame's four corners, and leaves no margin for rounding to eat into.
    """
    flat = target.amax((1, 2, 3)) == target.amin((1, 2, 3))
    shortfall = (WIDE_OPEN - openness[flat]).relu().flatten(1)
    return shortfall.topk(WORST_PIXELS).values.mean(1).sum() / len(target)


def contrast_loss(output: Tensor, target: Tensor, twins: int) -> Tensor:
    """How far the output's answer to the planted findings is from their true contrast.

    Twins share their speckle, so the difference of their outputs is the findings' effect alone. Pixel
    losses would give up a small finding for a little less noise everywhere else.
    """
    true = target[-twins:] - target[:twins]
    error = (output[-twins:] - output[:twins] - true).abs()
    # Cysts and spots count alike, though a cyst has many times the pixels.
    kinds = [(error * inside).sum() / inside.sum().clamp(min=1) for inside in (true < 0, true > 0)]
    return torch.stack(kinds).mean()


def reconstruction_loss(output: Tensor, batch: Batch, recipe: Recipe) -> Tensor:
    terms: list[tuple[float, Callable[[Tensor, Tensor], Tensor]]]
    terms = [
        (recipe.l1, l1_loss),
        (recipe.differential, differential_loss),
        (recipe.mse, mse_loss),
        (recipe.decibels, decibel_loss),
    ]
    total = sum((weight * loss(output, batch.high) for weight, loss in terms if weight), output.new_zeros(()))
    if recipe.contrast and batch.twins:
        total = total + recipe.contrast * contrast_loss(output, batch.high, batch.twins)
    return total


def cross_entropy(logits: Tensor, *, real: bool) -> Tensor:
    return softplus(-logits if real else logits).mean()
