"""What a network is shown, and what it is asked to give."""

import numpy as np
import pytest
import torch
from scipy.signal import peak_widths
from support.training import TINY_RDC, TINY_UNET, quick_recipe, smooth_scans

from sonoflow.board.errors import SonoflowError
from sonoflow.model.data.scans import Scan
from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.simulation.medium import Medium
from sonoflow.model.simulation.probe import Probe
from sonoflow.model.training.batches import Batches
from sonoflow.model.training.recipe import Recipe
from sonoflow.model.training.views import simulated_view

SCANS = smooth_scans(6)
CPU = torch.device("cpu")


def batches(scans=SCANS, network=TINY_UNET, **settings):
    return Batches(TrainingSet(scans, SCANS, network.scale), quick_recipe(network, **settings))


def first_batch(*arguments, step=0, rank=0, **settings):
    return batches(*arguments, **settings).batch(step, rank=rank, device=CPU)


def wire_in_tissue(probe):
    medium = Medium.of_tissue(np.full((128, 128), 110.0), probe.dynamic_range_db)
    medium.add_point((20, 64), -3)
    return simulated_view(medium, probe, Recipe(), np.random.default_rng(0))


def test_a_target_is_sharper_and_keeps_a_share_of_the_inputs_own_speckle():
    view = wire_in_tissue(Probe(4, 10, focus=0.3, dynamic_range_db=58))
    low, high = (peak_widths(10 ** (side[20] / 255 * 58 / 20), [64])[0] for side in (view.low, view.high))
    assert high / low == pytest.approx(Recipe.sharper_beam, abs=0.04)
    low, high = (side[48:112].ravel() for side in (view.low, view.high))
    assert np.corrcoef(low, high)[0, 1] > 0.99
    assert high.std() / low.std() == pytest.approx(Recipe.keep, abs=0.02)
    assert high.mean() == pytest.approx(low.mean(), abs=1)
    assert view.emphasis[20, 64] > 5 and view.emphasis[80, 64] == 1


def test_milder_speckle_keeps_its_texture_and_a_filtered_image_is_its_own_target():
    assert wire_in_tissue(Probe(2, 4, looks=4)).high[48:112].std() == pytest.approx(
        Recipe.least_texture, abs=0.3
    )
    filtered = wire_in_tissue(Probe(1.5, 3, looks=8, smoothing=1.2))
    assert np.array_equal(filtered.low, filtered.high)


def test_the_bright_structures_of_a_clean_scan_can_count_more():
    batch = first_batch(
        clean_share=1, probe_share=0, marked_share=0, twin_share=0, clean_emphasis=60, batch=32
    )
    emphasised = batch.emphasis > 1
    assert 0 < emphasised.float().mean() < 0.6
    assert batch.high[emphasised].mean() > batch.high[~emphasised].mean()


def test_lesions_show_on_both_sides_and_leave_the_speckle_alone():
    view = wire_in_tissue(Probe(2.3, 4.3))
    planted = view.with_lesions(np.random.default_rng(0))
    seen, wanted = planted.low.astype(int) - view.low, planted.high.astype(int) - view.high
    assert np.corrcoef(seen.ravel(), wanted.ravel())[0, 1] > 0.8
    assert (seen == 0).mean() > 0.7 and wanted.min() < -20 < 20 < wanted.max()


def test_scans_smaller_than_a_patch_are_refused():
    with pytest.raises(SonoflowError, match="as large as a patch, 128×128"):
        batches(patch=128)


def test_a_batch_has_its_shares_and_differs_between_processes():
    shares = {
        "paired_share": 0.4,
        "clean_share": 0.5,
        "probe_share": 0,
        "marked_share": 0,
        "twin_share": 0.05,
        "moved_share": 0,
    }
    batch, other = (first_batch(steps=3, batch=1000, rank=rank, **shares) for rank in (0, 1))
    assert (batch.low == batch.high)[100:].flatten(1).all(1).float().mean() == pytest.approx(0.3, abs=0.07)
    plain, planted = (batch.high[half] for half in batch.twins)
    assert len(plain) == 50 and 0.6 < (plain == planted).float().mean() < 1
    assert not torch.equal(batch.low, other.low)


@pytest.mark.parametrize("step", range(6))
def test_a_moved_patch_shows_the_same_tissue_further_on(step):
    batch = first_batch(step=step, batch=16, moved_share=0.25)
    (still, moved), (down, across) = batch.moved, batch.move
    assert len(batch.low[moved]) == 4
    assert torch.equal(batch.low[still, :, down:, across:], batch.low[moved, :, : 32 - down, : 32 - across])


def test_an_annotated_twin_differs_only_by_its_ink():
    batch = first_batch(batch=64, twin_share=0.125, halos=1)
    plain, annotated = (batch.low[half] for half in batch.annotated)
    assert (len(annotated), len(batch.low)) == (8, 64) and 0.4 < (plain == annotated).float().mean() < 0.99
    ink = plain != annotated
    assert torch.equal(batch.high[batch.annotated[1]][ink], annotated[ink])


def test_a_small_batch_still_gets_its_share_of_twins_and_moved_patches():
    small = batches(batch=4)
    drawn = [small.batch(step, rank=0, device=CPU) for step in range(8)]
    assert sum(len(batch.low[batch.twins[0]]) for batch in drawn) == 8 * 4 * Recipe.twin_share
    assert sum(len(batch.low[batch.moved[0]]) for batch in drawn) == 8 * 4 * Recipe.moved_share


def test_fewer_patches_per_view_give_more_varied_batches():
    scans = [Scan("a", "a", np.full((32, 32), grey, np.uint8), None) for grey in range(256)]
    alone = {"probe_share": 0, "clean_share": 1, "marked_share": 0, "steps": 1, "batch": 200}
    many, few = (first_batch(scans, patches_per_view=count, **alone).low for count in (1, 8))
    assert len(few.unique(dim=0)) <= 2 * 25 < 100 < len(many.unique(dim=0))  # a view may come mirrored


def test_a_batch_is_the_same_whichever_batches_came_before():
    walked = batches(steps=1000)
    walked.batch(0, rank=0, device=CPU)
    assert torch.equal(walked.batch(700, rank=0, device=CPU).low, first_batch(step=700, steps=1000).low)


def test_markings_are_the_same_on_both_sides():
    scans = [Scan("a", "a", np.full((64, 64), 100, np.uint8), np.full((64, 64), 110, np.uint8))]
    batch = first_batch(scans, batch=64, clean_share=0, probe_share=0, marked_share=1)
    low, high = (batch.low * 255).round(), (batch.high * 255).round()
    assert (low - high).min() == 0 and (low - high).max() == 10
    assert (high == 255).any() and (low[high == 255] == 255).all()
    assert (high == 0).any() and (low[high == 0] == 0).all()


def test_super_resolution_patches_line_up():
    batch = first_batch(SCANS, TINY_RDC)
    assert (torch.nn.functional.avg_pool2d(batch.high, 4) - batch.low).abs().mean() < 2 / 255
