"""What component.xml says of a core, in the terms of IP-XACT (IEEE 1685-2009) as Vivado uses it."""

from dataclasses import dataclass
from enum import IntFlag
from typing import NamedTuple

from sonoflow.board.registers import Feature, LoadStatus, Register
from sonoflow.hw.emit.core import Core, Port

VENDOR, LIBRARY, VERSION = "sonoflow", "ip", "1.0"


@dataclass(frozen=True)
class Interface:
    name: str
    kind: tuple[str, str]  # the library and the name of one of Xilinx's bus definitions
    role: str
    ports: dict[str, str]  # the core's port for each of that definition's signals
    parameters: dict[str, str | int]
    has_registers: bool = False


class Field(NamedTuple):
    name: str
    offset: int
    width: int


def vlnv(core: Core) -> str:
    return f"{VENDOR}:{LIBRARY}:{core.shell.top}:{VERSION}"


def interfaces(core: Core) -> list[Interface]:
    """The clock has no FREQ_HZ: a block design would refuse any other frequency, even a slower one."""

    def ports(bus: str) -> dict[str, str]:
        return {port.signal.upper(): port.name for port in core.ports() if port.bus == bus}

    def stream(bus: str, role: str) -> Interface:
        widths = {
            "TDATA_NUM_BYTES": _port(core, bus, "tdata").width // 8,
            "TUSER_WIDTH": _port(core, bus, "tuser").width if core.shell.video else 0,
        }
        return Interface(bus, ("interface", "axis"), role, ports(bus), {**widths})

    lite: dict[str, str | int] = {"PROTOCOL": "AXI4LITE", "DATA_WIDTH": 32, "ADDR_WIDTH": address_bits(core)}
    clock: dict[str, str | int] = {"ASSOCIATED_BUSIF": "s_axis:m_axis:s_axil", "ASSOCIATED_RESET": "aresetn"}
    return [
        stream("s_axis", "slave"),
        stream("m_axis", "master"),
        Interface("s_axil", ("interface", "aximm"), "slave", ports("s_axil"), lite, has_registers=True),
        Interface("aclk", ("signal", "clock"), "slave", {"CLK": "aclk"}, clock),
        Interface("aresetn", ("signal", "reset"), "slave", {"RST": "aresetn"}, {"POLARITY": "ACTIVE_LOW"}),
    ]


def address_bits(core: Core) -> int:
    return _port(core, "s_axil", "awaddr").width


def fields(register: Register) -> list[Field]:
    match register:
        case Register.CONTROL:
            return [Field("SOFT_RESET", 0, 1)]
        case Register.STATUS:
            return [Field("FRAMING_ERROR", 0, 1)]
        case Register.INPUT_SIZE | Register.OUTPUT_SIZE | Register.ACTIVE_SIZE:
            return [Field("WIDTH", 0, 16), Field("HEIGHT", 16, 16)]
        case Register.FEATURES:
            return _bits(Feature)
        case Register.LOAD_STATUS:
            return _bits(LoadStatus)
    return [Field("VALUE", 0, 32)]


def revision(core: Core) -> int:
    """It differs between builds, or a project that has the IP would not notice a new one."""
    return (core.build_id ^ core.preset_crc) % (2**31 - 1) + 1


def _bits(flags: type[IntFlag]) -> list[Field]:
    return [Field(name, flag.bit_length() - 1, 1) for name, flag in flags.__members__.items()]


def _port(core: Core, bus: str, signal: str) -> Port:
    return next(port for port in core.ports() if (port.bus, port.signal) == (bus, signal))
