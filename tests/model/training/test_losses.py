from dataclasses import replace

import pytest
import torch

from sonoflow.model.training.batches import Batch
from sonoflow.model.training.losses import (
    contrast_loss,
    cross_entropy,
    decibel_loss,
    differential_loss,
    evenness_loss,
    false_point_loss,
    flat_loss,
    halo_loss,
    jamming_loss,
    movement_loss,
    reconstruction_loss,
    shadow_loss,
    texture_loss,
)
from sonoflow.model.training.recipe import fine_tuning_recipe, further_recipe, named_recipe

RAMP = (0.01 * torch.arange(8.0)[:, None] + 0.02 * torch.arange(8.0))[None, None]
NONE = (slice(0), slice(0))
TWO = (slice(0, 1), slice(1, 2))


def aiming_at(high, *, twins=NONE, annotated=NONE, moved=NONE, move=(0, 1)):
    return Batch(high, high, *[torch.ones_like(high)] * 3, twins, annotated, moved, move)


def test_an_output_that_moves_with_its_input_costs_nothing_and_a_fixed_pattern_does():
    scene = torch.rand(1, 1, 40, 40)
    output = torch.cat([scene[..., :32, :32], scene[..., 2:34, 1:33]])
    batch = aiming_at(output, moved=TWO, move=(2, 1))
    assert movement_loss(output, batch) == 0
    assert movement_loss(output + 0.1 * (torch.arange(32) % 2), batch) == pytest.approx(0.1)


def test_plain_tissue_must_keep_an_even_share_of_its_speckle_and_gain_no_dot():
    speckle = torch.rand(1, 1, 33, 32)
    batch = aiming_at(speckle)
    assert evenness_loss(0.3 * speckle, batch) == pytest.approx(0, abs=1e-4)
    assert evenness_loss(speckle * (torch.arange(32) < 16), batch) > 0.3
    assert texture_loss(0.3 * speckle, batch) == pytest.approx(0.7, abs=1e-3)
    assert texture_loss(1.2 * speckle, batch) == 0
    assert false_point_loss(speckle + 0.02, batch) == false_point_loss(speckle - 0.5, batch) == 0
    assert false_point_loss(speckle + 0.2, batch) > 0
    assert false_point_loss(speckle + 0.2, replace(batch, calm=0)) == 0


def test_a_shadow_counts_and_fine_noise_does_not():
    grey = torch.full((1, 1, 32, 32), 0.5)
    assert shadow_loss(grey - 13 / 255, aiming_at(grey)) == pytest.approx(10 / 255, abs=1e-6)
    assert shadow_loss(grey + 0.2 * (torch.arange(32) % 2 - 0.5), aiming_at(grey)) == 0


def test_a_dark_band_beside_a_line_counts_though_it_is_too_faint_for_a_shadow():
    high = torch.full((2, 1, 32, 32), 0.5)
    high[1, ..., 10] = 1
    batch, banded = aiming_at(high, annotated=TWO), high.clone()
    banded[1, ..., 13:18] -= 4 / 255
    assert halo_loss(banded, batch) > 0 == shadow_loss(banded, batch)
    assert halo_loss(high + 0.1 * torch.rand(32, 32), batch) == 0  # the twins' errors are the same
    assert halo_loss(banded, aiming_at(high)) == 0


@pytest.mark.parametrize("turn", [torch.clone, torch.t])
def test_light_and_dark_stripes_beside_a_line_do_not_cancel(turn):
    high = torch.full((2, 1, 32, 32), 0.5)

    def loss(greys):
        output = high.clone()
        output[1, 0] += turn(greys.expand(32, 32)) / 255
        return halo_loss(output, aiming_at(high, annotated=TWO)).item()

    assert loss(torch.tensor([4, -4]).repeat(16)) == pytest.approx(loss(torch.tensor(4)) / 2, rel=1e-3)


@pytest.mark.parametrize("term", ["halos", "texture"])
@pytest.mark.parametrize("recipe_for", [further_recipe, fine_tuning_recipe])
def test_a_users_run_counts_halos_and_lost_texture(recipe_for, term):
    speckle = torch.rand(1, 1, 33, 33).repeat(2, 1, 1, 1)
    batch, dimmed = aiming_at(speckle, annotated=TWO), speckle * torch.tensor([1, 0.5]).reshape(2, 1, 1, 1)
    recipe = recipe_for(named_recipe("ssc-unet")[0])
    without = replace(recipe, **{term: 0})
    assert reconstruction_loss(dimmed, batch, recipe) > reconstruction_loss(dimmed, batch, without)


def test_the_gate_may_be_past_wide_open_only_where_nothing_should_change():
    clean = aiming_at(RAMP)
    degraded, gate = replace(clean, low=RAMP + 0.1), torch.ones_like(RAMP)
    assert jamming_loss(3 * gate, clean) == jamming_loss(gate, degraded) == 0
    assert jamming_loss(3 * gate, degraded) > 2 * jamming_loss(2 * gate, degraded) > 0


def test_the_differential_loss_sees_gradients_and_no_offset():
    assert differential_loss(RAMP + 0.5, aiming_at(0 * RAMP)) == pytest.approx(0.01 + 0.02)


def test_halving_an_error_is_worth_six_decibels_in_a_mild_patch_as_in_a_bad_one():
    errors = torch.tensor([0.2, 0.8]).reshape(2, 1, 1, 1)
    for halved in ([0.5, 1], [1, 0.5]):
        less = errors * torch.tensor(halved).reshape(2, 1, 1, 1)
        gain = decibel_loss(errors, aiming_at(0 * errors)) - decibel_loss(less, aiming_at(0 * errors))
        assert gain == pytest.approx(6.02 / 2, abs=0.05)


def test_the_flat_loss_asks_for_an_open_gate_over_flat_patches_alone():
    target = torch.cat([RAMP, torch.zeros_like(RAMP)])
    openness = torch.cat([torch.zeros_like(RAMP), torch.full_like(RAMP, 2)])
    assert flat_loss(openness, target) == 0
    assert flat_loss(openness[:1], RAMP) == 0
    openness[1, 0, 0, 0] = 1
    assert flat_loss(openness, target) > 0


def test_the_papers_objectives():
    black = aiming_at(0 * RAMP)
    ssc_unet, rdc_gan = (named_recipe(name, "paper")[1] for name in ("ssc-unet", "rdc-gan"))
    assert reconstruction_loss(RAMP, black, ssc_unet) == pytest.approx(100 * 0.105 + 80 * 0.03)
    assert reconstruction_loss(RAMP, black, rdc_gan) == pytest.approx(100 * RAMP.square().mean().item())
    assert ssc_unet.adversarial == rdc_gan.adversarial == 1


def test_the_contrast_loss_is_what_lesions_lose_whatever_the_noise():
    lesions = torch.zeros_like(RAMP)
    lesions[..., :4, :4], lesions[..., 6, 6] = -0.2, 0.4
    noise = torch.rand_like(RAMP)
    target, output = torch.cat([RAMP, RAMP + lesions]), torch.cat([noise, noise + 0.75 * lesions])
    assert contrast_loss(output, aiming_at(target, twins=TWO)) == pytest.approx((0.05 + 0.1) / 2, abs=1e-6)


@pytest.mark.parametrize("real", [True, False])
def test_the_adversarial_loss_is_cross_entropy(real):
    logits = torch.linspace(-3, 5, 9)
    expected = torch.nn.functional.binary_cross_entropy(logits.sigmoid(), torch.full((9,), float(real)))
    assert cross_entropy(logits, real=real).item() == pytest.approx(expected.item(), rel=1e-4)
