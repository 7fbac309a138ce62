"""Each way of writing a layer becomes the plain one, and ONNX Runtime gives the same before and after."""

import numpy as np
import onnx
import pytest
from onnx import parser
from support.float_networks import in_runtime
from support.written import written

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.passes import survey
from sonoflow.hw.lowering.tidy import tidy

RNG = np.random.default_rng(0)
IMAGE = RNG.normal(size=(1, 4, 6, 12)).astype(np.float32)
KERNEL = RNG.normal(size=(4, 4, 3, 3)).astype(np.float32)
TO_LAST, TO_FIRST = ("Transpose", "x", {"perm": [0, 2, 3, 1]}), {"perm": [0, 3, 1, 2]}

# The opset, the nodes, their constants, and the operators that they become.
CASES = {
    "nodes out of order": (13, [("Tanh", "1"), ("Relu", "x"), ("Neg", "0")], {}, "Relu Tanh Neg"),
    "an old Clip": (9, [("Clip", "x", {"max": 0.5})], {}, "Clip"),
    "an old Pad": (9, [("Pad", "x", {"pads": [0, 0, 1, 2, 0, 0, 0, 1], "mode": "reflect"})], {}, "Pad"),
    "an old Slice": (9, [("Slice", "x", {"starts": [-3], "ends": [99], "axes": [1]})], {}, "Gather"),
    "an old Upsample": (
        9,
        [("Upsample", "x f", {"mode": "linear"})],
        {"f": np.float32([1, 1, 2, 2])},
        "Resize",
    ),
    "a Pad that names its axes": (
        18,
        [("Pad", "x p z a")],
        {"p": [1, 2], "z": np.float32(0), "a": [-1]},
        "Pad",
    ),
    "a Pad of nothing": (13, [("Pad", "x p"), ("Relu", "0")], {"p": [0] * 8}, "Relu"),
    "padding by name": (
        13,
        [("Conv", "x w", {"auto_pad": "SAME_LOWER", "strides": [2, 2]})],
        {"w": KERNEL},
        "Conv",
    ),
    **{
        f"a transposed convolution with {options}": (
            13,
            [("ConvTranspose", "x w", {"strides": [2, 2], **options})],
            {"w": KERNEL},
            "ConvTranspose",
        )
        for options in ({"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}, {"output_shape": [12, 24]})
    },
    "channels in reverse": (13, [("Slice", "x a b c a")], {"a": [-1], "b": [-99], "c": [1]}, "Gather"),
    "every other pixel": (
        13,
        [("Slice", "x a b axes steps")],
        {"a": [1, 0], "b": [99, 99], "axes": [2, 3], "steps": [2, 2]},
        "SpaceToDepth Gather",
    ),
    "an enlargement by repeats": (
        13,
        [("Reshape", "x a"), ("Tile", "0 times"), ("Reshape", "1 b")],
        {"a": [1, 4, 6, 1, 12, 1], "times": [1, 1, 1, 2, 1, 2], "b": [1, 4, 12, 24]},
        "Gather DepthToSpace",
    ),
    "a channels-last PixelShuffle": (
        13,
        [
            TO_LAST,
            ("Reshape", "0 a"),
            ("Transpose", "1", {"perm": [0, 1, 3, 2, 4, 5]}),
            ("Reshape", "2 b"),
            ("Transpose", "3", TO_FIRST),
        ],
        {"a": [1, 6, 12, 2, 2, 1], "b": [1, 12, 24, 1]},
        "DepthToSpace",
    ),
    "a channels-last Resize by sizes": (
        13,
        [TO_LAST, ("Resize", "0 none none sizes"), ("Transpose", "1", TO_FIRST)],
        {"none": np.float32([]), "sizes": [1, 12, 24, 4]},
        "Resize",
    ),
    "a LeakyReLU as a maximum": (13, [("Mul", "x c"), ("Max", "x 0")], {"c": np.float32(0.2)}, "PRelu"),
    "a PReLU from Min and Max": (
        13,
        [("Max", "x z"), ("Min", "z x"), ("Mul", "1 c"), ("Add", "0 2")],
        {"z": np.float32(0), "c": KERNEL[0, :, :1, :1]},
        "PRelu",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_graph_computes_the_same_before_and_after(case, tmp_path):
    opset, nodes, constants, operators = CASES[case]
    path = written(tmp_path / "net.onnx", nodes, constants, opset=opset, shape=IMAGE.shape)
    tidied = tidy(onnx.load(path))
    assert [node.op_type for node in tidied.nodes] == operators.split()
    after = in_runtime(tidied.to_onnx().SerializeToString(), IMAGE)
    np.testing.assert_allclose(after, in_runtime(path, IMAGE), atol=1e-5)


def parsed(body, functions=""):
    header = '<ir_version: 8, opset_import: ["": 13, "local": 1]>'
    header += " g (float[1, 4, 6, 12] x) => (float[1, 4, 6, 12] y)"
    return parser.parse_model(f"{header} {{ {body} }} {functions}")


def branching(condition):
    return parsed(
        f"""{condition}
        y = If(c) <then_branch = a () => (float[1, 4, 6, 12] p) {{ p = Relu(x) }},
                   else_branch = b () => (float[1, 4, 6, 12] q) <float k = {{2}}> {{ q = Mul(x, k) }}>"""
    )


@pytest.mark.parametrize(
    ("model", "operator"),
    [
        (
            parsed(
                "y = local.f(x)", '<domain: "local", opset_import: ["": 13]> f (a) => (b) { b = Tanh(a) }'
            ),
            "Tanh",
        ),
        (branching("c = Constant<value = bool {1}>()"), "Relu"),
        (branching("c = Constant<value = bool {0}>()"), "Mul"),
    ],
    ids=["a function", "then", "else"],
)
def test_inner_graphs_are_written_out(model, operator):
    tidied = tidy(model)
    assert [node.op_type for node in tidied.nodes] == [operator]
    before, after = (in_runtime(each.SerializeToString(), IMAGE) for each in (model, tidied.to_onnx()))
    np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (parsed("a = Add(x, y) y = Relu(a)"), "not valid ONNX: .*cycle"),
        (parsed("y = Relu(x) y = Tanh(x)"), "not valid ONNX: .*'y' is redeclared"),
        (branching("m = ReduceMax<keepdims = 0>(x) c = Cast<to = 9>(m)"), "If 'y': no hardware block"),
    ],
    ids=["a circle", "one name twice", "a branch on the image"],
)
def test_a_graph_that_is_no_fixed_chain_of_steps_is_refused(model, cause):
    with pytest.raises(SonoflowError, match=cause):
        survey(model)
