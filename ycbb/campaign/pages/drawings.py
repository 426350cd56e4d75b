"""The gold's boxes and a worker's, drawn a frame at a time."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ycbb.campaign.pages.pictures import Picture, Place
from ycbb.quality.feedback import HIT, NOT_COUNTED, Finding

SIDE_PX = 480


@dataclass(frozen=True)
class Rectangle:
    side: str
    """gold or worker."""
    outcome: str
    """matched, unmatched or uncounted."""
    label: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    image: int | None
    boxes: list[Rectangle]
    captions: list[str]
    place: str


def by_frame(findings: Sequence[Finding], most: int) -> dict[Place, list[Finding]]:
    """Group the findings by frame, keeping at most `most` frames, evenly spread."""
    frames = defaultdict(list)
    for each in findings:
        frames[each.video, each.segment, each.frame].append(each)
    places = list(frames)
    count = min(len(frames), most)
    return {
        place: frames[place] for place in (places[k * len(places) // count] for k in range(count))
    }


def rectangles(findings: Sequence[Finding]) -> list[Rectangle]:
    found = []
    for each in findings:
        outcome = {HIT: "matched", NOT_COUNTED: "uncounted"}.get(each.outcome, "unmatched")
        for side, label, box in (
            ("gold", each.gold_label, each.gold_box),
            ("worker", each.worker_label, each.worker_box),
        ):
            if box:
                x0, y0, x1, y1 = (value or 0 for value in box)
                shape = min(x0, x1), min(y0, y1), max(abs(x1 - x0), 1), max(abs(y1 - y0), 1)
                found.append(Rectangle(side, outcome, label or "", *shape))
    return found


class Painter:
    """For one page, which holds each picture once."""

    def __init__(
        self,
        sizes: Mapping[tuple[str, int], tuple[float, float]],
        pictures: Mapping[Place, Picture],
    ) -> None:
        self._sizes = sizes
        self._pictures = pictures
        self._used: dict[Place, int] = {}

    @property
    def images(self) -> list[bytes]:
        return [self._pictures[place].jpeg for place in self._used]

    def draw(
        self, place: Place, findings: Sequence[Finding], captions: list[str], title: str
    ) -> Drawing:
        boxes = rectangles(findings)
        picture = self._pictures.get(place)
        size = self._sizes[place[:2]]
        if math.isnan(sum(size)):
            # With no size known, the canvas only has to hold the boxes.
            reach = max(10, *(max(b.x + b.width, b.y + b.height) for b in boxes)) * 1.15
            size = picture.size if picture else (reach, reach)
        image = self._used.setdefault(place, len(self._used)) if picture else None
        return Drawing(*size, image, boxes, captions, title)
