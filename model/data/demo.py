"""Real ultrasound that needs no download: the B-mode parts of the examples in pydicom's wheel."""

from dataclasses import replace

import numpy as np
from pydicom import examples

from sonoflow.board.tiling import Frame
from sonoflow.model.data.scans import Scan
from sonoflow.model.media.dicom.reading import DicomFile
from sonoflow.model.media.picture import Window

# The files' own regions are missing or stale. These windows leave out all text, markers and Doppler flow.
HEART_SECTOR = np.s_[26:210, 72:280]
HEART_TISSUE = np.s_[64:192, 128:216]  # wholly inside the sector
ABOVE_THE_NODE = np.s_[109:145, 48:592]
BELOW_THE_NODE = np.s_[298:334, 48:592]


def demo_cine() -> list[Frame]:
    """A heartbeat in 30 frames of 208×184, recorded at 30 fps."""
    return _cropped("ybr_color", HEART_SECTOR)


def demo_scans() -> list[Scan]:
    """Three moments of the heartbeat, and the soft tissue around a lymph node."""
    hearts = list(enumerate(demo_cine(), 1))[::10]
    return [
        *(Scan(f"heart, frame {number}", "heart", frame) for number, frame in hearts),
        Scan("tissue above and below a lymph node", "lymph node", _soft_tissue()),
    ]


def demo_frames(width: int, height: int, count: int) -> list[Frame]:
    """Distinct frames of any size, filled with mirrored bands of tissue from both examples."""
    hearts, soft_tissue = _cropped("ybr_color", HEART_TISSUE), _soft_tissue()
    frames = []
    for index in range(count):
        bands = [
            _mirrored(tissue, len(tissue), width, top=0, left=37 * index)
            for tissue in (soft_tissue, hearts[7 * index % len(hearts)])
        ]
        frames.append(_mirrored(np.vstack(bands), height, width, top=11 * index, left=0))
    return frames


def _soft_tissue() -> Frame:
    return np.vstack(_cropped("jpeg2k", ABOVE_THE_NODE, BELOW_THE_NODE))


def _cropped(example: str, *windows: Window) -> list[Frame]:
    pictures = DicomFile(examples.get_path(example)).pictures()
    return [replace(picture, regions=(window,)).scan for picture in pictures for window in windows]


def _mirrored(image: Frame, height: int, width: int, *, top: int, left: int) -> Frame:
    endless = np.pad(image, ((0, top + height), (0, left + width)), mode="symmetric")
    return endless[top : top + height, left : left + width].copy()
