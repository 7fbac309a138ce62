"""Writes a preset into a loadable core. docs/scanner.md describes the protocol."""

from collections.abc import Callable
from typing import Any

from sonoflow.board.errors import HardwareFault, SonoflowError
from sonoflow.board.preset import Preset
from sonoflow.board.registers import LoadStatus, Register

UNUSABLE = LoadStatus.DRAINING | LoadStatus.OPEN | LoadStatus.INCOMPLETE


def write_preset(core: Any, preset: Preset, wait: Callable[[Callable[[], bool], str], None]) -> None:
    """`wait(done, what)` polls with a time limit. A preset that does not fit leaves the core untouched."""
    preset.check_fits(core.read(Register.BUILD_ID))
    if len(preset.words) != (expected := core.read(Register.PRESET_WORDS)):
        raise SonoflowError(
            f"The preset '{preset.name}' has {len(preset.words):,} words, and the core takes {expected:,}. "
            "Make it again with `sonoflow pack`."
        )
    core.write(Register.LOAD_START, preset.hardware_id)
    wait(lambda: bool(core.read(Register.LOAD_STATUS) & LoadStatus.OPEN), "the core to take a preset")
    address = int(Register.LOAD_DATA)
    for word in preset.words.tolist():
        core.write(address, word)
    core.write(Register.LOAD_FINISH, preset.checksum)
    if status := core.read(Register.LOAD_STATUS):
        flags = ", ".join(str(flag.name) for flag in LoadStatus if status & flag)
        raise HardwareFault(
            f"The preset '{preset.name}' did not reach the core whole ({flags}). Load it again."
        )


def check_weights(core: Any, preset: Preset) -> None:
    """Raises unless the core holds all of this preset."""
    if core.read(Register.LOAD_STATUS) & UNUSABLE:
        raise SonoflowError("A preset is half loaded, so the core has no weights to use. Load one again.")
    if core.read(Register.PRESET_CRC) != preset.checksum:
        raise SonoflowError(
            f"The core no longer holds the preset '{preset.name}': another program changed it. Load it again."
        )
