"""One frame with its boxes. The words go beneath it, where they hide nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ycbb.core.arrays import Floats
from ycbb.core.geometry import area
from ycbb.drawing.canvas import Canvas, Text, shortened, text_width
from ycbb.report.colours import GREEN, ORANGE, PINK, SKY, VERMILION, YELLOW

TYPE = 20
LINE = 27
MUTED = "#595959"
_OBJECT_COLOURS = YELLOW, SKY, PINK, GREEN, ORANGE, VERMILION
_STROKE = 3
_DASH = 12
_SWATCH = 14
_SPACE = 16
_TAG_TYPE = 16
_TAG_HEIGHT = 20
_MOST_NOTES = 24
_WIDEST = 8
_OUTWARD = np.array([-1, -1, 1, 1])


def object_colour(position: int) -> str:
    return _OBJECT_COLOURS[position % len(_OBJECT_COLOURS)]


@dataclass(frozen=True)
class Mark:
    xyxy: Floats
    """As fractions of the frame."""
    colour: str
    tag: str = ""
    """Drawn outside the box, unless it would cover one."""
    dashed: bool = False
    short_tag: str = ""
    """Drawn in its place then, wherever that covers least."""


@dataclass(frozen=True)
class Note:
    text: str
    colour: str | None = None
    """Of its swatch. Without one, the note is grey."""

    @property
    def indent(self) -> int:
        return _SWATCH + 5 if self.colour else 0


@dataclass(frozen=True)
class Panel:
    picture: Image.Image
    marks: Sequence[Mark]
    notes: Sequence[Note]

    @property
    def aspect(self) -> float:
        return min(max(self.picture.width / self.picture.height, 1 / _WIDEST), _WIDEST)

    def draw(self, canvas: Canvas, left: float, top: float, height: float) -> float:
        """Draw the panel, and return where its notes end."""
        size = np.array([height * self.aspect, height])
        corner = np.array([left, top])
        frame = np.concatenate([corner, corner + size])
        canvas.pictures.append((tuple(frame), self.picture))
        boxes = [
            np.tile(corner, 2)
            + (np.sort(mark.xyxy.reshape(2, 2), axis=0).clip(0, 1) * size)
            .clip(_STROKE, size - _STROKE)
            .ravel()
            for mark in self.marks
        ]
        for k, (mark, box) in enumerate(zip(self.marks, boxes, strict=True)):
            # An ingredient and its vessel often get one box, and both colours should show.
            below = zip(self.marks[:k], boxes, strict=False)
            hidden = sum(m.dashed == mark.dashed and abs(box - b).max() < _STROKE for m, b in below)
            shift = _OUTWARD * hidden * (_STROKE + 1)
            stays_inside = ((frame - box - shift) * _OUTWARD >= 0).all()
            _outline(canvas, box + shift if stays_inside else box - shift, mark)
        tags: list[Floats] = []
        for mark, box in zip(self.marks, boxes, strict=True):
            if mark.tag:
                # Only a small part of a much larger box would be covered.
                alike = [other for other in boxes if area(other) <= 2 * area(box)]
                tags += _tag(canvas, box, mark, frame, alike, tags)
        return write_notes(canvas, self.notes, left, top + height, size[0])


def write_notes(
    canvas: Canvas, every: Sequence[Note], left: float, top: float, width: float
) -> float:
    x = 0.0
    y = top + LINE
    notes = list(every[:_MOST_NOTES])
    if rest := len(every) - len(notes):
        notes.append(Note(f"and {rest:,} more"))
    for note in notes:
        text = shortened(note.text, TYPE, width - note.indent)
        length = note.indent + text_width(text, TYPE)
        if x and x + length > width:
            x = 0
            y = y + LINE
        if note.colour:
            swatch = left + x, y - 5 - _SWATCH, left + x + _SWATCH, y - 5
            canvas.fills.append((swatch, note.colour))
        ink = "#000000" if note.colour else MUTED
        canvas.texts.append(Text(left + x + note.indent, y - 5, text, TYPE, ink))
        x += length + _SPACE
    return y


def _outline(canvas: Canvas, box: Floats, mark: Mark) -> None:
    """Draw a box on a dark line, so that it shows on any background."""
    pieces = []
    for side in box[[[0, 1, 2, 1], [0, 3, 2, 3], [0, 1, 0, 3], [2, 1, 2, 3]]]:
        count = 2 * int((side[2:] - side[:2]).sum() // (2 * _DASH)) + 1 if mark.dashed else 1
        pieces += list(np.linspace(side[:2], side[2:], count + 1).reshape(-1, 4))
    for colour, reach in (("#000000", _STROKE / 2 + 1), (mark.colour, _STROKE / 2)):
        grown = np.array(pieces) + _OUTWARD * reach
        canvas.fills += [(tuple(piece), colour) for piece in grown]


def _tag(
    canvas: Canvas, box: Floats, mark: Mark, frame: Floats, boxes: list[Floats], tags: list[Floats]
) -> list[Floats]:
    """Put a tag at the corner where it covers least of the boxes and, above all, of other tags."""
    text = shortened(mark.tag, _TAG_TYPE, (frame[2] - frame[0]) / 2)
    size = np.array([text_width(text, _TAG_TYPE) + 8, _TAG_HEIGHT])
    left, top = box[:2] - size
    right, bottom = box[2:]
    along = box[0] - _STROKE / 2, right - size[0] + _STROKE / 2
    corners = [(x, y) for y in (top, bottom) for x in along]
    corners += [(x, y) for y in (box[1], bottom - size[1]) for x in (left, right)]
    low = np.array(corners).clip(frame[:2], frame[2:] - size)
    places = np.hstack([low, low + size])[:, None]
    others = np.array([*boxes, *tags])
    start = np.maximum(places[..., :2], others[:, :2])
    shared = np.concatenate([start, np.minimum(places[..., 2:], others[:, 2:]).clip(start)], -1)
    covered = (area(shared) @ ([1] * len(boxes) + [100] * len(tags))).round()
    if covered.min() and mark.tag != mark.short_tag:
        shorter = replace(mark, tag=mark.short_tag)
        return _tag(canvas, box, shorter, frame, boxes, tags) if shorter.tag else []
    place = places[covered.argmin(), 0]
    canvas.fills.append((tuple(place), mark.colour))
    canvas.texts.append(Text(place[0] + 4, place[3] - 4, text, _TAG_TYPE))
    return [place]
