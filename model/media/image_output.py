"""Writes pictures as an image, a stack of pages or an animation."""

from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.PngImagePlugin import PngInfo

from sonoflow.model.media.picture import Picture, Source
from sonoflow.model.media.signature import SIGNATURE

PNG_COMMENT = PngInfo()
PNG_COMMENT.add_text("Comment", SIGNATURE)
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    f'<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:CreatorTool="{SIGNATURE}"/>'
    "</rdf:RDF></x:xmpmeta>"
).encode()
# As little loss as each format allows, and the signature. The last two have no place for one but their end.
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "PNG": {"pnginfo": PNG_COMMENT},
    "JPEG": {"quality": 98, "subsampling": 0, "comment": SIGNATURE},
    "TIFF": {"description": SIGNATURE},
    "GIF": {"comment": SIGNATURE},
    "WEBP": {"lossless": True, "xmp": XMP},
    "AVIF": {"quality": 100, "subsampling": "4:4:4", "xmp": XMP},
    "JPEG2000": {"comment": SIGNATURE},
    "TGA": {"id_section": SIGNATURE.encode()},
    "BMP": {},
    "PPM": {},
}
FORMATS = {suffix: name for suffix, name in Image.registered_extensions().items() if name in SAVE_OPTIONS}
ANIMATED = ("GIF", "WEBP", "AVIF")
KEEP_CHANNELS = ("PNG", "TIFF")


def holds(image_format: str, source: Source) -> bool:
    """Most viewers show only the first frame of an animated PNG, so none is made of another format."""
    same_format = FORMATS.get(source.path.suffix.lower()) == image_format
    return source.count == 1 or image_format in ("TIFF", *ANIMATED) or (same_format and image_format == "PNG")


def write_image(file: IO[bytes], image_format: str, source: Source, pictures: Iterable[Picture]) -> None:
    options = SAVE_OPTIONS[image_format]

    def page(picture: Picture) -> Image.Image:
        return (image_format in KEEP_CHANNELS and picture.channels) or Image.fromarray(picture.shown)

    if image_format == "TIFF":
        # Image.save(save_all=True) would hold every page in memory.
        with TiffImagePlugin.AppendingTiffWriter(file) as tiff:
            for picture in pictures:
                page(picture).save(tiff, "TIFF", **options)
                tiff.newFrame()
        return

    (first, *rest), times = zip(*((page(picture), picture.seconds) for picture in pictures), strict=True)
    if rest:
        period = float(1 / source.rate)
        starts = [index * period if time is None else time for index, time in enumerate(times)]
        milliseconds = np.diff(np.round(1000 * np.array([*starts, starts[-1] + period]))).astype(int).tolist()
        options = options | {"save_all": True, "append_images": rest, "duration": milliseconds, "loop": 0}
    first.save(file, image_format, **options)
    if not options:
        file.write(SIGNATURE.encode())
