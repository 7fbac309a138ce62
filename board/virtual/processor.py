"""What pynq knows of each family's processing system: its names, and its clock registers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Processor:
    architecture: str
    module: str
    vlnv: str
    enable_parameter: str  # of a fabric clock, in the .hwh
    divisor_parameter: str
    dma_address: int
    core_address: int
    pll_mhz: float  # of the I/O PLL, unless the board's file states it
    pll_register: int
    feedback_shift: int  # where the PLL's multiplier lies in its register
    clock_register: int  # of the first fabric clock
    divisor_shifts: tuple[int, int]


PROCESSORS = {
    "zynq7": Processor(
        architecture="armv7l",
        module="processing_system7",
        vlnv="xilinx.com:ip:processing_system7:5.5",
        enable_parameter="PCW_FPGA_FCLK{clock}_ENABLE",
        divisor_parameter="PCW_FCLK{clock}_PERIPHERAL_DIVISOR{divisor}",
        dma_address=0x4040_0000,
        core_address=0x43C0_0000,
        pll_mhz=1000,
        pll_register=0xF800_0108,
        feedback_shift=12,
        clock_register=0xF800_0170,
        divisor_shifts=(8, 20),
    ),
    "zynqmp": Processor(
        architecture="aarch64",
        module="zynq_ultra_ps_e",
        vlnv="xilinx.com:ip:zynq_ultra_ps_e:3.5",
        enable_parameter="PSU__FPGA_PL{clock}_ENABLE",
        divisor_parameter="PSU__CRL_APB__PL{clock}_REF_CTRL__DIVISOR{divisor}",
        dma_address=0xA000_0000,
        core_address=0xA001_0000,
        pll_mhz=1500,
        pll_register=0xFF5E_0020,
        feedback_shift=8,
        clock_register=0xFF5E_00C0,
        divisor_shifts=(8, 16),
    ),
}


class ClockTree:
    """The crystal, the I/O PLL and the first fabric clock's two divisors."""

    def __init__(self, processor: Processor, crystal_mhz: float) -> None:
        self._processor = processor
        self.crystal_mhz = crystal_mhz
        self.registers = {
            processor.pll_register: round(processor.pll_mhz / crystal_mhz) << processor.feedback_shift,
            processor.clock_register: sum(10 << shift for shift in processor.divisor_shifts),
        }

    @property
    def mhz(self) -> float:
        processor = self._processor
        feedback = self.registers[processor.pll_register] >> processor.feedback_shift & 0x7F
        first, second = (
            self.registers[processor.clock_register] >> shift & 0x3F for shift in processor.divisor_shifts
        )
        return self.crystal_mhz * feedback / (first * second)
