"""From a QONNX graph to stock FINN nodes, not yet specialised, from NHWC bytes to NHWC bytes."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from finn.transformation.fpgadataflow.convert_to_hw.concat import InferConcatLayer
from finn.transformation.fpgadataflow.convert_to_hw.conv_inp_gen import InferConvInpGen
from finn.transformation.fpgadataflow.convert_to_hw.crop import InferCrop
from finn.transformation.fpgadataflow.convert_to_hw.duplicate_streams import InferDuplicateStreamsLayer
from finn.transformation.fpgadataflow.convert_to_hw.elementwise_binary_operation import (
    InferElementwiseBinaryOperation,
)
from finn.transformation.fpgadataflow.convert_to_hw.pool import InferPool
from finn.transformation.fpgadataflow.convert_to_hw.quantized_matrix_vector_activation import (
    InferQuantizedMatrixVectorActivation,
)
from finn.transformation.fpgadataflow.convert_to_hw.shuffle import InferShuffle
from finn.transformation.fpgadataflow.convert_to_hw.split import InferSplitLayer
from finn.transformation.fpgadataflow.convert_to_hw.thresholding import InferThresholdingLayer
from finn.transformation.fpgadataflow.convert_to_hw.upsample import InferUpsample
from finn.transformation.fpgadataflow.convert_to_hw.vector_vector_activation import (
    InferVectorVectorActivation,
)
from finn.transformation.fpgadataflow.minimize_accumulator_width import MinimizeAccumulatorWidth
from finn.transformation.fpgadataflow.minimize_weight_bit_width import MinimizeWeightBitWidth
from finn.transformation.qonnx.convert_qonnx_to_finn import ConvertQONNXtoFINN
from finn.transformation.streamline import absorb, reorder
from finn.transformation.streamline.collapse_repeated import CollapseRepeatedTranspose
from finn.transformation.streamline.remove import RemoveIdentityTranspose
from finn.transformation.streamline.round_thresholds import RoundAndClipThresholds
from finn.transformation.streamline.streamline_plus import StreamlinePlus
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation
from qonnx.transformation.general import GiveReadableTensorNames, GiveUniqueNodeNames
from qonnx.transformation.infer_datatypes import InferDataTypes
from qonnx.transformation.infer_shapes import InferShapes
from qonnx.transformation.lower_convs_to_matmul import LowerConvsToMatMul
from qonnx.transformation.remove import RemoveIdentityOps
from qonnx.util.cleanup import cleanup_model

from sonoflow.hw.finn.stock.byte_ends import (
    ByteInput,
    ByteOutput,
    CurveAsThresholds,
    IntegerGate,
    RemoveIdentityThresholds,
)
from sonoflow.hw.finn.stock.joined_scales import ScalesByChannel
from sonoflow.hw.finn.stock.layouts import AnnotateLayouts
from sonoflow.hw.finn.stock.near_ties import SettleNearTies
from sonoflow.hw.finn.stock.obstacles import NotForStockFinn, check_converted, check_network
from sonoflow.hw.finn.stock.sub_pixel import SubPixelConvolutions
from sonoflow.hw.lowering.context import Context, Options
from sonoflow.hw.lowering.nodes import producer
from sonoflow.hw.lowering.passes import lower_in
from sonoflow.hw.lowering.ranges import Range
from sonoflow.hw.lowering.rules.gate import GATE
from sonoflow.hw.lowering.tidy import tidy
from sonoflow.hw.ops.activation.threshold import Threshold
from sonoflow.hw.ops.core.graph import INPUT, Graph


def to_stock_nodes(qonnx: ModelWrapper, pixel_range: Range = (0, 1)) -> ModelWrapper:
    """`qonnx` is tidy. Our own lowering only says where its ends are, and settles near-ties."""
    context = Context(tidy(qonnx.model), Options(pixel_range))
    lowered = lower_in(context)
    check_network(context.source, lowered)
    exact = [node.op for node in lowered.nodes if isinstance(node.op, Threshold)]
    model = applied(qonnx, *_byte_ends(context, lowered), SubPixelConvolutions())
    model = _streamlined(applied(cleanup_model(model), ConvertQONNXtoFINN()))
    model = applied(model, *_to_channels_last(), SettleNearTies(exact))
    model = applied(model, *_to_hardware_nodes())
    check_converted(model)
    return applied(model, *narrowing(), GiveUniqueNodeNames(), GiveReadableTensorNames())


def applied(model: ModelWrapper, *transformations: Transformation) -> ModelWrapper:
    for transformation in transformations:
        try:
            model = model.transform(transformation)
        except Exception as error:  # FINN's transformations raise errors of every kind
            raise NotForStockFinn(
                "this graph", f"its {type(transformation).__name__} says {error!r}"
            ) from error
    return model


@contextmanager
def quietly() -> Iterator[None]:
    """FINN remarks on every node that a transformation passes over."""
    with warnings.catch_warnings(action="ignore"):
        logging.disable(logging.WARNING)
        try:
            yield
        finally:
            logging.disable(logging.NOTSET)


def narrowing() -> list[Transformation]:
    """As FINN's step_minimize_bit_width does it."""
    first = [MinimizeWeightBitWidth(), MinimizeAccumulatorWidth(), InferDataTypes(), RoundAndClipThresholds()]
    return [*first, InferDataTypes(), MinimizeWeightBitWidth(), InferDataTypes()]


def _byte_ends(context: Context, lowered: Graph) -> list[Transformation]:
    steps: list[Transformation] = [ByteInput(context.ranges.input)]
    for tensor in (node.outputs[0] for node in context.source.image_nodes if node.op_type == "Quant"):
        block = lowered.sources.get(context.values[tensor].stream.name)
        if block and block.inputs == (INPUT,) and isinstance(block.op, Threshold):
            steps.append(CurveAsThresholds(tensor.name, block.op))
    if gate := producer(context.source.output, GATE):
        return [*steps, IntegerGate(*(tensor.name for tensor in gate.inputs))]
    return [*steps, ByteOutput(context.ranges.output)]


def _streamlined(model: ModelWrapper) -> ModelWrapper:
    """By StreamlinePlus's steps. It tidies the graph after every one, which takes five times as long."""
    *groups, _ = StreamlinePlus().transformations  # the last rounds the thresholds, which must wait
    steps = [step for group in groups for step in getattr(group, "transformations", [group])]
    steps.insert(0, ScalesByChannel())
    seen = []
    while (op_types := [node.op_type for node in model.graph.node]) not in seen:
        seen.append(op_types)
        model = applied(
            model, *steps, RemoveIdentityOps(), GiveUniqueNodeNames(), InferShapes(), InferDataTypes()
        )
    return model


def _to_channels_last() -> list[Transformation]:
    lowering = [LowerConvsToMatMul(), InferPool()]
    transposes = [
        absorb.AbsorbTransposeIntoMultiThreshold(),
        AnnotateLayouts(),
        reorder.MakeScaleResizeNHWC(),
        reorder.MoveTransposePastFork(),
        reorder.MoveTransposePastJoinConcat(),
        reorder.MoveTransposePastJoinAdd(),
        CollapseRepeatedTranspose(),
        RemoveIdentityTranspose(),
    ]
    types = [InferShapes(), InferDataTypes(), RoundAndClipThresholds(), RemoveIdentityThresholds()]
    return [*lowering, *transposes * 3, *types]


def _to_hardware_nodes() -> list[Transformation]:
    """The thresholds go first, and so stay apart from the matrices, as FINN's RTL unit needs."""
    return [
        AnnotateLayouts(),
        InferThresholdingLayer(),
        InferQuantizedMatrixVectorActivation(),
        InferVectorVectorActivation(),
        InferConvInpGen(),
        InferConcatLayer(),
        InferSplitLayer(),
        InferUpsample(),
        InferCrop(),
        InferShuffle(),
        InferElementwiseBinaryOperation(),
        InferDuplicateStreamsLayer(),
        InferShapes(),
        InferDataTypes(),
    ]
