"""Brings the many ways in which a network is exported, float or quantized, into one form.

A tidy graph is float32 and channels first, has one output and QONNX's quantizers, and knows every shape and
constant. A tensor that keeps its name keeps its values, so a pass that went wrong can be found by comparing
with the file (original.py). A node that has no tidy form is set aside, for lowering to refuse with the rest.
"""

from onnx import ModelProto

from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.tidy.byte_ends import unwrap_byte_ends
from sonoflow.hw.lowering.tidy.channels_first import make_channels_first, unwrap_channels_last
from sonoflow.hw.lowering.tidy.constants import fold_constants
from sonoflow.hw.lowering.tidy.leaky import name_leaky_rectifiers
from sonoflow.hw.lowering.tidy.opsets import upgrade_opset
from sonoflow.hw.lowering.tidy.outputs import keep_the_image_output, one_output_a_node
from sonoflow.hw.lowering.tidy.qcdq import fuse_qcdq
from sonoflow.hw.lowering.tidy.settings import spell_out_settings

PASSES = (
    unwrap_byte_ends,
    unwrap_channels_last,
    fold_constants,
    upgrade_opset,
    fuse_qcdq,
    keep_the_image_output,
    one_output_a_node,
    spell_out_settings,
    make_channels_first,
    fold_constants,
    name_leaky_rectifiers,
)


def tidy(proto: ModelProto) -> OnnxGraph:
    graph = OnnxGraph.read(proto)
    for tidy_up in PASSES:
        tidy_up(graph)
    graph.prune()
    return graph
