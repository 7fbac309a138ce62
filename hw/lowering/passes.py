"""The FINN transformations that turn QONNX into an unfolded dataflow graph."""

import json
from collections import defaultdict

import numpy as np
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp
from qonnx.transformation.base import Transformation

from sonoflow.hw.lowering.operators import Lowering
from sonoflow.hw.lowering.streams import weight_type
from sonoflow.hw.ops import graph


def lower(
    model: ModelWrapper, pixel_range: tuple[float, float] = (0, 1), *, insert_zeros: bool = False
) -> ModelWrapper:
    """`pixel_range` is what black and white stand for, at the network's input and at its output.

    `insert_zeros` lowers transposed convolutions as FINN does, for comparison only.
    """
    lowered = Lowering(model, pixel_range, insert_zeros=insert_zeros).run()
    lowered.set_metadata_prop("pixel_range", json.dumps(pixel_range))
    return lowered.transform(AbsorbNegation(), cleanup=False).transform(InsertForks(), cleanup=False)


class AbsorbNegation(Transformation):
    """Negates columns of a weight matrix, in place of a Scale that negates their sums."""

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        kept = []
        for node in model.graph.node:
            if not (node.op_type == "Scale" and self._absorb(model, node)):
                kept.append(node)
        graph.replace_nodes(model, kept)
        return model, False

    @staticmethod
    def _absorb(model: ModelWrapper, node: NodeProto) -> bool:
        scale, matrix = getCustomOp(node), model.find_producer(node.input[0])
        if not matrix or matrix.op_type != graph.MATRIX or len(model.find_consumers(node.input[0])) > 1:
            return False
        one = 1 << scale.operand_bits()
        if {abs(multiplier) for multiplier in scale["multipliers"]} != {one} or set(scale["offsets"]) != {
            one // 2
        }:
            return False
        weights = model.get_initializer(matrix.input[1]) * np.sign(scale["multipliers"])
        if weight_type(weights).bitwidth() > model.get_tensor_datatype(matrix.input[1]).bitwidth():
            return False  # the most negative weight has no opposite in its type
        model.set_initializer(matrix.input[1], weights.astype(np.float32))
        matrix.output[0] = node.output[0]
        return True


class InsertForks(Transformation):
    """Gives each reader of a stream a copy of its own."""

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        readers = defaultdict(list)
        for node in model.graph.node:
            for port, tensor in enumerate(graph.stream_inputs(node)):
                readers[tensor].append((node, port))

        def forks(tensor: str, layer: str) -> list[NodeProto]:
            if len(readers[tensor]) < 2:
                return []
            copies = [graph.copy_stream(model, tensor, f"{tensor}_{n}") for n in range(len(readers[tensor]))]
            for (reader, port), copy in zip(readers[tensor], copies, strict=True):
                reader.input[port] = copy
            _, height, width, channels = model.get_tensor_shape(tensor)
            datatype = model.get_tensor_datatype(tensor).name
            shapes = {
                "ImgDim": [height, width],
                "Channels": [channels],
                "outputShape": [height, width, channels],
            }
            types = {"inputDataTypes": [datatype], "outputDataType": datatype}
            return [graph.make_node("Fork", [tensor], copies, layer=layer, PE=1, **shapes, **types)]

        nodes = forks(model.graph.input[0].name, "input")
        for node in model.graph.node:
            nodes += [node, *forks(node.output[0], node.doc_string)]
        graph.replace_nodes(model, nodes)
        return model, False
