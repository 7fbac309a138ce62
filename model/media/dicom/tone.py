"""How a viewer shows a grey DICOM image: through its rescaling, and then its window or look-up table."""

import numpy as np
from pydicom.dataset import Dataset
from pydicom.pixels import apply_modality_lut, apply_voi, apply_windowing

from sonoflow.model.media.dicom.stream import functional_groups
from sonoflow.model.media.tone import Tone

DISPLAY_GROUPS = ("PixelValueTransformationSequence", "FrameVOILUTSequence")


def windowed_tone(header: Dataset, frame: int) -> Tone | None:
    """None where the file gives neither a window nor a table."""
    display = _display_of(header, frame)
    first = -(2 ** (header.BitsStored - 1)) if header.PixelRepresentation else 0
    values = apply_modality_lut(np.arange(first, first + 2**header.BitsStored), display)
    if display.get("VOILUTSequence"):
        white = 2 ** display.VOILUTSequence[0].LUTDescriptor[2] - 1
        shares = apply_voi(values.round().astype(int), display) / white
    elif _has_window(display):
        with np.errstate(over="ignore"):  # of a sigmoid's tails
            black, white = apply_windowing(np.array([-np.inf, np.inf]), display)
            shares = (apply_windowing(values, display) - black) / (white - black)
    else:
        return None
    return Tone(255 * shares.clip(0, 1), first)


def is_inverted(header: Dataset) -> bool:
    """Files may say it both ways, and mean it once."""
    return (
        "MONOCHROME1" in header.PhotometricInterpretation or header.get("PresentationLUTShape") == "INVERSE"
    )


def _has_window(display: Dataset) -> bool:
    """Scanners write a width of 0 for none."""
    return "WindowCenter" in display and np.ravel(display.get("WindowWidth") or 0)[0] >= 1


def _display_of(header: Dataset, frame: int) -> Dataset:
    display = Dataset()
    display.file_meta = header.file_meta
    for element in header.group_dataset(0x0028):
        if not element.is_empty:
            display.add(element)
    for name in DISPLAY_GROUPS:
        for settings in functional_groups(header, frame, name):
            display.update(settings)
    return display
