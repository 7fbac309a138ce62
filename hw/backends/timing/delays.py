"""The delays of each family's cells and nets, in nanoseconds at the slow corner."""

from dataclasses import dataclass, replace
from math import log2


@dataclass(frozen=True, kw_only=True)
class Delays:
    # From the clock to a cell's output.
    flip_flop: float
    lut_memory: float
    block_ram: float  # with no output register
    dsp: float  # from its P register

    # Through a cell.
    lut: float  # and from a LUT memory's address
    wide_multiplexer: float
    carry_to_carry: float  # over four bits
    carry_to_sum: float
    operand_through_carry: float
    carry_init: float

    # Before the clock.
    data_setup: float
    enable_setup: float
    reset_setup: float
    lut_memory_setup: float
    block_ram_setup: float
    pre_adder_setup: float
    dsp_setup: float  # of the inputs that go straight into a register

    # The allowances for what placement and routing decide.
    net: float
    net_per_doubling: float  # of its loads
    clocking: float  # skew and jitter, once a path

    def routing(self, loads: int) -> float:
        """For a net that leaves its slice."""
        return self.net + self.net_per_doubling * log2(loads)


# A 7-series part of speed grade -1, with a round figure for the nets and an ideal clock.
RULE_OF_THUMB = Delays(
    flip_flop=0.456,
    lut_memory=1.5,
    block_ram=2.454,
    dsp=0.434,
    lut=0.124,
    wide_multiplexer=0.22,
    carry_to_carry=0.114,
    carry_to_sum=0.32,
    operand_through_carry=0.53,
    carry_init=0.58,
    data_setup=0.06,
    enable_setup=0.2,
    reset_setup=0.45,
    lut_memory_setup=0.55,
    block_ram_setup=0.55,
    pre_adder_setup=1.6,
    dsp_setup=1.6,
    net=0.5,
    net_per_doubling=0.2,
    clocking=0,
)

# calibration.py fits the last three figures of each family.
DELAYS = {
    "zynq7": replace(RULE_OF_THUMB, dsp_setup=0.55, net=0.447, net_per_doubling=0.226, clocking=0.24),
    # Rounded from Vivado's reports for Zynq UltraScale+ parts of the grades -1, -2 and -2LV.
    "zynqmp": Delays(
        flip_flop=0.096,
        lut_memory=0.55,
        block_ram=1.3,
        dsp=0.3,
        lut=0.125,
        wide_multiplexer=0.09,
        carry_to_carry=0.03,
        carry_to_sum=0.1,
        operand_through_carry=0.23,
        carry_init=0.23,
        data_setup=0,
        enable_setup=0.065,
        reset_setup=0.1,
        lut_memory_setup=0.4,
        block_ram_setup=0.34,
        pre_adder_setup=1.05,
        dsp_setup=0.3,
        net=0.215,
        net_per_doubling=0.072,
        clocking=0.155,
    ),
}
