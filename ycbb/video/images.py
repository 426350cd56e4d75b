"""Open and encode still images."""

import io
from pathlib import Path

from PIL import Image, ImageOps

from ycbb.core.errors import InputError
from ycbb.core.storage.files import note_input


def open_image(path: Path) -> Image.Image:
    """Upright, as a browser shows it to a worker."""
    note_input(path)
    try:
        with Image.open(path) as image:
            return ImageOps.exif_transpose(image).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"unreadable image ({error})", file=path) from None


def as_jpeg(image: Image.Image, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def upright_size(path: Path) -> tuple[int, int]:
    """That of `open_image`, from the header alone. A PNG would be decoded to look for a tag."""
    note_input(path)
    try:
        with Image.open(path) as picture:
            is_turned = picture.format != "PNG" and picture.getexif().get(0x0112) in (5, 6, 7, 8)
            return (picture.height, picture.width) if is_turned else picture.size
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"unreadable image ({error})", file=path) from None
