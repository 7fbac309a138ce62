"""Notices scans that cannot serve as the clean side of a pair."""

import numpy as np
from tqdm import tqdm

from sonoflow.board.errors import UsageError
from sonoflow.board.metrics import psnr
from sonoflow.board.tiling import Frame
from sonoflow.model.console import tell
from sonoflow.model.data.scans import Scan, tile_of
from sonoflow.model.networks.checkpoint import locate

LEAST_CONTRAST = 4  # grey levels
# The default network returns a clean scan at over 43 dB, and a raw handheld frame at about 25.
DEGRADED_DB = 34
MOST_DEGRADED_SHARE = 0.25


def has_echoes(frame: Frame) -> bool:
    return bool(np.ptp(frame) >= LEAST_CONTRAST)


def without_blanks(scans: list[Scan]) -> list[Scan]:
    kept = [scan for scan in scans if has_echoes(scan.high)]
    if 0 < len(kept) < len(scans):
        tell(f"Leaving out {len(scans) - len(kept)} blank scans.")
    return kept


def check_quality(scans: list[Scan]) -> None:
    """Refuses a plain folder of degraded scans, which would teach a network that speckle is the truth.

    The judge is how much the default network would change each. A user who has put a scan in a
    high_quality folder has the last word.
    """
    undeclared = [scan for scan in scans if not (scan.declared or scan.paired)]
    if not undeclared:
        return
    from sonoflow.model.networks.inference import float_enhancer

    enhance, degraded = float_enhancer(locate("ssc-unet")), []
    for scan in tqdm(undeclared, "Checking scans", leave=False, disable=None):
        tile = tile_of(scan.high)
        if has_echoes(tile) and psnr(enhance(tile), tile) < DEGRADED_DB:
            degraded.append(scan.name)
    if not degraded:
        return
    finding = (
        f"{len(degraded)} of the {len(undeclared)} scans that would be taken for high-quality ones are as "
        f"speckled as a handheld's, such as {degraded[0]}."
    )
    if len(degraded) > MOST_DEGRADED_SHARE * len(undeclared):
        raise UsageError(
            f"{finding} Put a handheld's frames in a folder named low_quality, where they need no partners. "
            "If these really are the quality to aim for, put them in a folder named high_quality."
        )
    tell(f"{finding} If they are a handheld's, move them to a folder named low_quality.")
