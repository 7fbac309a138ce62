import pytest
import torch
from support.training import TINY_RDC, TINY_UNET

from sonoflow.board.errors import UsageError
from sonoflow.model.networks.architecture import DEFAULT, PAPER
from sonoflow.model.networks.generators import Stream, create
from sonoflow.quantize.calibration import best_limits, calibrate
from sonoflow.quantize.precision import Precision
from sonoflow.quantize.twin import assign_bits, quantized_twin


@pytest.mark.parametrize("architecture", [DEFAULT["unet"], PAPER["ssc-unet"], TINY_RDC], ids=str)
@torch.no_grad()
def test_the_twin_nears_its_float_network_as_bits_are_added(architecture):
    network, errors = create(architecture), []
    images = torch.randint(256, (2, 1, 32, 32), generator=torch.Generator().manual_seed(0)) / 255
    if architecture.gated:
        # With fresh batch norms the inner layers are nearly silent, and only the gate's own rounding shows.
        for _ in range(20):
            network(images)
    for precision in (Precision(3, 3), Precision(8, 8, last_input=8)):
        bits = assign_bits(network, precision)
        twin = quantized_twin(network, bits, calibrate(network, bits, images))
        errors.append((twin(images) - network(images)).std())
    assert errors[1] < errors[0] / 5
    assert errors[1] < 1 / 255


def test_calibration_clips_an_outlier_only_when_bits_are_scarce():
    row = torch.cat([torch.linspace(0, 1, 5000), torch.tensor([5.0])])[None]
    assert best_limits(row, levels=7, signed=False) < 1.5
    assert best_limits(row, levels=255, signed=False) > 4.5


def test_the_ends_get_more_bits_and_any_layer_can_be_named():
    assert assign_bits(create(TINY_UNET), Precision.parse("w4a5", ["bottleneck.0=3", "encoded.1=8"])) == {
        **{"encoders.0.0": 8, "encoders.1.0": 4, "encoders.2.0": 4, "bottleneck.0": 3},
        **{"decoders.0.0": 4, "decoders.1.0": 4, "decoders.2": 8},
        **{"encoded.0": 5, "encoded.1": 8, "encoded.2": 5, "decoding.1": 5, "decoding.2": 7},
    }


@pytest.mark.parametrize("name", DEFAULT)
def test_the_extra_bit_goes_to_the_stream_that_runs_last(name):
    network, order = create(DEFAULT[name]), []
    for key, module in network.named_modules():
        if isinstance(module, Stream):
            module.register_forward_hook(lambda *_, key=key: order.append(key))
    network(torch.zeros(1, 1, 16, 16))
    assert [key for key, bits in assign_bits(network, Precision()).items() if bits == 7] == order[-1:]


@pytest.mark.parametrize(
    ("bits", "overrides", "message"),
    [
        ("5", [], "as in W5A6"),
        ("W9A6", [], "from 2 to 8, not 9"),
        ("W5A6", ["bottleneck.0"], "as in bottleneck.0=4"),
        ("W5A6", ["neck=4"], "has no neck. It has encoders.0.0"),
    ],
)
def test_wrong_bits_are_refused(bits, overrides, message):
    with pytest.raises(UsageError, match=message):
        assign_bits(create(TINY_UNET), Precision.parse(bits, overrides))
