"""The terms of the objective. Images are batches in the range 0 to 1."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, max_pool2d, softplus

from sonoflow.model.evaluation.targets import DOT_REACH
from sonoflow.model.training.batches import Batch
from sonoflow.model.training.recipe import Recipe

NEGLIGIBLE_MSE = (3 / 255) ** 2
UNSEEN_PEAK = 12 / 255  # a brighter error stands out from the texture that is kept
UNSEEN_BEAD = 18 / 255  # likewise in uneven tissue, whose own shape cannot be known so well
UNSEEN_SHADOW = 3 / 255
HOLLOW_DEPTH = 20 / 255  # below the 36×36 pixels round it
WIDE_OPEN = 1.15  # the gate before its clip at one
WORST_PIXELS = 8
HALO_LENGTH = 32  # pixels along a line, over which speckle averages out and a band beside it does not
GATE_LESSON = 0.2  # the weight of the gate's first lesson, beside the estimate's
PADDED = 6  # pixels at a patch's edge that see much of the padding, which does not move with the patch


def l1_loss(output: Tensor, batch: Batch) -> Tensor:
    return ((output - batch.high).abs() * batch.emphasis).mean()


def mse_loss(output: Tensor, batch: Batch) -> Tensor:
    return (output - batch.high).square().mean()


def decibel_loss(output: Tensor, batch: Batch) -> Tensor:
    """Each patch's squared error on a log scale, so that raw speckle does not drown out milder cases."""
    return 10 * torch.log10(1 + (output - batch.high).square().mean((1, 2, 3)) / NEGLIGIBLE_MSE).mean()


def differential_loss(output: Tensor, batch: Batch) -> Tensor:
    """The SSC U-Net paper's: the error of the vertical gradient plus that of the horizontal one."""
    error, emphasis = output - batch.high, batch.emphasis
    down, across = error.diff(dim=2) * emphasis[:, :, 1:], error.diff(dim=3) * emphasis[..., 1:]
    return down.abs().mean() + across.abs().mean()


def contrast_loss(output: Tensor, batch: Batch) -> Tensor:
    """How far the output's answer to the planted lesions is from their true contrast.

    Twins share their speckle, so the difference of their outputs is the lesions' effect alone. Pixel
    losses would give up a small lesion for a little less noise everywhere else.
    """
    plain, planted = batch.twins
    true = batch.high[planted] - batch.high[plain]
    error = (output[planted] - output[plain] - true).abs()
    # Cysts and spots count alike, though a cyst has many times the pixels.
    kinds = [(error * inside).sum() / inside.sum().clamp(min=0.1) for inside in (true.relu(), (-true).relu())]
    return torch.stack(kinds).mean()


def halo_loss(output: Tensor, batch: Batch) -> Tensor:
    """How far annotations change the mean grey of the tissue beside them.

    Such a band is too narrow for the shadow loss, and too faint for the pixel losses to find under speckle.
    It differs from one column to the next with the strides' phase, so it is averaged only along its length.
    """
    plain, annotated = batch.annotated
    change = (output[annotated] - output[plain]) * (batch.high[annotated] == batch.high[plain])
    bands = torch.cat([avg_pool2d(each, (HALO_LENGTH, 1), stride=1) for each in (change, change.mT)])
    return bands.abs().sum() / max(bands.numel(), 1)


def movement_loss(output: Tensor, batch: Batch) -> Tensor:
    """How far the output is from moving with its input. A network with strides flickers without this."""
    (still, moved), (down, across), end = batch.moved, batch.move, output.shape[-1] - PADDED
    before = output[still, :, PADDED + down : end, PADDED + across : end]
    after = output[moved, :, PADDED : end - down, PADDED : end - across]
    return (after - before).abs().mean() if before.numel() else output.new_zeros(())


def evenness_loss(output: Tensor, batch: Batch) -> Tensor:
    """How much the share of the speckle that plain tissue keeps differs from place to place in a patch."""
    kept, usual, calm = _speckle_kept(output, batch)
    return ((kept - usual).abs() * calm).mean()


def texture_loss(output: Tensor, batch: Batch) -> Tensor:
    """How much less speckle plain tissue keeps than its target. A user's pairs wipe out mild speckle."""
    (_, usual, calm), (_, wanted, _) = (_speckle_kept(image, batch) for image in (output, batch.high))
    return ((wanted - usual).relu() * calm).mean()


def _speckle_kept(image: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The share in each neighbourhood, its mean over a patch's plain tissue, and where that tissue is."""

    def local_mean(values: Tensor) -> Tensor:
        return avg_pool2d(avg_pool2d(values, 8), 2, stride=1)

    before, after = batch.low.diff(dim=2), image.diff(dim=2)
    kept = local_mean(before * after) / (local_mean(before * before) + 1e-6)
    calm = local_mean(batch.calm[:, :, 1:]) == 1
    return kept, (kept * calm).sum((2, 3), keepdim=True) / calm.sum((2, 3), keepdim=True).clamp(min=1), calm


def false_point_loss(output: Tensor, batch: Batch) -> Tensor:
    """How far plain tissue is brighter than it should be, where that would show as a dot."""
    return ((output - batch.high - UNSEEN_PEAK).relu() * batch.calm).mean()


def bead_loss(output: Tensor, batch: Batch) -> Tensor:
    """How far a grain of a layer's or a streak's speckle has been drawn as a point."""
    return ((output - batch.high - UNSEEN_BEAD).relu() * batch.scattering).mean()


def dot_loss(output: Tensor, batch: Batch) -> Tensor:
    """How far tissue with no reflector has dots that stand out more than the target's.

    A dot need not be too bright to mislead. It is enough that it is sharper than the streak that it was.
    """
    allowed = _prominence(batch.high).clamp(min=UNSEEN_BEAD)
    return ((_prominence(output) - allowed).relu() * batch.scattering).mean()


def _prominence(image: Tensor) -> Tensor:
    """Each pixel's height above the highest short row or column that fits beneath it: a top-hat filter."""

    def along(axis: int, pick: Callable[[Tensor, Tensor], Tensor], values: Tensor) -> Tensor:
        return reduce(pick, (values.roll(shift, axis) for shift in range(-DOT_REACH, DOT_REACH + 1)))

    openings = [along(axis, torch.maximum, along(axis, torch.minimum, image.detach())) for axis in (2, 3)]
    return image - torch.maximum(*openings)


def peak_loss(output: Tensor, batch: Batch) -> Tensor:
    """How far a reflector's echo is from its true height, to within a pixel of its place.

    The place is uncertain, so pixel losses would rather draw a lower and wider echo.
    """
    high = batch.high
    stands_out = (high == max_pool2d(high, 3, 1, 1)) & (high > avg_pool2d(high, 5, 1, 2) + UNSEEN_PEAK)
    peaks = stands_out & (batch.emphasis > 1) & (batch.scattering == 0)
    return ((max_pool2d(output, 3, 1, 1) - high).abs() * peaks).mean()


def hollow_loss(output: Tensor, batch: Batch) -> Tensor:
    """The error inside cysts, which the other terms would rather fill in a little than draw falsely."""
    near = avg_pool2d(batch.high, 4)
    hollow = near < avg_pool2d(near, 9, 1, 4, count_include_pad=False) - HOLLOW_DEPTH
    return ((avg_pool2d(output, 4) - near).abs() * hollow * avg_pool2d(batch.scattering, 4)).mean()


def shadow_loss(output: Tensor, batch: Batch) -> Tensor:
    """How far the mean grey of a neighbourhood is from the target's, where that would show."""
    drift = avg_pool2d(avg_pool2d(output - batch.high, 4), 4, stride=1)
    return (drift.abs() - UNSEEN_SHADOW).relu().mean()


def flat_loss(openness: Tensor, target: Tensor) -> Tensor:
    """How far the gate is from wide open, at the worst pixels of each patch that is all one grey.

    A pixel loss overlooks a frame's four corners, and leaves no margin for rounding to eat into.
    """
    flat = target.amax((1, 2, 3)) == target.amin((1, 2, 3))
    shortfall = (WIDE_OPEN - openness[flat]).relu().flatten(1)
    return shortfall.topk(WORST_PIXELS).values.mean(1).sum() / len(target)


def jamming_loss(openness: Tensor, batch: Batch) -> Tensor:
    """How far the gate is past wide open, where the input should change.

    Where a target has finer grain than the estimate can draw, the input is the better of the two. The pixel
    losses then push the gate on through its clip, until it is stuck open for every image.
    """
    past = (openness - 1).relu()
    return ((past + past.square()) * (batch.low != batch.high)).mean()  # the square outgrows any push


def reconstruction_loss(output: Tensor, batch: Batch, recipe: Recipe) -> Tensor:
    terms = [
        (recipe.l1, l1_loss),
        (recipe.differential, differential_loss),
        (recipe.mse, mse_loss),
        (recipe.decibels, decibel_loss),
        (recipe.contrast, contrast_loss),
        (recipe.halos, halo_loss),
        (recipe.movement, movement_loss),
        (recipe.evenness, evenness_loss),
        (recipe.texture, texture_loss),
        (recipe.false_points, false_point_loss),
        (recipe.beads, bead_loss),
        (recipe.peaks, peak_loss),
        (recipe.dots, dot_loss),
        (recipe.hollows, hollow_loss),
        (recipe.shadows, shadow_loss),
    ]
    return sum((weight * loss(output, batch) for weight, loss in terms if weight), output.new_zeros(()))


def objective(
    output: Tensor, gates: list[Tensor], batch: Batch, recipe: Recipe, *, first_lessons: bool
) -> Tensor:
    """All but the adversary's term. `gates` is what `watching_gates` saw."""
    loss = reconstruction_loss(output, batch, replace(recipe, movement=0) if first_lessons else recipe)
    for channels in gates:
        estimate, openness = channels.split(1, dim=1)
        if first_lessons:
            unchanged = (batch.low == batch.high).float().mean((1, 2, 3), keepdim=True)
            misjudged = (openness - (recipe.keep + (1 - recipe.keep) * unchanged)).square().mean()
            loss = loss + recipe.l1 * (l1_loss(estimate, batch) + GATE_LESSON * misjudged)
        else:
            loss = loss + recipe.flat * flat_loss(openness, batch.high)
            loss = loss + recipe.jamming * jamming_loss(openness, batch)
    return loss


def cross_entropy(logits: Tensor, *, real: bool) -> Tensor:
    return softplus(-logits if real else logits).mean()
