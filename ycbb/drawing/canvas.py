"""Pictures, rectangles and text, placed in pixels and drawn as an image or a vector PDF."""

from dataclasses import dataclass, field
from functools import cache

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image, ImageDraw, ImageFont

from ycbb.report.fonts import fallbacks
from ycbb.report.style import PAGE_IN, encoded, styled

Area = tuple[float, float, float, float]
"""`xyxy`, from the top left."""
_PRINT_SCALE = 1.2
"""Gives about 300 pixels to the inch."""


@cache
def _font_of(family: str, size: int) -> ImageFont.FreeTypeFont:
    file = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return ImageFont.truetype(file, size)


def _font(text: str, size: int) -> ImageFont.FreeTypeFont:
    return _font_of([*fallbacks(text), "DejaVu Sans"][0], size)


def text_width(text: str, size: int) -> float:
    return _font(text, size).getlength(text)


def shortened(text: str, size: int, width: float) -> str:
    text = " ".join(text.split())[:400]
    while len(text) > 1 and text_width(text, size) > width:
        text = text[:-2].rstrip() + "…"
    return text


def wrapped(text: str, size: int, width: float, most_lines: int) -> list[str]:
    lines: list[str] = []
    for word in text[:1000].split():
        if lines and (len(lines) == most_lines or text_width(f"{lines[-1]} {word}", size) <= width):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [shortened(line, size, width) for line in lines]


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    """The left end of its baseline."""
    text: str
    size: int
    colour: str = "#000000"
    upward: bool = False


@dataclass
class Canvas:
    """Fills lie over the pictures, and text over both."""

    width: int = 0
    height: int = 0
    pictures: list[tuple[Area, Image.Image]] = field(default_factory=list)
    fills: list[tuple[Area, str]] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def image(self) -> Image.Image:
        page = Image.new("RGB", (self.width, self.height), "white")
        for area, picture in self.pictures:
            left, top, right, bottom = map(round, area)
            size = max(right - left, 1), max(bottom - top, 1)
            page.paste(picture.resize(size, Image.Resampling.BICUBIC), (left, top))
        pen = ImageDraw.Draw(page)
        for area, colour in self.fills:
            left, top, right, bottom = map(round, area)
            pen.rectangle((left, top, max(right - 1, left), max(bottom - 1, top)), colour)
        for each in self.texts:
            font = _font(each.text, each.size)
            if each.upward:
                mask = Image.new("L", (round(font.getlength(each.text)) + 1, 2 * each.size))
                ImageDraw.Draw(mask).text((0, each.size), each.text, 255, font, "ls")
                corner = round(each.x) - each.size, round(each.y) - mask.width
                page.paste(each.colour, corner, mask.rotate(90, expand=True))
            else:
                pen.text((each.x, each.y), each.text, each.colour, font, "ls")
        return page

    def pdf(self) -> bytes:
        """Return a PDF as wide as a page's text. Only the frames are bitmaps."""
        inches = PAGE_IN / self.width
        with styled(), mpl.rc_context({"image.composite_image": False}):
            figure = Figure((PAGE_IN, self.height * inches))
            axes = figure.add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            for (left, top, right, bottom), picture in self.pictures:
                small = picture.copy()
                extent = (left, right, bottom, top)
                small.thumbnail((_PRINT_SCALE * (right - left), _PRINT_SCALE * (bottom - top)))
                axes.imshow(small, extent=extent, aspect="auto", interpolation="none")
            for (left, top, right, bottom), colour in self.fills:
                size = right - left, bottom - top
                axes.add_artist(Rectangle((left, top), *size, facecolor=colour, linewidth=0))
            for each in self.texts:
                axes.text(
                    each.x,
                    each.y,
                    each.text,
                    size=each.size * inches * 72,
                    color=each.colour,
                    rotation=90 * each.upward,
                    rotation_mode="anchor",
                )
            axes.set(xlim=(0, self.width), ylim=(self.height, 0))
            return encoded(figure, "pdf")
