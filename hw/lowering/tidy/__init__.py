"""Brings the many ways in which a network is exported into one form, which computes the same.

A tidy graph is channels first, has QONNX's quantizers and one output, and knows every shape and constant.
"""

from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.hw.lowering.tidy.channels_first import make_channels_first, unwrap_channels_last
from sonoflow.hw.lowering.tidy.constants import fold_constants
from sonoflow.hw.lowering.tidy.draft import Draft
from sonoflow.hw.lowering.tidy.outputs import keep_the_image_output
from sonoflow.hw.lowering.tidy.qcdq import fuse_qcdq


def tidy(model: ModelWrapper) -> ModelWrapper:
    draft = Draft(model.model)
    unwrap_channels_last(draft)
    fold_constants(draft)
    fuse_qcdq(draft)
    make_channels_first(draft)
    fold_constants(draft)
    keep_the_image_output(draft)
    return draft.finish()
