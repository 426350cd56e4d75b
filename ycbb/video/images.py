"""Open and encode still images."""

import io
from pathlib import Path

from PIL import Image, ImageOps

from ycbb.core.errors import InputError
from ycbb.core.files import note_input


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
