"""Installed fonts for the characters that matplotlib's own font lacks."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from ycbb.core.errors import counted, quoted
from ycbb.core.messages import Message

_OWN = "DejaVu Sans"


@cache
def _installed() -> list[str]:
    # Asked of the system, since matplotlib's cache misses fonts installed after its first run.
    paths = font_manager.findSystemFonts()
    return sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path))


@cache
def _family_with(character: str) -> str | None:
    own = font_manager.get_font(font_manager.findfont(_OWN))
    if not character.isprintable() or own.get_char_index(ord(character)):
        return _OWN
    for path in _installed():
        with suppress(OSError, RuntimeError):  # A damaged font, or one of bitmaps.
            font = FT2Font(path)
            if font.scalable and font.get_char_index(ord(character)):
                _register(path)
                return font.family_name
    return None


_register = cache(font_manager.fontManager.addfont)


def fallbacks(text: str) -> list[str]:
    """The font families that `text` needs besides matplotlib's own."""
    return [name for name in dict.fromkeys(map(_family_with, text)) if name and name != _OWN]


def is_drawable(text: str) -> bool:
    return all(map(_family_with, text))


def font_warnings(labels: Iterable[str]) -> list[Message]:
    lacking = [label for label in dict.fromkeys(labels) if not is_drawable(label)]
    if not lacking:
        return []
    return [
        Message(
            "no font",
            f"No installed font can draw {counted(len(lacking), 'label')} in the figures, such as "
            f"{quoted(lacking[0])}. Install a font for that script, such as Noto Sans.",
        )
    ]
