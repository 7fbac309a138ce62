from dataclasses import replace
from pathlib import Path

import pytest
import torch
from support.training import TINY_RDC, TINY_UNET

from sonoflow.board.errors import UsageError
from sonoflow.model.networks.architecture import DEFAULT, PAPER, Architecture
from sonoflow.model.networks.checkpoint import Checkpoint, Description
from sonoflow.model.networks.discriminators import ProjectionDiscriminator
from sonoflow.model.networks.generators import Stage, create
from sonoflow.model.networks.inference import restore, weights_of
from sonoflow.model.networks.inheritance import reshaped


def test_the_papers_ssc_unet_has_the_weights_that_its_layers_add_up_to():
    kernels = sum(p.numel() for p in create(PAPER["ssc-unet"]).parameters() if p.ndim == 4)
    encoders, decoders = 9 * (16 + 16 * 32 + 32 * 64), 16 * (128 * 32 + 32 * 16 + 16)
    assert kernels == encoders + 9 * 64 * 64 + decoders


@pytest.mark.parametrize(
    ("name", "inputs"),
    [("ssc-unet", [128, 32, 16]), ("unet", [128, 64, 32]), ("encoder-decoder", [64, 32, 16])],
)
def test_skips_widen_the_decoders_that_they_join(name, inputs):
    layers = [m for m in create(PAPER[name]).modules() if isinstance(m, torch.nn.ConvTranspose2d)]
    assert [layer.in_channels for layer in layers] == inputs


@pytest.mark.parametrize("architecture", [*DEFAULT.values(), replace(TINY_RDC, fusion=False)], ids=str)
def test_the_halo_is_the_farthest_input_that_changes_an_output(architecture):
    network, scale = create(architecture).eval(), architecture.scale
    image = torch.rand(1, 1, 32, 96, generator=torch.Generator().manual_seed(0), requires_grad=True)
    output = network(image)
    assert output.shape == (1, 1, 32 * scale, 96 * scale)
    reaches = []
    for column in range(48 * scale, 48 * scale + 8):
        (gradient,) = torch.autograd.grad(output[..., column].sum(), image, retain_graph=True)
        reaches.append((gradient.abs().sum((0, 1, 2)).nonzero() - column // scale).abs().max())
    assert max(reaches) == architecture.halo


@pytest.mark.parametrize("projection", [True, False])
def test_only_projection_shows_the_discriminator_the_small_image(projection):
    discriminator, image = ProjectionDiscriminator(2, projection=projection), torch.rand(1, 1, 32, 32)
    dark, bright = (discriminator(torch.full((1, 1, 8, 8), grey), image) for grey in (0.0, 1.0))
    assert (dark != bright).item() == projection


@pytest.mark.parametrize(("gate", "kept"), [(-1, 0), (0.25, 0.25), (2, 1)])
@torch.no_grad()
def test_the_gate_mixes_the_input_with_the_estimate(gate, kept):
    network, image = create(TINY_UNET).eval(), torch.rand(1, 1, 16, 16)
    network.decoders[2].weight.zero_()
    network.decoders[2].bias.copy_(
        (torch.tensor([0.6, gate]) - network.gate.offsets.ravel()) / network.gate.gains.ravel()
    )
    torch.testing.assert_close(network(image), kept * image + (1 - kept) * 0.6)


def test_a_gate_that_is_stuck_open_still_learns():
    network, image = create(TINY_UNET), torch.rand(2, 1, 16, 16)
    network.decoders[2].bias.data[1] = 100
    network(image).square().sum().backward()
    assert network.decoders[2].bias.grad[1] != 0


def test_the_papers_networks_have_no_gate():
    assert [name for name, network in DEFAULT.items() if network.gated] == [
        "ssc-unet",
        "unet",
        "encoder-decoder",
    ]
    assert not any(network.gated for network in PAPER.values())


def test_wrong_widths_are_refused():
    with pytest.raises(UsageError, match="unet takes 3 positive widths"):
        Architecture("unet", (12, 24))


def trained_a_little(architecture):
    network = create(architecture)
    network(torch.rand(4, 1, 32, 32))  # so that its norms have statistics
    return network.eval()


@pytest.mark.parametrize(("name", "widths"), [("unet", (12, 24, 36)), ("unet", (15, 30, 40))])
def test_a_child_with_more_skips_or_channels_starts_as_its_parent(name, widths):
    parent, architecture = trained_a_little(DEFAULT["ssc-unet"]), replace(DEFAULT[name], widths=widths)
    stored = Checkpoint(Description(parent.architecture), weights_of(parent), {})
    restore(child := create(architecture).eval(), reshaped(stored, architecture).float_weights, Path("child"))
    image = torch.rand(1, 1, 32, 48)
    torch.testing.assert_close(child(image), parent(image))


def test_training_with_fixed_norms_computes_what_evaluation_does():
    network, image = trained_a_little(DEFAULT["unet"]), torch.rand(2, 1, 32, 48)
    expected = network(image)
    for stage in (module for module in network.modules() if isinstance(module, Stage)):
        stage.training = True
    torch.testing.assert_close(network(image), expected)
