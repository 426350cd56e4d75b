"""The fast decoder's view of `schema.Video`; a test holds the two together.

What these refuse (an unknown key, NaN, a fault) goes to pydantic, which accepts or explains it.
"""

from math import nan
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Raw, Struct, field

from ycbb.core.geometry import CORNERS
from ycbb.core.limits import MAX_FRAME, MAX_SIDE_PX

ABSENT = -1.2345e308
"""Stands for a coordinate that the file left out, which is not the same as its NaN."""
NO_FLAG = 2
NULL = Raw(b"null")
"""The value of an unknown key that is null: None would mean that the key is absent."""

Flag = Literal[0, 1] | bool
FrameCount = Annotated[int, Meta(ge=0, le=MAX_FRAME + 1)]
Side = Annotated[float, Meta(gt=0, le=MAX_SIDE_PX)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]


class Node(Struct, gc=False, forbid_unknown_fields=True, kw_only=True):
    unknown: dict[str, Any] | None = field(default=None, name="ycbb:unknown")


class OfficialBox(Struct, gc=False, forbid_unknown_fields=True):
    """Tried first: without ycbb's keys, a box takes a quarter less time to read."""

    xtl: float = ABSENT
    ytl: float = ABSENT
    xbr: float = ABSENT
    ybr: float = ABSENT
    outside: Flag = NO_FLAG  # type: ignore[assignment]
    occluded: Flag = NO_FLAG  # type: ignore[assignment]


class Box(OfficialBox, gc=False):
    unknown: dict[str, Any] | None = field(default=None, name="ycbb:unknown")
    generated: Flag = 0
    frame: Annotated[int, Meta(ge=0, le=MAX_FRAME)] = -1
    score: float = nan
    attributes: Any = None


AnyBox = TypeVar("AnyBox", bound=OfficialBox)


class Track(Node, Generic[AnyBox], gc=False):
    boxes: Annotated[list[AnyBox], Meta(max_length=MAX_FRAME + 1)]
    label: str | None = None
    id: str | int | None = None


class Answer(Node, Generic[AnyBox], gc=False):
    start_frame: FrameCount | None = None
    stop_frame: FrameCount | None = None
    frame_step: Annotated[int, Meta(ge=1, le=MAX_FRAME)] | None = None
    worker: str | None = None
    batch: str | None = None
    assignment: str | None = None
    status: str | None = None
    accepted_at: str | None = None
    submitted_at: str | None = None
    work_time_s: Seconds | None = None
    source: str | None = None
    partial: bool | None = None
    tracks: list[Track[AnyBox]] | None = None


class Segment(Node, Generic[AnyBox], gc=False):
    segment: Annotated[list[Seconds], Meta(min_length=2, max_length=2)] | None = None
    sentence: str | None = None
    frames: FrameCount | None = None
    objects: list[Track[AnyBox]] | None = None
    answer: Answer[AnyBox] | None = None
    answers: list[Answer[AnyBox]] | None = None


class Video(Node, Generic[AnyBox], gc=False):
    segments: dict[Annotated[str, Meta(pattern=r"^[0-9]{1,6}\Z")], Segment[AnyBox]]
    recipe_type: str | int | None = None
    subset: str | None = None
    duration: Seconds | None = None
    rwidth: Side | None = None
    rheight: Side | None = None
    fps: Side | None = None


class File(Struct, forbid_unknown_fields=True):
    """Videos stay undecoded here, so that only one at a time is held as Python objects."""

    database: dict[str, Raw]
    ycbb_format: Any = None


STRUCTS: dict[str, Any] = {s.__name__: s for s in (Box, Track, Answer, Segment, Video)}


def keeping_nulls(unknown: dict[str, Any]) -> dict[str, Any]:
    return {key: NULL if value is None else value for key, value in unknown.items()}


def from_model(value: Any) -> Any:
    """The same content as a validated pydantic model."""
    if isinstance(value, list):
        return [from_model(item) for item in value]
    if isinstance(value, dict):
        return {key: from_model(item) for key, item in value.items()}
    struct = STRUCTS.get(type(value).__name__)
    if struct is None:
        return value
    known = {key: item for key, item in vars(value).items() if item is not None}
    if struct is not Box:
        known = from_model(known)
    elif "xtl" in value.model_fields_set:
        known = dict.fromkeys(CORNERS, nan) | known
    return struct(**known, unknown=keeping_nulls(value.model_extra) if value.model_extra else None)
