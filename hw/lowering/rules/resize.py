"""Enlargements: nearest by any whole number, and bilinear by two."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from onnx import NodeProto

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.curve import Reals
from sonoflow.hw.lowering.nodes import option, optional_input
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.rules.padding import with_border
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.window_shape import WindowShape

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
# Of two neighbours, the shares in the two pixels between them.
QUARTERS = np.array([[3, 1], [1, 3]])


@rule("Resize")
def resize(context: Context, node: NodeProto) -> Value:
    source, build = context.source, context.build
    before, after = source.shape(node.input[0]), source.shape(node.output[0])
    scales = source.numbers(optional_input(node, 2 if len(node.input) > 2 else 1))
    factor, mode = after[2] // before[2], option(node, "mode", "nearest")
    require(
        after == [*before[:2], factor * before[2], factor * before[3]] and set(scales) <= {1, factor},
        f"it scales by {(scales or np.divide(after, before).tolist())[-2:]}, which is not one whole number",
        retrained("enlarge by a whole number, and shrink with AvgPool2d or a stride"),
    )
    # Before opset 11, a Resize had two inputs and no choice of coordinates.
    coordinates = option(
        node, "coordinate_transformation_mode", "half_pixel" if len(node.input) > 2 else "asymmetric"
    )
    rounding = option(node, "nearest_mode", "round_prefer_floor" if len(node.input) > 2 else "floor")
    if factor == 1:
        return context.value(node.input[0])
    require(
        coordinates in PLACES,
        f"with {coordinates}, a pixel's weights depend on where it lies in the frame",
        retrained("use align_corners=False"),
    )
    pixels = np.arange(factor, dtype=np.float64)
    places = PLACES[coordinates](pixels, factor)
    if mode == "nearest":
        require(
            not ROUNDINGS[rounding](places).any(),
            f"with {coordinates} and {rounding}, it shifts the image",
            retrained("use Upsample(mode='nearest')"),
        )
        repeat = partial(build.repeat, times=factor**2)
        return context.value(node.input[0]).then(repeat, partial(build.depth_to_space, block=factor))
    require(
        mode == "linear" and places.tolist() == [-0.25, 0.25],
        f"it is a {mode} resize by {factor} with {coordinates}",
        retrained("use Upsample(scale_factor=2, mode='bilinear'), as often as needed"),
    )
    return _bilinear(context, context.on_line(node.input[0]))


def _bilinear(context: Context, value: Value) -> Value:
    """Each 2×2 window gives the four pixels between its own. The outermost are cropped."""
    build = context.build
    bordered = with_border(build, value.stream, pads=(1, 1, 1, 1), reflect=False)
    sixteenths = np.repeat(np.kron(QUARTERS, QUARTERS)[..., None], value.channels, axis=-1)
    sums = build.depthwise(build.windows(bordered, WindowShape(kernel=(2, 2))), sixteenths)
    channel_of = np.arange(sums.channels) % value.channels
    curve = replace(value.curve, gain=value.curve.gain / 16).take(channel_of)
    return Value(sums, curve, channel_of, (partial(build.depth_to_space, block=2, crop=1),))
