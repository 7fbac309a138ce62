"""The FINN custom ops for what FINN has only in HLS. Each is the module of the same name in rtl/."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from finn.custom_op.fpgadataflow.hwcustomop import HWCustomOp
from numpy.typing import NDArray
from onnx import GraphProto
from qonnx.core.datatype import BaseDataType, DataType
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.hw.ops.cost import fifo_style

__all__ = ["Add", "Concat", "DepthToSpace", "Fork", "Max", "Repeat", "Scale", "Shuffle"]

Values = NDArray[Any]  # integers, shaped (..., rows, columns, channels)


def packed(values: list[int], width: int) -> str:
    """A Verilog literal with the first value in the lowest bits."""
    word = sum((value % (1 << width)) << (index * width) for index, value in enumerate(values))
    return f"{width * len(values)}'h{word:x}"


class StreamOp(HWCustomOp):
    """A block whose streams all carry PE values a beat."""

    module: ClassVar[str]
    own_attributes: ClassVar[dict[str, tuple[Any, ...]]] = {}

    def get_nodeattr_types(self) -> dict[str, Any]:
        return {
            **super().get_nodeattr_types(),
            "PE": ("i", True, 1),
            "ImgDim": ("ints", True, []),  # of the inputs
            "Channels": ("ints", True, []),  # of each input
            "inputDataTypes": ("strings", True, []),
            "outputShape": ("ints", True, []),
            "outputDataType": ("s", True, ""),
            **self.own_attributes,
        }

    def __getitem__(self, name: str) -> Any:
        return self.get_nodeattr(name)

    @abstractmethod
    def compute(self, *inputs: Values) -> Values:
        """What every output carries."""

    def parameters(self) -> dict[str, int | str]:
        """The module's parameters, besides LANES and WIDTH."""
        return {}

    def lane_choices(self) -> list[int]:
        common = int(np.gcd.reduce([*self["Channels"], self["outputShape"][-1]]))
        return [lanes for lanes in range(1, common + 1) if common % lanes == 0]

    def operand_bits(self) -> int:
        """The width to which the inputs' values are extended on their way into the module."""
        return int(self.get_output_datatype().bitwidth())

    def values_moved(self) -> int:
        """In a frame, by the busiest port."""
        return int(max(np.prod(self.get_normal_input_shape()), np.prod(self["outputShape"])))

    def get_exp_cycles(self) -> int:
        return int(self.values_moved() // self["PE"])

    def execute_node(self, context: dict[str, Values], graph: GraphProto) -> None:
        result = self.compute(*(context[name] for name in self.onnx_node.input)).astype(np.float32)
        context.update(dict.fromkeys(self.onnx_node.output, result))

    def infer_node_datatype(self, model: ModelWrapper) -> None:
        for name in self.onnx_node.output:
            model.set_tensor_datatype(name, self.get_output_datatype())

    def get_input_datatype(self, ind: int = 0) -> BaseDataType:
        return DataType[self["inputDataTypes"][ind]]

    def get_output_datatype(self, ind: int = 0) -> BaseDataType:
        return DataType[self["outputDataType"]]

    def get_normal_input_shape(self, ind: int = 0) -> list[int]:
        return [1, *self["ImgDim"], self["Channels"][ind]]

    def get_normal_output_shape(self, ind: int = 0) -> list[int]:
        return [1, *self["outputShape"]]

    def get_folded_input_shape(self, ind: int = 0) -> list[int]:
        return self._folded(self.get_normal_input_shape(ind))

    def get_folded_output_shape(self, ind: int = 0) -> list[int]:
        return self._folded(self.get_normal_output_shape())

    def get_instream_width(self, ind: int = 0) -> int:
        return int(self["PE"] * self.get_input_datatype(ind).bitwidth())

    def get_outstream_width(self, ind: int = 0) -> int:
        return int(self["PE"] * self.get_output_datatype().bitwidth())

    def _folded(self, shape: list[int]) -> list[int]:
        return [*shape[:-1], shape[-1] // self["PE"], self["PE"]]

    def _output_beats_per_pixel(self) -> int:
        return int(self["outputShape"][-1] // self["PE"])


class Fork(StreamOp):
    module = "sonoflow_fork"

    def compute(self, *inputs: Values) -> Values:
        return inputs[0]

    def parameters(self) -> dict[str, int | str]:
        return {"OUTPUTS": len(self.onnx_node.output)}


class Concat(StreamOp):
    module = "sonoflow_concat"

    def compute(self, *inputs: Values) -> Values:
        return np.concatenate(inputs, axis=-1)

    def parameters(self) -> dict[str, int | str]:
        beats = [channels // self["PE"] for channels in self["Channels"]]
        return {"INPUTS": len(beats), "BEATS": packed(beats, 16)}


class Add(StreamOp):
    module = "sonoflow_add"

    def compute(self, *inputs: Values) -> Values:
        return np.add(inputs[0], inputs[1], dtype=np.float32)


class Scale(StreamOp):
    """y = (multiplier * x + offset) >> shift, with constants for each channel."""

    module = "sonoflow_scale"
    own_attributes: ClassVar = {"multipliers": ("ints", True, []), "offsets": ("ints", True, [])}

    @staticmethod
    def shift_for(datatype: BaseDataType) -> int:
        """The module takes a signed input four bits at a time, and shifts by four bits at each step."""
        return int(-(-(datatype.bitwidth() + (not datatype.signed())) // 4) * 4)

    def operand_bits(self) -> int:
        return self.shift_for(self.get_input_datatype())

    def compute(self, *inputs: Values) -> Values:
        product = inputs[0].astype(np.int64) * self["multipliers"] + self["offsets"]
        return (product >> self.operand_bits()).astype(np.float32)

    def parameters(self) -> dict[str, int | str]:
        multiplier_bits = 1 + max(abs(value) for value in self["multipliers"]).bit_length()
        offset_bits = 1 + max(abs(value) for value in self["offsets"]).bit_length()
        return {
            "FOLD": self._output_beats_per_pixel(),
            "RESULT_WIDTH": self.get_output_datatype().bitwidth(),
            "MULTIPLIER_WIDTH": multiplier_bits,
            "OFFSET_WIDTH": offset_bits,
            "MULTIPLIERS": packed(self["multipliers"], multiplier_bits),
            "OFFSETS": packed(self["offsets"], offset_bits),
        }


class DepthToSpace(StreamOp):
    """Spreads channels, in (row, column, channel) order, over blocks of pixels, then crops all round."""

    module = "sonoflow_depth_to_space"
    own_attributes: ClassVar = {
        "block": ("i", True, 2),
        "crop": ("i", True, 0),
        "depths": ("ints", False, []),  # of the FIFO for each row of a block
    }

    def compute(self, *inputs: Values) -> Values:
        block, crop = self["block"], self["crop"]
        *batch, height, width, channels = inputs[0].shape
        rows = inputs[0].reshape(*batch, height, width, block, channels // block).swapaxes(-3, -2)
        spread = rows.reshape(*batch, height * block, width * block, -1)
        return spread[..., crop : height * block - crop, crop : width * block - crop, :]

    def parameters(self) -> dict[str, int | str]:
        return {
            "BLOCK": self["block"],
            "CROP": self["crop"],
            "ROWS": self["ImgDim"][0],
            "COLUMNS": self["ImgDim"][1],
            "FOLD": self._output_beats_per_pixel(),
            "DEPTHS": packed(self["depths"], 32),
            "IN_BRAM": packed(
                [fifo_style(depth, self.get_outstream_width()) == "block" for depth in self["depths"]], 1
            ),
        }


class Repeat(StreamOp):
    """Gives each pixel's channels four times over. With DepthToSpace, that is a nearest resize by two."""

    module = "sonoflow_repeat"

    def compute(self, *inputs: Values) -> Values:
        return np.tile(inputs[0], 4)

    def parameters(self) -> dict[str, int | str]:
        return {"FOLD": self["Channels"][0] // self["PE"]}


class Max(StreamOp):
    """The largest of a window's four pixels, in each channel."""

    module = "sonoflow_max"

    def compute(self, *inputs: Values) -> Values:
        return inputs[0].reshape(*inputs[0].shape[:-1], 4, -1).max(axis=-2)

    def parameters(self) -> dict[str, int | str]:
        return {"FOLD": self._output_beats_per_pixel(), "SIGNED": int(self.get_output_datatype().signed())}


class Shuffle(StreamOp):
    """Reorders channels. It takes a whole pixel a beat, so it is only wires."""

    module = "sonoflow_shuffle"
    own_attributes: ClassVar = {"order": ("ints", True, [])}

    def compute(self, *inputs: Values) -> Values:
        return inputs[0][..., self["order"]]

    def lane_choices(self) -> list[int]:
        return list(self["Channels"])

    def parameters(self) -> dict[str, int | str]:
        return {"ORDER": packed(self["order"], 16)}
