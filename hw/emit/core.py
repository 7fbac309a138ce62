"""What a folder of RTL says about itself, in core.json."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from sonoflow.board.errors import SonoflowError
from sonoflow.board.registers import Feature
from sonoflow.board.tiling import Geometry
from sonoflow.hw.emit.shell import DMA, Shell, Size

FORMAT = 1


@dataclass(frozen=True)
class Port:
    """A signal of one of the core's three AXI interfaces."""

    bus: str
    signal: str
    direction: Literal["input", "output"]
    width: int = 1

    @property
    def name(self) -> str:
        return f"{self.bus}_{self.signal}"


CONTROL_PORTS = (
    Port("s_axil", "awaddr", "input", 12),
    Port("s_axil", "awvalid", "input"),
    Port("s_axil", "awready", "output"),
    Port("s_axil", "wdata", "input", 32),
    Port("s_axil", "wstrb", "input", 4),
    Port("s_axil", "wvalid", "input"),
    Port("s_axil", "wready", "output"),
    Port("s_axil", "bresp", "output", 2),
    Port("s_axil", "bvalid", "output"),
    Port("s_axil", "bready", "input"),
    Port("s_axil", "araddr", "input", 12),
    Port("s_axil", "arvalid", "input"),
    Port("s_axil", "arready", "output"),
    Port("s_axil", "rdata", "output", 32),
    Port("s_axil", "rresp", "output", 2),
    Port("s_axil", "rvalid", "output"),
    Port("s_axil", "rready", "input"),
)


@dataclass(frozen=True)
class Core:
    build_id: int  # a loadable core's leaves out the weights, and is the hardware id that presets name
    geometry: Geometry  # the network's, which may be larger than the frame at the video ports
    shell: Shell = DMA
    preset_words: int = 0
    preset_crc: int = 0  # of the weights that a loadable core starts with

    @property
    def features(self) -> Feature:
        return self.shell.features(self.geometry)

    @property
    def input_size(self) -> Size:
        return self.shell.input_size(self.geometry)

    @property
    def output_size(self) -> Size:
        width, height = self.input_size
        return width * self.geometry.scale, height * self.geometry.scale

    def ports(self) -> list[Port]:
        """All but aclk and aresetn."""
        bytes_in, bytes_out = self.shell.beat_bytes(self.geometry)
        marks = {"tuser": self.shell.tuser_bits, "tlast": 1} if self.shell.video else {"tlast": 1}
        return [
            Port("s_axis", "tdata", "input", 8 * bytes_in),
            Port("s_axis", "tvalid", "input"),
            Port("s_axis", "tready", "output"),
            *(Port("s_axis", mark, "input", width) for mark, width in marks.items()),
            Port("m_axis", "tdata", "output", 8 * bytes_out),
            Port("m_axis", "tvalid", "output"),
            Port("m_axis", "tready", "input"),
            *(Port("m_axis", mark, "output") for mark in marks),
            *CONTROL_PORTS,
        ]

    @staticmethod
    def load(rtl: Path) -> "Core":
        try:
            facts = json.loads((rtl / "core.json").read_text())
            if facts["format"] > FORMAT:
                raise SonoflowError(f"A later release of sonoflow built {rtl}. Upgrade, or build it again.")
            frame = facts["shell"].pop("frame")
            return Core(
                facts["build_id"],
                Geometry(**facts["geometry"]),
                Shell(**facts["shell"], frame=frame and tuple(frame)),
                facts["preset_words"],
                facts["preset_crc"],
            )
        except (ValueError, KeyError, TypeError, AttributeError):
            raise SonoflowError(
                f"{rtl / 'core.json'} is damaged, or is from another release. Run its build again."
            ) from None

    def save(self, rtl: Path) -> None:
        (rtl / "core.json").write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n")


def sources(rtl: Path) -> list[str]:
    return (rtl / "files.f").read_text().split()
