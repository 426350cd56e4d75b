"""A score, with all that can be asked for beside it."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from ycbb.core.arrays import Column
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.report.results import Result, data_frame, not_in_json, only_if_set, result
from ycbb.report.tables import Block
from ycbb.scoring import score_tables

if TYPE_CHECKING:
    import pandas as pd


class Intervals(TypedDict):
    low: float
    high: float
    micro_low: float
    micro_high: float
    resamples: int
    seed: int


class Slice(TypedDict):
    name: str
    boxes: int
    box_accuracy: float
    """The protocol's mean, over what this part has."""
    micro_box_accuracy: float
    title: NotRequired[str]


class MissKind(TypedDict):
    name: str
    boxes: int
    cost: float
    """What the benchmark's own figure would gain if these were hits."""


class SampleFacts(TypedDict):
    size: int
    seed: int
    boxes_in_all: int
    is_estimate: bool


class Yardsticks(TypedDict):
    fixed_box: float
    published: list[dict[str, Any]]


@result
class Score(Result):
    """Accuracies and coverage are fractions from 0 to 1. Its table has a row for each class."""

    box_accuracy: float
    """The benchmark's figure, by its protocol's hit and mean: under `pointing`, micro pointing."""
    micro_box_accuracy: float
    query_accuracy: float
    micro_query_accuracy: float
    pointing_accuracy: float
    micro_pointing_accuracy: float
    coverage: float
    """The share of the reference's counted boxes that have a prediction."""
    trials: int
    """How many boxes were judged, which is what the micro figures divide by."""
    per_class: dict[str, float]
    boxes_per_class: dict[str, int]
    signature: str
    """Every setting that affects the figures. Compare scores only where signatures agree."""
    official_box_accuracy: float | None = None
    """What the official script would print, under `standard` and where it would not crash."""

    interval: Intervals | None = only_if_set(default=None)
    """With `ci`, the 95% intervals."""
    slices: dict[str, list[Slice]] | None = only_if_set(default=None)
    """With `by`, the parts of each breakdown."""
    misses: list[MissKind] | None = only_if_set(default=None)
    """With `misses`, the kinds of miss."""
    by_iou: dict[str, float] | None = only_if_set(default=None)
    """With `misses`, the benchmark's figure at each IoU threshold."""
    average_precision: dict[str, float] | None = only_if_set(default=None)
    """With `ap`, COCO's `ap`, `ap50` and `ap75`."""
    tube_iou: float | None = only_if_set(default=None)
    """With `tubes`, the mean over `tube_objects` objects."""
    temporal_iou: float | None = only_if_set(default=None)
    """With `tubes`, the mean share of those frames in which both sides have a box."""
    tube_objects: int | None = only_if_set(default=None)
    replies: dict[str, int] | None = only_if_set(default=None)
    """Of a chat model's replies, how many ended in each way."""
    sample: SampleFacts | None = only_if_set(default=None)
    """The sample of questions that the figures are from."""
    skipped_videos: list[str] | None = only_if_set(default=None)
    metric: str | None = only_if_set(default=None)
    """The field to report, where that is not `box_accuracy`."""
    best_possible: float | None = only_if_set(default=None)
    """A perfect model's score, where that is under 1."""
    yardsticks: Yardsticks | None = only_if_set(default=None)
    """On the official validation boxes, a blind box's score and the published ones."""
    figure: str | None = only_if_set(default=None)
    """Under `pointing`, what the figure is called."""
    hits: int | None = only_if_set(default=None)
    centre_accuracy: float | None = only_if_set(default=None)
    """Under `pointing`, the score of the frame's centre."""
    box_columns: dict[str, Column] | None = not_in_json(default=None)
    printed: Sequence[str] | None = not_in_json(default=None)
    """The further tables to print, where a report has more than were asked for."""

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(super().warnings)

    @property
    def analysis(self) -> dict[str, Any]:
        """The optional fields that are set, by name."""
        optional = (each.name for each in fields(self) if each.metadata.get("json") == "if set")
        return {name: getattr(self, name) for name in optional if getattr(self, name) is not None}

    @property
    def is_estimate(self) -> bool:
        """Whether it is from a sample that stands for the whole split."""
        return bool(self.sample and self.sample["is_estimate"])

    @property
    def boxes(self) -> "pd.DataFrame":
        """A row for each counted box with its verdict, if `boxes=True` was given."""
        from ycbb.formats.table.writer import to_pandas

        if self.box_columns is None:
            remedy = "Score with " + option("boxes", True) + "."
            raise InputError("this score did not keep its boxes", remedy=remedy)
        return to_pandas(self.box_columns)

    def _blocks(self) -> Iterable[Block]:
        return score_tables.score_blocks(self)

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(score_tables.class_rows(self))

    def _csv_table(self) -> "pd.DataFrame":
        return data_frame(score_tables.analysis_rows(self) or score_tables.class_rows(self))
