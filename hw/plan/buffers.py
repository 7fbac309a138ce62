"""Joins the blocks of a folded graph with width converters and FIFOs."""

from math import prod

from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp
from qonnx.transformation.base import Transformation

from sonoflow.hw.ops import cost, graph
from sonoflow.hw.plan.blocks import find_blocks, lane_steps
from sonoflow.hw.plan.folding import period
from sonoflow.hw.plan.schedule import beats, size_fifos


class InsertBuffers(Transformation):
    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        self._model, self._nodes = model, list[NodeProto]()
        blocks = find_blocks(model)
        depths = size_fifos(model, blocks, period(blocks))
        lanes = {model.graph.input[0].name: graph.PIXELS_PER_BEAT}
        for block in blocks:
            for node in block.nodes:
                self._layer, wanted = node.doc_string, graph.input_lanes(node)
                for port, name in enumerate(graph.stream_inputs(node)):
                    if node is block.nodes[0]:
                        node.input[port] = self._buffer(name, lanes[name], wanted, depths.streams[name])
                    else:
                        node.input[port] = self._convert(name, lanes[name], wanted)
                if block.window and node is block.nodes[-1] and block.window_fifo_depth:
                    node.input[0] = self._fifo(node.input[0], wanted, block.window_fifo_depth)
                if node.name in depths.rows:
                    channels = block.main["outputShape"][-1]
                    getCustomOp(node).set_nodeattr(
                        "depths", [beats(n, channels, wanted) for n in depths.rows[node.name]]
                    )
                self._nodes.append(node)
                lanes.update(dict.fromkeys(node.output, graph.output_lanes(node)))
        self._layer, result = "output", model.graph.output[0].name
        last = self._nodes[-1]
        last.output[0] = graph.copy_stream(model, result, "result")
        self._buffer("result", lanes[result], graph.PIXELS_PER_BEAT, 0)
        self._nodes[-1].output[0] = result
        graph.replace_nodes(model, self._nodes)
        model.set_metadata_prop("predicted_cycles", str(period(blocks)))
        return model, False

    def _buffer(self, name: str, source: int, sink: int, pixels: int) -> str:
        """The FIFO goes on the wider side, so that the converter holds back neither block's bursts."""
        wide, channels = max(source, sink), self._model.get_tensor_shape(name)[-1]
        name = self._fifo(self._convert(name, source, wide), wide, beats(pixels, channels, wide))
        return self._convert(name, wide, sink)

    def _convert(self, name: str, source: int, sink: int) -> str:
        shape, datatype = self._model.get_tensor_shape(name), self._model.get_tensor_datatype(name)
        for before, after in lane_steps(source, sink):
            widths = {"inWidth": before * datatype.bitwidth(), "outWidth": after * datatype.bitwidth()}
            name = self._append(graph.CONVERTER, name, inShape=shape, outShape=shape, **widths)
        return name

    def _fifo(self, name: str, lanes: int, depth: int) -> str:
        shape = self._model.get_tensor_shape(name)
        shapes = {"normal_shape": shape, "folded_shape": [prod(shape) // lanes, lanes]}
        style = cost.fifo_style(depth, lanes * self._model.get_tensor_datatype(name).bitwidth())
        return self._append(graph.FIFO, name, depth=depth, ram_style=style, **shapes)

    def _append(self, op_type: str, name: str, **settings: object) -> str:
        output = graph.copy_stream(self._model, name, f"link{len(self._nodes)}")
        datatype = self._model.get_tensor_datatype(name).name
        self._nodes.append(
            graph.make_node(op_type, [name], [output], layer=self._layer, dataType=datatype, **settings)
        )
        return output
