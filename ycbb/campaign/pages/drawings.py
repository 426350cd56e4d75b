"""The one way in which a campaign's pages draw boxes. `drawing.html` turns a drawing into SVG.

A drawing is one canvas for a clip, with a layer for each frame. The gold has wide outlines, and a
worker's thin ones lie on top of them, so that neither hides the other. Each object has a number,
with which the sentences under the picture point at it.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ycbb.campaign.pages.pictures import Picture, Place
from ycbb.core.arrays import Floats
from ycbb.core.geometry import area
from ycbb.core.names import Key
from ycbb.quality.feedback import FORGOTTEN, HIT, INVENTED, LOOSE, NOT_COUNTED, Finding

SIDE_PX = 720
GOLD = "gold"
WORKER = "worker"
OTHER = "other"
_TAGS_ACROSS = 19
_MOST_PLACED_WITH_CARE = 150


@dataclass(frozen=True)
class Outline:
    side: str
    outcome: str
    """matched, unmatched or uncounted by the gold, or plain where there is none."""
    number: int | None
    xyxy: tuple[float, float, float, float]

    @classmethod
    def of(cls, side: str, outcome: str, number: int | None, box: Iterable[float]) -> "Outline":
        x0, y0, x1, y1 = map(float, box)
        return cls(side, outcome, number, (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)))


@dataclass(frozen=True)
class Tag:
    outline: Outline
    corner: list[float]
    line: list[float]
    """From its centre to the nearest point of its box, in tags."""


@dataclass
class Layer:
    frame: int
    title: str
    outlines: list[Outline]
    sentences: list[tuple[int | None, str]] = field(default_factory=list)
    """Each with the number of the box that it is about."""
    is_faulty: bool = False
    image: int | str | None = None
    """The number of a picture that the page holds, or an address."""
    tags: list[Tag] = field(default_factory=list)


@dataclass(frozen=True)
class Drawing:
    canvas: tuple[float, float, float, float]
    """Left, top, width and height."""
    size: tuple[float, float] | None
    """That of the pictures."""
    layers: list[Layer]

    @property
    def tag_side(self) -> float:
        return round(max(self.canvas[2:]) / _TAGS_ACROSS, 4)

    @property
    def first(self) -> int:
        """The layer to open on."""
        faulty = (k for k, each in enumerate(self.layers) if each.is_faulty)
        drawn = (k for k, each in enumerate(self.layers) if each.outlines)
        return next(faulty, next(drawn, 0))


def drawing_of(layers: list[Layer], size: tuple[float, float] | None) -> Drawing:
    """Put the layers on a canvas that holds the frame, if its size is known, and every box."""
    boxes = [outline.xyxy for layer in layers for outline in layer.outlines]
    if size is not None and math.isnan(sum(size)):
        size = None
    corners = np.array([*boxes, (0, 0, *size)] if size else boxes or [(0, 0, 16, 9)], float)
    low = corners[:, :2].min(axis=0)
    high = corners[:, 2:].max(axis=0)
    margin = max(*(high - low), 1e-3) * (0.01 if size else 0.07)
    left, top = (low - margin).round(4).tolist()
    width, height = (high - low + 2 * margin).round(4).tolist()
    drawing = Drawing((left, top, width, height), size, layers)
    for layer in layers:
        layer.tags = _tags(layer.outlines, drawing)
    return drawing


def _tags(outlines: Sequence[Outline], drawing: Drawing) -> list[Tag]:
    """Put each number near its box, where it meets the fewest outlines and other numbers."""
    side = drawing.tag_side
    boxes = np.array([each.xyxy for each in outlines[:_MOST_PLACED_WITH_CARE]]).reshape(-1, 4)
    taken = np.zeros((0, 4))
    tags = []
    for outline in filter(_has_tag, outlines):
        corners, distance = _places_around(outline, drawing)
        spots = np.hstack([corners, corners + side])
        inside = (
            _covered(spots + np.array([-0.1, -0.1, 0.1, 0.1]) * side, boxes) / (1.2 * side) ** 2
        )
        crossings = ((inside > 0) & (inside < 0.99)).sum(axis=1)
        on_others = _covered(spots, taken).sum(axis=1) / side**2
        best = spots[np.argmin(crossings + 20 * on_others + 0.3 * distance)]
        taken = np.vstack([taken[-_MOST_PLACED_WITH_CARE:], best])
        centre = best[:2] + side / 2
        nearest = centre.clip(outline.xyxy[:2], outline.xyxy[2:])
        tags.append(Tag(outline, best[:2].round(4).tolist(), ((nearest - centre) / side).tolist()))
    return tags


def _has_tag(outline: Outline) -> bool:
    """A right box lies on its gold, so one number serves both."""
    is_found_gold = (outline.side, outline.outcome) == (GOLD, "matched")
    return outline.number is not None and outline.outcome != "uncounted" and not is_found_gold


def _places_around(outline: Outline, drawing: Drawing) -> tuple[Floats, Floats]:
    """List where a tag's top left corner could go, and how many tags from the box that is."""
    side = drawing.tag_side
    left, top, width, height = drawing.canvas
    x0, y0, x1, y1 = outline.xyxy
    across = x0, x1 - side, (x0 + x1 - side) / 2
    down = y0, y1 - side, (y0 + y1 - side) / 2
    places = []
    for gap in (0.15, 1.15, 2.15):
        places += [(x, y, gap) for y in (y0 - (1 + gap) * side, y1 + gap * side) for x in across]
        places += [(x, y, gap) for x in (x0 - (1 + gap) * side, x1 + gap * side) for y in down]
    table = np.array(places)
    corners = table[:, :2].clip((left, top), (left + width - side, top + height - side))
    return corners, table[:, 2]


def _covered(spots: Floats, boxes: Floats) -> Floats:
    low = np.maximum(spots[:, None, :2], boxes[:, :2])
    high = np.maximum(np.minimum(spots[:, None, 2:], boxes[:, 2:]), low)
    return area(np.concatenate([low, high], axis=2).reshape(-1, 4)).reshape(len(spots), -1)


def outlines_of(finding: Finding, number: int | None = None) -> list[Outline]:
    outcome = {HIT: "matched", NOT_COUNTED: "uncounted"}.get(finding.outcome, "unmatched")
    sides = (GOLD, finding.gold_box), (WORKER, finding.worker_box)
    return [
        Outline.of(side, outcome, number, (value or 0 for value in box))
        for side, box in sides
        if box
    ]


def layers_of(
    findings: Sequence[Finding], sentence_for: Callable[[Finding], str | None], first: int = 0
) -> list[Layer]:
    """Make a layer for each frame of one segment. The gold's objects are numbered from `first`."""
    findings = list(_parted(findings))
    gold_objects = max((each.object + 1 for each in findings if each.object is not None), default=0)
    added = sorted({each.worker_object or 0 for each in findings if each.object is None})
    layers: dict[int, Layer] = {}
    for each in findings:
        position = each.object
        if position is None:
            position = gold_objects + added.index(each.worker_object or 0)
        layer = layers.setdefault(each.frame, Layer(each.frame, f"frame {each.frame + first}", []))
        layer.outlines += outlines_of(each, first + position)
        layer.is_faulty |= each.is_miss
        if sentence := sentence_for(each):
            layer.sentences.append((first + position, sentence))
    for layer in layers.values():
        layer.sentences.sort()
    return list(layers.values())


def _parted(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Give two boxes that were paired only for their label a number and a sentence each."""
    touched = {each.object for each in findings if each.iou}
    for each in findings:
        is_swap = bool(each.drawn_as or each.really)
        if each.outcome != LOOSE or (each.object in touched and (each.iou or not is_swap)):
            yield each
            continue
        alone = replace(each, iou=None)
        yield replace(alone, outcome=FORGOTTEN, worker_box=None, worker_label=None, really=None)
        yield replace(alone, outcome=INVENTED, object=None, gold_box=None, drawn_as=None)


def by_segment(findings: Iterable[Finding]) -> dict[Key, list[Finding]]:
    groups = defaultdict(list)
    for each in findings:
        groups[each.video, each.segment].append(each)
    return dict(groups)


def within(findings: Sequence[Finding], most: int) -> list[Finding]:
    """Keep the findings of at most `most` frames, evenly spread."""
    places = list(dict.fromkeys(each.place for each in findings))
    count = min(len(places), most)
    kept = {places[k * len(places) // count] for k in range(count)}
    return [each for each in findings if each.place in kept]


class Painter:
    """Puts pictures under the drawings of one page, which holds each picture once."""

    def __init__(
        self, sizes: Mapping[Key, tuple[float, float]], pictures: Mapping[Place, Picture]
    ) -> None:
        self._sizes = sizes
        self._pictures = pictures
        self._used: dict[Place, int] = {}

    @property
    def images(self) -> list[bytes]:
        return [self._pictures[place].jpeg for place in self._used]

    def draw(self, segment: Key, layers: list[Layer]) -> Drawing:
        size = self._sizes[segment]
        for layer in layers:
            if picture := self._pictures.get(place := (*segment, layer.frame)):
                layer.image = self._used.setdefault(place, len(self._used))
                size = picture.size if math.isnan(sum(size)) else size
        return drawing_of(layers, size)
