"""The YC2-BB files as pydantic models: the source of `schemas/` and of error messages."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ycbb.core.geometry import CORNERS
from ycbb.core.limits import MAX_FRAME, MAX_SIDE_PX


def _as_flag(value: Any) -> Any:
    if type(value) not in (bool, int, float) or value not in (0, 1):
        raise ValueError("should be 0 or 1")
    return int(value)


Flag = Annotated[int, BeforeValidator(_as_flag, json_schema_input_type=Literal[0, 1] | bool)]
Frame = Annotated[int, Field(ge=0, le=MAX_FRAME)]
FrameCount = Annotated[int, Field(ge=0, le=MAX_FRAME + 1)]
Side = Annotated[float, Field(gt=0, le=MAX_SIDE_PX)]
Seconds = Annotated[float, Field(ge=0, le=1e9)]
Span = Annotated[list[Seconds], Field(min_length=2, max_length=2, description="Start and end.")]
Number = Annotated[str, Field(pattern=r"^[0-9]{1,6}$")]


class Model(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)


class Box(Model):
    """Pixels of the resized frame. `{}`, or -1 with both flags set, is a slot with no box."""

    xtl: float | None = None
    ytl: float | None = None
    xbr: float | None = None
    ybr: float | None = None
    outside: Flag | None = None
    occluded: Flag | None = None
    generated: Flag | None = None
    frame: Frame | None = Field(
        None, description="Under `answers`; elsewhere the place in the list."
    )
    score: float | None = None
    attributes: Any = None

    @model_validator(mode="after")
    def _all_corners_or_none(self) -> "Box":
        missing = [corner for corner in CORNERS if corner not in self.model_fields_set]
        if missing and (len(missing) < 4 or (self.model_extra and self.outside is None)):
            raise ValueError(f"the box lacks {', '.join(missing)}")
        return self


class Track(Model):
    label: str | None = None
    id: str | int | None = None
    boxes: list[Box] = Field(max_length=MAX_FRAME + 1)


class Answer(Model):
    """One person's go at a segment. It was shown range(start_frame, stop_frame, frame_step)."""

    start_frame: FrameCount | None = None
    stop_frame: FrameCount | None = None
    frame_step: Annotated[int, Field(ge=1, le=MAX_FRAME)] | None = None
    worker: str | None = None
    batch: str | None = None
    assignment: str | None = None
    status: str | None = None
    accepted_at: str | None = None
    submitted_at: str | None = None
    work_time_s: Seconds | None = None
    source: str | None = None
    partial: bool | None = Field(None, description="It says nothing of the boxes that it omits.")
    tracks: list[Track] | None = None


class Segment(Model):
    segment: Span | None = None
    sentence: str | None = None
    frames: FrameCount | None = None
    objects: list[Track] | None = None
    answer: Answer | None = Field(None, description="Who made `objects`, and when.")
    answers: list[Answer] | None = Field(None, description="Raw work, in place of `objects`.")


class VideoFacts(Model):
    recipe_type: str | int | None = None
    subset: str | None = None
    duration: Seconds | None = None
    rwidth: Side | None = None
    rheight: Side | None = None
    fps: Side | None = None


class Video(VideoFacts):
    segments: dict[Number, Segment]


class DatasetFile(Model):
    """Any file in the YC2-BB layout, with the keys that ycbb adds."""

    ycbb_format: Literal[1] | None = None
    ycbb_name: str | None = Field(None, description="The benchmark that this file belongs to.")
    ycbb_protocol: str | None = None
    ycbb_iou: float | None = Field(None, ge=0, le=1)
    ycbb_classes: list[str] | None = Field(None, description="Each one's words, between commas.")
    database: dict[str, Video]


class DrawnBox(Box):
    xtl: float
    ytl: float
    xbr: float
    ybr: float
    outside: Flag
    occluded: Flag


class DrawnTrack(Model):
    label: str
    boxes: list[DrawnBox]


class DrawnSegment(Model):
    segment: Span | None = None
    objects: list[DrawnTrack] = []


class SizedVideo(VideoFacts):
    rwidth: Side
    rheight: Side


class ValidationVideo(SizedVideo):
    segments: dict[Number, DrawnSegment]


class ValidationFile(Model):
    """yc2_bb_val_annotations.json: a box for each object in each frame, at 1 fps."""

    database: dict[str, ValidationVideo]


class SubmissionVideo(VideoFacts):
    segments: dict[Number, DrawnSegment]


class SubmissionFile(Model):
    """submission_yc2_bb.json: objects in the reference's order, with a box for each frame."""

    database: dict[str, SubmissionVideo]


class WithheldBox(BaseModel):
    model_config = ConfigDict(extra="forbid")


class WithheldTrack(Model):
    label: str
    boxes: list[WithheldBox]


class WithheldSegment(Model):
    objects: list[WithheldTrack] = []


class PublicTestVideo(SizedVideo):
    segments: dict[Number, WithheldSegment]


class PublicTestFile(Model):
    """yc2_bb_public_test_annotations.json: the objects to find, with `{}` for each frame."""

    database: dict[str, PublicTestVideo]


class TrainingSegment(Model):
    sentence: str


class TrainingVideo(SizedVideo):
    segments: dict[Number, TrainingSegment]


class TrainingFile(Model):
    """yc2_training_vid.json: sentences and frame sizes, with no boxes."""

    database: dict[str, TrainingVideo]


PUBLISHED: dict[str, type[Model]] = {
    "validation": ValidationFile,
    "public-test": PublicTestFile,
    "training": TrainingFile,
    "submission": SubmissionFile,
    "dataset": DatasetFile,
}
