"""Panels laid out as a contact sheet, a figure, a gallery or a film."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from ycbb.core.errors import InputError
from ycbb.core.storage.files import new_file, write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.drawing.canvas import Canvas, Text, shortened, text_width, wrapped
from ycbb.drawing.panels import LINE, MUTED, TYPE, Note, Panel, write_notes
from ycbb.report.pages import Section, page
from ycbb.video.images import as_jpeg

SUFFIXES = (".html", ".png", ".jpg", ".jpeg", ".pdf", ".mp4")
_WIDTH = 1760
_TALLEST = 440
_GAP = 8
_MARGIN = 12
_FILM_SIZE = 960, 720
# Four frames of 16:9, and a little for the likes of 720x403.
_BAND_ASPECT = 7.3
_MOST_JPEG_PX = 65_500


@dataclass(frozen=True)
class Strip:
    """Frames of one segment, in a row for each method."""

    heading: str
    rows: Sequence[Sequence[Panel]]
    subheading: str = ""
    ends_line: bool = False
    legend: Sequence[Note] = ()

    @property
    def aspect(self) -> float:
        return sum(panel.aspect for panel in self.rows[0])


def kind_of(out: Path) -> str:
    return suffix_of(out, SUFFIXES, "a drawing", has_default=False)


def in_even_rows(heading: str, panels: Sequence[Panel], legend: Sequence[Note]) -> list[Strip]:
    """One run of frames, in as few rows as fit."""
    rows = -(-len(panels) // max(int(_BAND_ASPECT / panels[0].aspect), 1))
    length = -(-len(panels) // rows)
    starts = range(0, len(panels), length)
    return [
        Strip(
            "" if k else heading,
            [panels[k : k + length]],
            ends_line=True,
            legend=() if k else legend,
        )
        for k in starts
    ]


def write_sheet(
    out: Path, strips: Iterable[Strip], title: str, key: str, names: Sequence[str] = ()
) -> None:
    """`names` head the rows."""
    if (kind := kind_of(out)) == ".html":
        sections = [
            Section(
                " ".join(
                    filter(None, [strip.subheading and f"{strip.subheading}.", strip.heading])
                ),
                images=[
                    as_jpeg(_sheet([Strip("", strip.rows, legend=strip.legend)], "", names).image())
                ],
                wide=len(strip.rows[0]) > 1,
            )
            for strip in strips
        ]
        write_file(out, page(title, key, sections))
        return
    canvas = _sheet(strips, key, names)
    if kind == ".pdf":
        write_file(out, canvas.pdf())
    elif kind != ".png" and canvas.height > _MOST_JPEG_PX:
        raise InputError("the sheet is too tall for JPEG", file=out, remedy="Name it .png.")
    else:
        with new_file(out) as scratch:
            canvas.image().save(scratch, "PNG" if kind == ".png" else "JPEG", quality=90)


def write_film(out: Path, moments: Iterable[Strip], fps: int, names: Sequence[str] = ()) -> None:
    """Each moment has one panel in each row. The film shows the methods side by side."""
    from ycbb.video.encoding import write_mp4

    pictures = (_moment(each, names).image() for each in moments)
    first = next(pictures)
    with new_file(out) as scratch:
        write_mp4(scratch, chain([first], pictures), first.size, fps)


def _moment(strip: Strip, names: Sequence[str]) -> Canvas:
    panels = [row[0] for row in strip.rows]
    columns = int(np.ceil(len(panels) ** 0.5))
    height = min(min(_FILM_SIZE[0], 2 * _FILM_SIZE[0] // columns) / strip.aspect, _FILM_SIZE[1])
    cell = height * strip.aspect + _GAP
    canvas = Canvas(_even(columns * cell - _GAP + 2 * _MARGIN))
    bottom = _write_headings(canvas, strip, _MARGIN, _GAP, canvas.width - 2 * _MARGIN, 1)
    for start in range(0, len(panels), columns):
        top = bottom + (LINE if names else 0)
        # Room for two lines of notes, so that the picture stays put as they change.
        bottom = top + height + 2 * LINE
        for column, panel in enumerate(panels[start : start + columns]):
            left = _MARGIN + column * cell
            if names:
                name = shortened(names[start + column], TYPE, cell)
                canvas.texts.append(Text(left, top - 6, name, TYPE))
            bottom = max(bottom, panel.draw(canvas, left, top, height))
    canvas.height = _even(bottom + 2)
    return canvas


def _even(length: float) -> int:
    return int(length + 1) // 2 * 2


def _bands(strips: Iterable[Strip]) -> Iterator[list[Strip]]:
    """Short strips, such as stills, share a line."""
    band: list[Strip] = []
    for strip in strips:
        if band and (band[-1].ends_line or sum(s.aspect for s in (*band, strip)) > _BAND_ASPECT):
            yield band
            band = []
        band.append(strip)
    yield band


def _sheet(strips: Iterable[Strip], key: str, names: Sequence[str]) -> Canvas:
    canvas = Canvas()
    start = _MARGIN + (LINE if names else 0)
    y = float(_GAP)
    height = 0.0
    bands = list(_bands(strips))
    for band in bands:
        gaps = sum(len(strip.rows[0]) + 1 for strip in band) * _GAP - 2 * _GAP
        filling = (_WIDTH - gaps) / sum(strip.aspect for strip in band)
        # A last line that is not full keeps the height of the one before.
        height = min(filling, height if height and band is bands[-1] else _TALLEST)
        widths = [strip.aspect * height + (len(strip.rows[0]) - 1) * _GAP for strip in band]
        lefts = start + np.cumsum([0, *widths]) + 2 * _GAP * np.arange(len(band) + 1)
        canvas.width = max(canvas.width, round(lefts[-1] - 2 * _GAP + _MARGIN))
        y = max(
            _write_headings(canvas, strip, left, y, width, 3)
            for strip, left, width in zip(band, lefts, widths, strict=False)
        )
        for row in range(len(band[0].rows)):
            if names:
                name = shortened(names[row], TYPE, height)
                end = y + (height + text_width(name, TYPE)) / 2
                canvas.texts.append(Text(start - _GAP, end, name, TYPE, upward=True))
            ends = []
            for strip, left in zip(band, lefts, strict=False):
                for panel in strip.rows[row]:
                    ends.append(panel.draw(canvas, left, y, height))
                    left += panel.aspect * height + _GAP
            y = max(ends) + _GAP
        if band[0].heading or band[0].subheading:
            y += _GAP
    for line in wrapped(key, TYPE, canvas.width - start - _MARGIN, 8):
        y += LINE
        canvas.texts.append(Text(start, y - 6, line, TYPE, MUTED))
    canvas.height = round(y + _GAP)
    return canvas


def _write_headings(
    canvas: Canvas, strip: Strip, left: float, y: float, width: float, most_lines: int
) -> float:
    for text, ink in ((strip.heading, "#000000"), (strip.subheading, MUTED)):
        for line in wrapped(text, TYPE, width, most_lines):
            y += LINE
            canvas.texts.append(Text(left, y - 7, line, TYPE, ink))
    return write_notes(canvas, strip.legend, left, y, width) + _GAP if strip.legend else y
