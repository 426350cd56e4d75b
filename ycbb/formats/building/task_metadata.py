"""What a task carries through an annotation tool, so that its export says what it is."""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from ycbb.core.arrays import plain_number
from ycbb.core.dataset import Dataset
from ycbb.core.limits import MAX_FRAME, MAX_SEGMENT, MAX_SIDE_PX, check_version
from ycbb.core.tables import GOLD
from ycbb.formats.parsing.json_documents import converted
from ycbb.formats.parsing.source import Source

VERSION = 1
PREFILLED = "prefilled"
"""An extra column of answers, true where the worker was given boxes to start from."""
COLOURS = ("#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#0072B2")
"""For the words to box, in turn."""
_Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE_PX)]
_Seconds = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]


class TaskMetadata(msgspec.Struct, frozen=True, omit_defaults=True):
    """Workers can read it, so nothing in it tells a gold clip from the rest of its batch."""

    version: int
    video: Annotated[str, msgspec.Meta(min_length=1)]
    segment: Annotated[int, msgspec.Meta(ge=0, lt=MAX_SEGMENT)]
    width: _Side
    height: _Side
    frames: Annotated[int, msgspec.Meta(ge=1, le=MAX_FRAME)]
    fps: Annotated[float, msgspec.Meta(ge=1e-3, le=1e4)] = 1
    batch: str | None = None
    copy: int | None = None
    start_s: _Seconds | None = None
    end_s: _Seconds | None = None
    sentence: str | None = None
    recipe: str | None = None
    subset: str | None = None
    prefilled: bool = False

    @classmethod
    def of(cls, dataset: Dataset, segment: int, **more: Any) -> "TaskMetadata":
        videos = dataset.videos
        segments = dataset.segments
        video = dataset.segments.video[segment]
        return cls(
            VERSION,
            *dataset.segment_keys[segment],
            round(videos.width[video]),
            round(videos.height[video]),
            max(int(segments.frames[segment]), 1),
            plain_number(videos.fps[video]) or 1,
            start_s=plain_number(segments.start_s[segment]),
            end_s=plain_number(segments.end_s[segment]),
            sentence=segments.sentence[segment],
            recipe=videos.recipe[video],
            subset=videos.subset[video],
            **more,
        )

    @classmethod
    def read(cls, source: Source, value: Any, place: str) -> "TaskMetadata":
        if isinstance(value, dict):
            check_version(value.get("version"), VERSION, "task", source.file)
        return converted(source, value, cls, place)

    @property
    def video_row(self) -> dict[str, Any]:
        names = "width", "height", "fps", "recipe", "subset"
        return {"id": self.video} | {name: getattr(self, name) for name in names}

    @property
    def segment_row(self) -> dict[str, Any]:
        names = "frames", "start_s", "end_s", "sentence"
        return {"number": self.segment} | {name: getattr(self, name) for name in names}

    @property
    def answer_row(self) -> dict[str, Any]:
        """The batch named gold is the builder's own, and its answers are the gold."""
        row = {"batch": self.batch, "status": GOLD if self.batch == GOLD else None}
        return row | {"extra": {PREFILLED: True} if self.prefilled else {}}


@dataclass(frozen=True)
class Card:
    """One task as a worker gets it."""

    stamp: TaskMetadata
    marked: str
    """The sentence, with the words to box in brackets."""
    words: list[str]
    start: Dataset | None = None
    """One answer, for the worker to correct."""
