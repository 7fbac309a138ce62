"""What each study compares. Its methods differ only in what their names say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import nn

from sonoflow.model.networks.architecture import DEFAULT, PAPER
from sonoflow.model.networks.generators import ResidualDenseNetwork, UNet
from sonoflow.model.study.rivals import SRCNN, OverBicubic, SRResNet
from sonoflow.model.training.recipe import Recipe, RecipeName, default_recipe

FULL = "SSC U-Net"
NO_DIFFERENTIAL = "SSC U-Net, no differential loss"
SRGAN_ADVERSARIAL = 1e-3 / 4  # beside an MSE of 1. SRGAN's 0.001 is for images that span -1 to 1


@dataclass(frozen=True)
class Method:
    name: str
    network: Callable[[], nn.Module]
    recipe: Recipe

    def untrained(self) -> nn.Module:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.recipe.seed)
            return self.network()


def study_recipe(paper: str, kind: RecipeName) -> Recipe:
    """Always the paper's objective. The default trains it in minutes on a CPU."""
    recipe = default_recipe(PAPER[paper])
    if kind == "paper":
        return recipe
    ours = default_recipe(DEFAULT[paper])
    return replace(
        recipe,
        steps=300,
        patch=64,
        batch=ours.batch,
        optimizer=ours.optimizer,
        learning_rate=ours.learning_rate,
        decay=ours.decay,
        norm_steps=ours.norm_steps,
        discriminator_width=ours.discriminator_width,
    )


def enhancement_methods(recipe: Recipe) -> list[Method]:
    ssc = partial(UNet, PAPER["ssc-unet"])
    return [
        Method("Encoder-decoder", partial(UNet, PAPER["encoder-decoder"]), recipe),
        Method("U-Net", partial(UNet, PAPER["unet"]), recipe),
        Method(FULL, ssc, recipe),
        Method(NO_DIFFERENTIAL, ssc, replace(recipe, differential=0)),
        Method("SSC U-Net, no adversarial loss", ssc, replace(recipe, adversarial=0)),
    ]


def enlargement_methods(recipe: Recipe, kind: RecipeName) -> list[Method]:
    short = kind != "paper"
    shape = replace((DEFAULT if short else PAPER)["rdc-gan"], paper=True)
    fused = partial(ResidualDenseNetwork, shape)
    unfused = partial(ResidualDenseNetwork, replace(shape, fusion=False))
    plain = partial(SRResNet, shape.widths[0], shape.blocks if short else 16)
    unconditional, no_gan = replace(recipe, projection=False), replace(recipe, adversarial=0)

    def method(name: str, network: Callable[[], nn.Module], recipe: Recipe) -> Method:
        return Method(name, (lambda: OverBicubic(network())) if short else network, recipe)

    return [
        method("SRCNN", SRCNN, no_gan),
        method("SRGAN", plain, replace(unconditional, adversarial=recipe.mse * SRGAN_ADVERSARIAL)),
        method("RDC-GAN", fused, recipe),
        method("RDC-GAN, no fusion", unfused, recipe),
        method("RDC-GAN, no projection", fused, unconditional),
        method("RDC-GAN, no fusion or projection", unfused, unconditional),
        method("RDC-GAN, plain blocks", plain, recipe),
        method("RDC-GAN, plain blocks, no projection", plain, unconditional),
        method("RDC-GAN, no adversarial loss", fused, no_gan),
    ]
