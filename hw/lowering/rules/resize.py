"""Enlargements: nearest and bilinear, by a whole number along each axis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.curve import Integers, Reals
from sonoflow.hw.lowering.nodes import option, shape_of
from sonoflow.hw.lowering.parameters import numbers_of
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.rules.padding import with_border
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.window.window_shape import WindowShape

# Where in the input each output pixel lies, for a factor.
PLACES: dict[str, Callable[[Reals, int], Reals]] = {
    "asymmetric": lambda pixel, factor: pixel / factor,
    "half_pixel": lambda pixel, factor: (pixel + 0.5) / factor - 0.5,
    "tf_half_pixel_for_nn": lambda pixel, factor: (pixel + 0.5) / factor,
}
PLACES["pytorch_half_pixel"] = PLACES["half_pixel_symmetric"] = PLACES["half_pixel"]
ROUNDINGS: dict[str, Callable[[Reals], Reals]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda place: np.ceil(place - 0.5),
    "round_prefer_ceil": lambda place: np.floor(place + 0.5),
}
MAX_BILINEAR_FACTOR = 8  # each pixel of a block takes its own multipliers


@rule("Resize")
def resize(context: Context, node: ir.Node) -> Value:
    build = context.build
    before, after = shape_of(node.inputs[0]), shape_of(node.outputs[0])
    scales = numbers_of(node.inputs[-1])
    tall, wide = factors = after[2] // before[2], after[3] // before[3]
    mode, factor = option(node, "mode", "nearest"), max(factors)
    require(
        after == [*before[:2], tall * before[2], wide * before[3]] and scales == [1, 1, tall, wide],
        f"it scales by {np.round(scales[-2:], 3).tolist()}, which are not whole numbers",
        retrained("enlarge by a whole number, and shrink with AvgPool2d or a stride"),
    )
    coordinates = option(node, "coordinate_transformation_mode", "half_pixel")
    rounding = option(node, "nearest_mode", "round_prefer_floor")
    if factor == 1:
        return context.value(node.inputs[0])
    require(
        coordinates in PLACES,
        f"with {coordinates}, a pixel's weights depend on where it lies in the frame",
        retrained("use align_corners=False"),
    )
    places = [PLACES[coordinates](np.arange(float(n)), n) if n > 1 else np.zeros(1) for n in factors]
    if mode == "nearest":
        require(
            not ROUNDINGS[rounding](np.concatenate(places)).any(),
            f"with {coordinates} and {rounding}, it shifts the image",
            retrained("use Upsample(mode='nearest')"),
        )
        repeat = partial(build.repeat, times=tall * wide)
        return context.value(node.inputs[0]).then(repeat, partial(build.depth_to_space, block=factors))
    require(
        mode == "linear" and factor <= MAX_BILINEAR_FACTOR,
        f"it is a {mode} resize by {factor}, and the hardware enlarges by nearest, or bilinearly by up to "
        f"{MAX_BILINEAR_FACTOR}",
        retrained(
            f"use Upsample(scale_factor={factor}, "
            f"mode={'bilinear' if factor <= MAX_BILINEAR_FACTOR else 'nearest'!r})"
        ),
    )
    return _bilinear(context, context.on_line(node.inputs[0]), places)


def _bilinear(context: Context, value: Value, places: list[Reals]) -> Value:
    """A fixed depthwise layer gives each block. Its pixels lie at `places` about an input pixel, by axis."""
    build, block = context.build, (len(places[0]), len(places[1]))
    # By 2, blocks that lie between the input's pixels need only 2×2 windows. The outermost are then cropped.
    crop = int(all(axis.tolist() == [-0.25, 0.25] for axis in places))
    (rows, top, bottom), (columns, left, right) = (_shares(axis - crop / 2) for axis in places)
    bordered = with_border(build, value.stream, pads=(top, left, bottom + crop, right + crop), reflect=False)
    shares = np.kron(rows, columns)
    windows = build.windows(bordered, WindowShape(kernel=(rows.shape[1], columns.shape[1])))
    sums = build.depthwise(windows, np.repeat(shares[..., None], value.channels, axis=-1))
    channel_of = np.arange(sums.channels) % value.channels
    curve = replace(value.curve, gain=value.curve.gain / shares[0].sum()).take(channel_of)
    return Value(sums, curve, channel_of, (partial(build.depth_to_space, block=block, crop=crop),))


def _shares(places: Reals) -> tuple[Integers, int, int]:
    """A whole weight for each place and tap, and how far the taps reach before and after the input pixel."""
    taps = np.arange(np.floor(places[0]), np.ceil(places[-1]) + 1)
    shares = np.round(2 * len(places) * np.maximum(0, 1 - abs(places[:, None] - taps))).astype(np.int64)
    return shares // np.gcd.reduce(shares.ravel()), -int(taps[0]), int(taps[-1])
