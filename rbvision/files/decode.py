"""An image file, whatever its name says, becomes upright 8-bit RGB."""

import functools
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from rbcore.errors import first_line

# Pillow's other formats are not photos, and EPS would start an outside program.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP", "PPM", "JPEG2000")
_UNREAD_PICTURES = (".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".dcm")
NOT_AN_IMAGE = "not an image in a format that repbias reads"


class UnreadableImageError(Exception):
    """One item cannot be used. Its message is the reason that `images.csv` gives."""


def open_image(source: Path | IO[bytes]) -> Image.Image:
    """Read the header only."""
    try:
        return Image.open(source, formats=_formats())
    except UnidentifiedImageError as error:
        raise UnreadableImageError(NOT_AN_IMAGE) from error
    except Exception as error:  # each of Pillow's plugins raises types of its own
        raise unreadable(error) from error


def upright_rgb(image: Image.Image) -> Image.Image:
    """The first frame as a viewer shows it: turned by its EXIF tag, with transparency over white."""
    try:
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith(("I", "F")):
            image = _to_eight_bits(image)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image if image.mode == "RGB" else image.convert("RGB")
    except MemoryError:
        raise
    except Exception as error:  # as above
        raise unreadable(error) from error


def unreadable(error: Exception) -> UnreadableImageError:
    return UnreadableImageError(getattr(error, "strerror", None) or first_line(error))


def has_image_extension(name: str) -> bool:
    """Whether the name promises a picture, even in a camera's raw format that cannot be read here."""
    formats, suffix = _formats(), Path(name).suffix.lower()
    return Image.registered_extensions().get(suffix) in formats or suffix in _UNREAD_PICTURES


@functools.cache
def _formats() -> tuple[str, ...]:
    import pi_heif

    Image.init()
    pi_heif.register_heif_opener()
    return tuple(name for name in _FORMATS if name in Image.OPEN)


def _to_eight_bits(image: Image.Image) -> Image.Image:
    # Pillow's own conversion clips at 255. The depth is read off the values, as 12-bit data comes in 16-bit files.
    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0).clip(0)
    brightest = float(values.max())
    white = 1 if image.mode == "F" and brightest <= 1 else 2 ** max(8, int(brightest).bit_length()) - 1
    return Image.fromarray((values * (255 / white)).round().astype(np.uint8))
