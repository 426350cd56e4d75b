"""Misses as drawings: the gold's boxes and a worker's, a frame at a time."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ycbb.campaign.pages.pictures import Picture, Place
from ycbb.quality.feedback import Miss

SIDE_PX = 480


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    image: int | None
    boxes: list[tuple[str, float, float, float, float]]
    captions: list[str]
    place: str


def by_frame(misses: Sequence[Miss], most: int) -> dict[Place, list[Miss]]:
    """At most `most` frames, evenly spread."""
    frames = defaultdict(list)
    for miss in misses:
        frames[miss.video, miss.segment, miss.frame].append(miss)
    places, count = list(frames), min(len(frames), most)
    return {
        place: frames[place] for place in (places[k * len(places) // count] for k in range(count))
    }


class Painter:
    """For one page, which holds each picture once."""

    def __init__(
        self,
        sizes: Mapping[tuple[str, int], tuple[float, float]],
        pictures: Mapping[Place, Picture],
    ) -> None:
        self._sizes, self._pictures = sizes, pictures
        self._used: dict[Place, int] = {}

    @property
    def images(self) -> list[bytes]:
        return [self._pictures[place].jpeg for place in self._used]

    def draw(self, place: Place, misses: Sequence[Miss]) -> Drawing:
        corners = [
            (side, [value or 0 for value in box])
            for miss in misses
            for side, box in (("gold", miss.gold_box), ("worker", miss.worker_box))
            if box
        ]
        picture, size = self._pictures.get(place), self._sizes[place[:2]]
        if math.isnan(sum(size)):
            # With no size known, the canvas only has to hold the boxes.
            reach = max(10, *(value for _, box in corners for value in box)) * 1.15
            size = picture.size if picture else (reach, reach)
        return Drawing(
            *size,
            self._used.setdefault(place, len(self._used)) if picture else None,
            [
                (side, min(x0, x1), min(y0, y1), max(abs(x1 - x0), 1), max(abs(y1 - y0), 1))
                for side, (x0, y0, x1, y1) in corners
            ],
            [
                f"{m.label}: {m.reason}" + ("" if m.iou is None else f" (IoU {m.iou:.3f})")
                for m in misses
            ],
            "{}, segment {}, frame {}".format(*place),
        )


def omitted(misses: Sequence[Miss], drawn: Mapping[Place, Sequence[Miss]]) -> str:
    count = sum(map(len, drawn.values()))
    return f"{count:,} of these {len(misses):,} mistakes are drawn." if count < len(misses) else ""
