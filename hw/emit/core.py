"""What a folder of RTL says about itself, in core.json."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Geometry

TOP = "sonoflow_accel"


@dataclass(frozen=True)
class Core:
    build_id: int
    geometry: Geometry

    @staticmethod
    def load(rtl: Path) -> "Core":
        try:
            facts = json.loads((rtl / "core.json").read_text())
            return Core(facts["build_id"], Geometry(**facts["geometry"]))
        except (ValueError, KeyError, TypeError):
            raise SonoflowError(f"{rtl / 'core.json'} is damaged. Run its build again.") from None

    def save(self, rtl: Path) -> None:
        (rtl / "core.json").write_text(json.dumps({"format": 1, **asdict(self)}, indent=2) + "\n")


def sources(rtl: Path) -> list[str]:
    return (rtl / "files.f").read_text().split()
