"""What each node will cost in the FPGA, before any RTL exists. The figures are fitted to Yosys."""

from math import ceil, log2

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops import graph
from sonoflow.hw.ops.graph import Attributes, bits

BRAM18_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
MULTIPLIER_PORT_BITS = {"zynq7": 25, "zynqmp": 27}
SHIFT_REGISTER_DEPTH = 33  # FINN's FIFO is a shift register up to here
LUTS_PER_BRAM36 = 340  # the ratio of their budgets on the smaller parts


def dsp_lanes(matrix: Attributes, family: Family) -> int:
    """Products in one DSP. They share an activation, so they are different output channels."""
    weight_bits, input_bits = bits(matrix["weightDataType"]), bits(matrix["inputDataType"])
    spare = MULTIPLIER_PORT_BITS[family] - weight_bits - (not matrix["narrow_weights"])
    return int(1 + spare // (weight_bits + input_bits - 1))


def dsps(matrix: Attributes, family: Family) -> int:
    return int(ceil(matrix["PE"] / dsp_lanes(matrix, family)) * matrix["SIMD"])


def block_ram(depth: int, width: int) -> Resources:
    halves = min(ceil(depth / rows) * ceil(width / columns) for rows, columns in BRAM18_SHAPES)
    return Resources(bram36=halves / 2)


def distributed_ram(depth: int, width: int, family: Family) -> Resources:
    luts, columns = (4, 3) if family == "zynq7" else (8, 7)
    if depth <= 32:
        return Resources(lut=luts * ceil(width / (2 * columns)), ff=width)
    banks = ceil(depth / 64)
    return Resources(
        lut=luts * banks * ceil(width / columns) + width * ceil((banks - 1) / 3) + banks, ff=width
    )


def ram(depth: int, width: int, style: str, family: Family) -> Resources:
    return block_ram(depth, width) if style == "block" else distributed_ram(depth, width, family)


def rom(depth: int, width: int, style: str) -> Resources:
    if style == "block":
        return block_ram(depth, width)
    distinct = min(width, 2**depth) if depth < 16 else width  # shallow columns repeat, and share their LUT
    return Resources(lut=round(distinct * max(1, depth / 52)) if depth > 2 else 0, ff=distinct)


def fifo_style(depth: int, width: int) -> str:
    if depth <= SHIFT_REGISTER_DEPTH:
        return "srl"
    in_luts = distributed_ram(2 ** ceil(log2(depth - 1)), width, "zynq7").lut
    return "distributed" if in_luts < LUTS_PER_BRAM36 * block_ram(depth, width).bram36 else "block"


def fifo(depth: int, width: int, family: Family) -> Resources:
    address_bits = ceil(log2(depth - 1))
    if fifo_style(depth, width) == "srl":
        return Resources(lut=width + 13, ff=width + 8)
    control = Resources(lut=3 * address_bits, ff=4 * address_bits)
    if fifo_style(depth, width) == "distributed":
        return control + distributed_ram(2**address_bits, width, family)
    # FINN builds a deep FIFO as a power of two and, where that is less than the next, a smaller one.
    lower = 2 ** (address_bits - 1)
    upper = 2 ** max(1, ceil(log2(depth - 1 - lower)))
    if address_bits <= 9 or upper == lower:
        return control + block_ram(2 * lower, width) + Resources(ff=width)
    memories = block_ram(lower, width) + unconstrained_ram(upper, width, family)
    return control + memories + Resources(lut=width + 10, ff=2 * width)


def unconstrained_ram(depth: int, width: int, family: Family) -> Resources:
    """A memory with no ram_style, where Yosys prices a BRAM18 at about 64 LUTs."""
    if depth <= 2:
        return Resources(lut=width, ff=(depth + 1) * width)
    in_blocks, in_luts = block_ram(depth, width), distributed_ram(depth, width, family)
    return in_blocks if 129 * in_blocks.bram36 < in_luts.lut else in_luts


def converter(input_bits: int, output_bits: int) -> Resources:
    wide, narrow = max(input_bits, output_bits), min(input_bits, output_bits)
    return Resources(
        lut=8 + (2 * wide + narrow if input_bits > output_bits else narrow), ff=wide + narrow + 6
    )


def padding(pad: Attributes) -> Resources:
    width = pad["SIMD"] * bits(pad["inputDataType"])
    return Resources(lut=24 + 2 * width, ff=22 + 2 * width)


def window(settings: Attributes, family: Family) -> Resources:
    kernel, (rows, columns) = settings["ConvKernelDim"][0], settings["IFMDim"]
    width, fold = (
        settings["SIMD"] * bits(settings["inputDataType"]),
        settings["IFMChannels"] // settings["SIMD"],
    )
    counter_bits = ceil(log2(rows * columns * fold))
    if settings["parallel_window"] or kernel == 1:
        lines = [
            ram(columns - kernel, width, settings["ram_style"], family) + Resources(lut=15)
            for _ in range(1, kernel)
        ]
        return sum(lines, Resources(lut=10 + 8 * counter_bits, ff=5 * counter_bits + kernel * kernel * width))
    memory = ram(window_capacity(settings) * fold, width, settings["ram_style"], family)
    return memory + Resources(lut=50 + 15 * counter_bits, ff=20 + 6 * counter_bits)


def window_capacity(settings: Attributes) -> int:
    """The pixels that FINN's window generator holds."""
    kernel, stride, columns = settings["ConvKernelDim"][0], settings["Stride"][0], settings["IFMDim"][1]
    extra = 0 if settings["parallel_window"] else max(0, (stride - 1) * columns - kernel * kernel)
    return int((kernel - 1) * columns + kernel + extra)


def matrix(settings: Attributes, family: Family) -> Resources:
    simd, pe, sum_bits = settings["SIMD"], settings["PE"], bits(settings["outputDataType"])
    input_folds, output_folds = settings["MW"] // simd, settings["MH"] // pe
    weight_width = simd * pe * bits(settings["weightDataType"])
    total = Resources(
        lut=40 + round(pe * (1.6 * sum_bits + 15.5 * (simd - 1) + 3 * simd)),
        ff=60 + 3 * pe * sum_bits + 20 * pe * simd,
        dsp=dsps(settings, family),
    )
    if output_folds > 1:
        replay_depth = 2 ** max(1, ceil(log2(input_folds)))
        total += unconstrained_ram(replay_depth, simd * bits(settings["inputDataType"]), family)
    return total + rom(input_folds * output_folds, weight_width, settings["ram_style"])


def threshold(settings: Attributes) -> Resources:
    """A binary search, with one comparator and one memory for each bit of the result."""
    lanes, stages = settings["PE"], bits(settings["outputDataType"])
    width, folds = bits(settings["weightDataType"]), settings["NumChannels"] // settings["PE"]
    lane = Resources(lut=stages * (width + 1), ff=stages * (2 * width + 14))
    for stage in range(stages):
        if folds << stage >= settings["depth_trigger_bram"]:
            lane += block_ram(folds << stage, width)
        else:
            lane += Resources(lut=width * ((1 if settings["channels_alike"] else folds) << stage) // 48)
    return sum([lane] * lanes, Resources(lut=25, ff=30))


def own_op(op_type: str, settings: Attributes, family: Family) -> Resources:
    lanes, width = settings["PE"], settings["PE"] * bits(settings["outputDataType"])
    match op_type:
        case "DepthToSpace":
            # Until the FIFOs are sized, each is taken to hold an output row.
            row = settings["outputShape"][1] * settings["outputShape"][2] // lanes
            depths = settings.get("depths") or [row + 2] * settings["block"]
            return sum((fifo(depth, width, family) for depth in depths), Resources(lut=40 + width, ff=45))
        case "Scale":
            digits = ceil((bits(settings["inputDataTypes"][0]) + 1) / 4)
            varies = len(set(settings["multipliers"])) > 1
            return Resources(lut=20 + lanes * digits * (150 if varies else 80), ff=lanes * digits * 70)
        case "Concat":
            return Resources(
                lut=len(settings["Channels"]) * (10 + width // 2), ff=8 * len(settings["Channels"])
            )
        case "Add" | "Max" | "Repeat":
            return Resources(lut=15 + 2 * width, ff=10 + width)
    return Resources(lut=6, ff=3)


def node_cost(op_type: str, settings: Attributes, family: Family) -> Resources:
    match op_type:
        case graph.PAD | graph.ZERO_INSERTION:
            return padding(settings)
        case graph.WINDOW:
            return window(settings, family)
        case graph.MATRIX:
            return matrix(settings, family)
        case graph.THRESHOLD:
            return threshold(settings)
        case graph.CONVERTER:
            return converter(settings["inWidth"], settings["outWidth"])
        case graph.FIFO:
            return fifo(settings["depth"], settings["folded_shape"][-1] * bits(settings["dataType"]), family)
    return own_op(op_type, settings, family)


SHELL = Resources(lut=185, ff=240)  # framing and control registers
