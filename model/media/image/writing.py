"""Writes pictures as an image, a stack of pages or an animation."""

from collections.abc import Iterable
from fractions import Fraction
from math import ceil
from pathlib import Path
from typing import IO, Any

from PIL import GifImagePlugin, Image, TiffImagePlugin
from PIL.PngImagePlugin import PngInfo

from sonoflow.model.media.picture import Picture, Source, telling_of_depth
from sonoflow.model.media.timing import timed
from sonoflow.model.media.tone import WORD

WRITTEN = ("PNG", "JPEG", "TIFF", "GIF", "WEBP", "AVIF", "JPEG2000", "TGA", "BMP", "PPM")
FORMATS = {suffix: name for suffix, name in Image.registered_extensions().items() if name in WRITTEN}
ANIMATED = ("GIF", "WEBP", "AVIF")
KEEP_CHANNELS = ("PNG", "TIFF")
KEEP_DEPTH = ("PNG", "TIFF", "JPEG2000", "PPM")
KEEP_ASPECT = ("PNG", "JPEG", "TIFF", "BMP")
SIGNED_AT_THE_END = ("BMP", "PPM")  # which have no place for a comment
MILLISECOND, GIF_TICK = Fraction(1, 1000), Fraction(1, 100)
SCREEN_DPI = 96


def holds(image_format: str, source: Source) -> bool:
    """Most viewers show only the first frame of an animated PNG, so none is made of another format."""
    same_format = FORMATS.get(source.path.suffix.lower()) == image_format
    return source.count == 1 or image_format in ("TIFF", *ANIMATED) or (same_format and image_format == "PNG")


def write_image(
    path: Path, image_format: str, source: Source, pictures: Iterable[Picture], signature: str
) -> None:
    options = _options(image_format, signature)
    if image_format in KEEP_ASPECT and (aspect := source.pixel_aspect) != 1:
        times = ceil(SCREEN_DPI / aspect.denominator)  # JPEG holds whole numbers only
        options["dpi"] = times * aspect.denominator, times * aspect.numerator

    # Pillow compares an animation's frames in eight bits.
    bits = WORD if image_format in KEEP_DEPTH and (source.count == 1 or image_format == "TIFF") else 8
    pictures = telling_of_depth(source, pictures, lambda _: bits)

    def page(picture: Picture) -> Image.Image:
        if picture.depth and bits == WORD:
            return Image.fromarray(picture.depth.black_at_zero(picture.pixels))
        return (image_format in KEEP_CHANNELS and picture.channels) or Image.fromarray(picture.shown)

    # Image.save(save_all=True) holds every page in memory, so it is used only where there is no other way.
    with path.open("w+b") as file:
        if image_format == "TIFF":
            with TiffImagePlugin.AppendingTiffWriter(file) as tiff:
                for picture in pictures:
                    page(picture).save(tiff, "TIFF", **options)
                    tiff.newFrame()
        elif source.count == 1:
            (picture,) = pictures
            page(picture).save(file, image_format, **options)
        elif image_format == "GIF":
            _write_gif(file, source, pictures, options)
        else:
            frames = [(page(picture), length) for picture, _, length in timed(source, pictures, MILLISECOND)]
            (first, *rest), lengths = zip(*frames, strict=True)
            options |= {"save_all": True, "append_images": rest, "duration": list(lengths), "loop": 0}
            first.save(file, image_format, **options)
        if image_format in SIGNED_AT_THE_END:
            file.write(signature.encode())


def _options(image_format: str, signature: str) -> dict[str, Any]:
    """As little loss as the format allows, and the signature."""
    png_comment = PngInfo()
    png_comment.add_text("Comment", signature)
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:CreatorTool="{signature}"/>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()
    options: dict[str, dict[str, Any]] = {
        "PNG": {"pnginfo": png_comment},
        "JPEG": {"quality": 98, "subsampling": 0, "comment": signature},
        "TIFF": {"description": signature},
        "GIF": {"comment": signature},
        "WEBP": {"lossless": True, "xmp": xmp},
        "AVIF": {"quality": 100, "subsampling": "4:4:4", "xmp": xmp},
        "JPEG2000": {"comment": signature},
        "TGA": {"id_section": signature.encode()},
    }
    return options.get(image_format, {})


def _write_gif(file: IO[bytes], source: Source, pictures: Iterable[Picture], options: dict[str, Any]) -> None:
    for picture, start, length in timed(source, pictures, GIF_TICK):
        # The usual method spends the palette on common greys, and a small marker or jet loses its colour.
        frame = Image.fromarray(picture.shown).quantize(method=Image.Quantize.MAXCOVERAGE)
        if start == 0:
            file.writelines(GifImagePlugin.getheader(frame.copy(), info={"loop": 0, **options})[0])
        milliseconds = int(length * GIF_TICK / MILLISECOND)
        pieces = GifImagePlugin.getdata(frame, duration=milliseconds, include_color_table=True)
        file.writelines(pieces)
        pieces.clear()  # Pillow keeps the list in a class, which only a rare full collection would free
    file.write(b";")
