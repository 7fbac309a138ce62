"""Pictures for the notebook, made with Pillow alone."""

from base64 import b64encode
from collections.abc import Sequence
from colorsys import hsv_to_rgb
from dataclasses import dataclass
from html import escape
from io import BytesIO

import numpy as np
from PIL import Image

from sonoflow.board.tiling import Frame

PANEL_PIXELS = 640  # the widest that a picture is drawn
CAPTION = "flex:1;text-align:center;padding:.5em;font:600 13px system-ui,sans-serif;color:#d8dee9"

# Okabe and Ito's colours, which people of any colour vision can tell apart, with black for class 0.
_FIRST_COLOURS = "000000 e69f00 56b4e9 009e73 f0e442 0072b2 d55e00 cc79a7"
_GOLDEN_TURN = 0.381966  # hues this far apart never come back to one another
CLASS_COLOURS = np.array(
    [list(bytes.fromhex(colour)) for colour in _FIRST_COLOURS.split()]
    + [hsv_to_rgb(index * _GOLDEN_TURN % 1, 0.8 - index % 3 / 5, 240) for index in range(248)]
).astype(np.uint8)


@dataclass(frozen=True, repr=False)
class Figure:
    html: str

    def _repr_html_(self) -> str:
        return self.html


def colour_classes(classes: Frame) -> Frame:
    """A class map as an RGB image."""
    return CLASS_COLOURS[classes]


def viewable(frame: Frame, *, classes: int = 0) -> Frame:
    """A grey or RGB picture of any frame. Two channels or four need not be colours, so they lie in a row."""
    if classes:
        return colour_classes(frame)
    if frame.ndim == 2 or frame.shape[2] == 3:
        return frame
    return np.hstack(list(np.moveaxis(frame, 2, 0)))


def side_by_side(panels: dict[str, Frame]) -> Figure:
    """Captioned images in a row. A smaller one is enlarged to the largest one's height."""
    return play({caption: [frame] for caption, frame in panels.items()})


def play(panels: dict[str, Sequence[Frame]], *, fps: float = 25) -> Figure:
    """Captioned loops in a row. They are one animation, which keeps them in step."""
    loops = [[Image.fromarray(viewable(frame)) for frame in frames] for frames in panels.values()]
    height = max(loop[0].height for loop in loops)
    mode = "RGB" if any(loop[0].mode == "RGB" for loop in loops) else "L"
    first, *rest = (
        Image.fromarray(np.hstack([_enlarge(picture.convert(mode), height) for picture in row]))
        for row in zip(*loops, strict=True)
    )
    file = BytesIO()
    first.save(file, "PNG", save_all=True, append_images=rest, duration=round(1000 / fps), compress_level=1)
    captions = "".join(f'<span style="{CAPTION}">{escape(caption)}</span>' for caption in panels)
    return Figure(
        f'<figure style="margin:0;max-width:{PANEL_PIXELS * len(panels)}px;background:#14181f;'
        f'border-radius:6px;overflow:hidden"><figcaption style="display:flex">{captions}</figcaption>'
        f'<img style="display:block;width:100%;margin:0" alt="{escape(", ".join(panels))}" '
        f'src="data:image/png;base64,{b64encode(file.getvalue()).decode()}"></figure>'
    )


def difference(image: Frame, reference: Frame, *, gain: int) -> Frame:
    """Black where the two agree."""
    return (np.abs(image.astype(np.int32) - reference) * gain).clip(0, 255).astype(np.uint8)


def _enlarge(picture: Image.Image, height: int) -> Frame:
    # Pillow's default is bicubic, which is what a scanner would show without the network.
    return np.asarray(picture.resize((round(picture.width * height / picture.height), height)))
