"""The Dataset: what every reader returns and everything else takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self, TypedDict, TypeVar

import numpy as np

from ycbb.core.arrays import (
    Bools,
    Column,
    Floats,
    Ints,
    Objects,
    objects,
    present,
    spread,
    take_or,
)
from ycbb.core.errors import ContentError, InputError, counted, named
from ycbb.core.geometry import CORNERS, is_finite
from ycbb.core.grouping import expand, factorize, group_max, group_rows, offsets, rank_in_group
from ycbb.core.limits import MAX_FRAME, is_worth_filling
from ycbb.core.messages import Message, Words
from ycbb.core.names import is_position, object_name
from ycbb.core.origin import Origin
from ycbb.core.tables import UNLISTED, Answers, Boxes, Segments, Table, Tracks, Videos
from ycbb.core.warnings import joined

if TYPE_CHECKING:
    import pandas as pd

AnyTable = TypeVar("AnyTable", bound=Table)
Child = TypeVar("Child", bound=Table)
WORD = "word "
"""How the name of an object starts that is a word of its sentence: "word 0" is the first."""


class Counts(TypedDict):
    videos: int
    segments: int
    answers: int
    tracks: int
    boxes: int
    visible_boxes: int


def frame_keys(owner: Ints, frame: Ints) -> Ints:
    """One sortable integer for each (owner, frame); a frame out of range meets no other key."""
    keys = np.multiply(owner, 4 * MAX_FRAME, dtype=np.int64)
    keys += frame
    return np.asarray(keys)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Annotations, predictions or workers' answers, as aligned tables of numpy columns.

    Each table is sorted by the one before it, and boxes then by frame. Get one from `ycbb.load`.
    """

    videos: Videos
    segments: Segments
    answers: Answers
    tracks: Tracks
    boxes: Boxes
    extra: Mapping[str, Any] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        for name in ("segments", "answers", "tracks", "boxes"):
            if not getattr(self, name).is_sorted:
                raise ValueError(f"the {name} are out of order; `assemble` sorts them")

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the reader had to say about its files."""
        return tuple(map(str, self.messages))

    @property
    def messages(self) -> list[Message]:
        """The same warnings as records."""
        return joined(self.origin.warnings)

    def __repr__(self) -> str:
        return f"Dataset({', '.join(f'{k}={v}' for k, v in self.counts().items())})"

    def counts(self) -> Counts:
        return Counts(
            videos=len(self.videos),
            segments=len(self.segments),
            answers=len(self.answers),
            tracks=len(self.tracks),
            boxes=len(self.boxes),
            visible_boxes=int(self.visible.sum()),
        )

    def segment_columns(self, rows: Ints) -> dict[str, Column]:
        """These and the next two are how every flat table names its rows."""
        video = take_or(self.segments.video, rows, -1)
        return {"video": (self.videos.id, video), "segment": (self.segments.number, rows)}

    def track_columns(self, rows: Ints, segment: Ints | None = None) -> dict[str, Column]:
        """`segment` places a row that has no track."""
        segment = take_or(self.track_segment, rows, -1) if segment is None else segment
        own = {"object": (self.track_position, rows), "label": (self.tracks.label, rows)}
        return self.segment_columns(segment) | own

    def box_columns(self, rows: Ints) -> dict[str, Column]:
        boxes = self.boxes
        own = {"frame": boxes.frame, **dict(zip(CORNERS, boxes.xyxy.T, strict=True))}
        own |= {"outside": boxes.outside, "occluded": boxes.occluded}
        named = self.track_columns(take_or(boxes.track, rows, -1))
        return named | {name: (values, rows) for name, values in own.items()}

    @staticmethod
    def from_pandas(frame: "pd.DataFrame") -> "Dataset":
        """Read a DataFrame that has the box table's columns, as `to_pandas` gives them."""
        from ycbb.formats.inputs import opened  # The one import of a layer above this one.

        return opened(frame)

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each box, with the box table's column names."""
        import pandas as pd

        boxes = self.boxes
        track = self.boxes.track
        answer = self.tracks.answer[track]
        own = spread(self.box_columns(np.arange(len(boxes))))
        columns = {name: own.pop(name) for name in ("video", "segment")}
        columns |= {"worker": self.answers.worker[answer], "batch": self.answers.batch[answer]}
        columns |= own | {"generated": boxes.generated, "score": boxes.score}
        if self.has_own_names:
            columns["object_name"] = self.track_names[track]
        author, _ = factorize(zip(self.answers.worker, self.answers.batch, strict=True))
        if (attempt := rank_in_group(group_rows(self.answers.segment, author)[0])).any():
            columns["answer"] = attempt[answer]
        extra = {name: cells[track] for name, cells in self.tracks.extra.items()} | {**boxes.extra}
        return pd.DataFrame(columns | {k: v for k, v in extra.items() if k not in columns})

    @cached_property
    def in_view(self) -> Bools:
        return np.asarray(~self.boxes.outside & is_finite(self.boxes.xyxy))

    @cached_property
    def visible(self) -> Bools:
        return np.asarray(self.in_view & ~self.boxes.occluded)

    @cached_property
    def track_segment(self) -> Ints:
        return np.asarray(self.answers.segment[self.tracks.answer])

    @cached_property
    def box_segment(self) -> Ints:
        return np.asarray(self.track_segment[self.boxes.track])

    @cached_property
    def answer_tracks(self) -> Ints:
        """Answer i has the tracks from entry i up to entry i + 1."""
        return offsets(self.tracks.answer, len(self.answers))

    @cached_property
    def track_boxes(self) -> Ints:
        """Track i has the boxes from entry i up to entry i + 1."""
        return offsets(self.boxes.track, len(self.tracks))

    @cached_property
    def track_position(self) -> Ints:
        return np.asarray(np.arange(len(self.tracks)) - self.answer_tracks[self.tracks.answer])

    @cached_property
    def track_names(self) -> Objects:
        """Each object's name, or None where it has none."""
        codes, ids = factorize(self.tracks.id)
        return np.asarray(objects(map(object_name, ids))[codes])

    @property
    def track_numbers(self) -> Ints:
        """Each object's number from 0, to be written. One with no label can pair only by that."""
        if present(self.tracks.label).any() or not all(map(is_position, self.track_names)):
            return self.track_position
        names = list(self.track_names)
        numbers = np.array(list(map(int, names)), int) - self.origin.first_number
        return numbers if len(set(names)) == len(names) else self.track_position

    @cached_property
    def has_own_names(self) -> bool:
        """Whether the objects' names say more than their positions."""
        known = present(self.tracks.id)
        return bool((self.track_names[known] != self.track_position[known].astype(str)).any())

    @cached_property
    def is_word(self) -> Bools:
        """The objects that are named after a word of their sentence."""
        return np.array([str(name).startswith(WORD) for name in self.track_names], bool)

    def without_own_names(self) -> Self:
        """Drop objects' names, which may tell who drew them. A protocol counts by words."""
        if not present(self.tracks.id).any():
            return self
        names = np.where(self.is_word, self.tracks.id, objects([None]))
        return self.replace(tracks=self.tracks.replace(id=names))

    @cached_property
    def given_slots(self) -> int:
        """The boxes and empty slots that its files listed, to which output stays in proportion."""
        return len(self.boxes) + int(self.tracks.length.clip(0).sum()) + len(self.segments)

    @cached_property
    def track_length(self) -> Ints:
        """How many slots each track has in the official layout."""
        listed = self.tracks.length
        return np.where(listed == UNLISTED, self.segments.frames[self.track_segment], listed)

    @cached_property
    def box_keys(self) -> Ints:
        return frame_keys(self.boxes.track, self.boxes.frame)

    @cached_property
    def segment_keys(self) -> list[tuple[str, int]]:
        ids = self.videos.id[self.segments.video]
        return list(zip(ids.tolist(), self.segments.number.tolist(), strict=True))

    @cached_property
    def segment_rows(self) -> dict[tuple[str, int], int]:
        return dict(zip(self.segment_keys, range(len(self.segments)), strict=True))

    @cached_property
    def segment_size(self) -> Floats:
        return np.asarray(self.videos.size[self.segments.video])

    @cached_property
    def segment_fps(self) -> Floats:
        """One frame a second, unless the file states another rate."""
        return np.asarray(np.nan_to_num(self.videos.fps, nan=1)[self.segments.video])

    @cached_property
    def is_campaign(self) -> bool:
        """Whether any segment has several answers."""
        return bool((np.diff(self.answers.segment) == 0).any())

    def slots(self) -> tuple[Ints, Ints]:
        """The track and frame of every slot, in the official layout's order."""
        self.check_span(self.track_length)
        return expand(self.track_length)

    def check_span(self, lengths: Ints, given: "Dataset | None" = None) -> None:
        """Refuse work on too many frames for the boxes of this dataset and of another."""
        listed = self.given_slots + (given.given_slots if given else 0)
        if is_worth_filling(slots := int(lengths.sum()), listed):
            return
        longest = int(np.argmax(self.segments.frames))
        raise InputError(
            f"its frame numbers run up to {self.segments.frames[longest] - 1:,}, so its objects "
            f"span {slots:,} frames in all, for only {counted(len(self.boxes), 'box')}",
            file=self.origin.file,
            place=self.segment_place(longest),
            remedy="Check the frame numbers: they count from 0 at the start of each segment.",
        )

    def segments_in(self, other: "Dataset") -> Ints:
        """Return, for each segment, the row of the same segment in `other`, or -1."""
        if other.segment_keys == self.segment_keys:
            return np.arange(len(self.segments))
        rows = map(other.segment_rows.get, self.segment_keys, repeat(-1))
        return np.fromiter(rows, np.int64, len(self.segments))

    def segment_place(self, segment: int) -> str:
        video, number = self.segment_keys[segment]
        return f"{named('video', video)}, segment {number}"

    def track_place(self, track: int) -> str:
        worker = self.answers.worker[self.tracks.answer[track]]
        label = self.tracks.label[track]
        place = self.segment_place(self.track_segment[track])
        place += f", {named('worker', worker)}" if worker else ""
        return f"{place}, object {self.track_position[track]}" + (f" ({label})" if label else "")

    def box_place(self, box: int) -> str:
        return f"{self.track_place(self.boxes.track[box])}, frame {self.boxes.frame[box]}"

    def require_one_answer(self, role: Words) -> None:
        if self.is_campaign:
            segment = self.answers.segment[np.argmax(np.diff(self.answers.segment) == 0)]
            raise InputError(
                "there are several answers to this segment, and " + role + " must have one",
                file=self.origin.file,
                place=self.segment_place(segment),
                remedy="Merge them first with `ycbb merge`, or remove the worker or batch column "
                "that sets them apart.",
            )

    def require_sizes(self, purpose: Words, remedy: Words, segments: Ints | None = None) -> None:
        videos = self.segments.video if segments is None else self.segments.video[segments]
        unknown = videos[~present(self.videos.width + self.videos.height)[videos]]
        if len(unknown):
            raise InputError(
                "the frame size is unknown, and " + purpose + " needs it",
                file=self.origin.file,
                place=named("video", self.videos.id[unknown[0]]),
                remedy=remedy,
            )

    def replace(self, **changed: Any) -> Self:
        """A copy with some tables changed; their order must stay as it was."""
        return replace(self, **changed)

    def with_warnings(self, *warnings: Message) -> Self:
        return self.replace(origin=self.origin.with_warnings(*warnings)) if warnings else self

    def in_official_layout(self, boxes: Boxes | None = None) -> "Dataset":
        """Keep only what the public test file has, with these boxes or else with withheld ones."""
        videos = self.videos
        segments = self.segments
        tracks = self.tracks
        return assemble(
            Videos.of(id=videos.id, recipe=videos.recipe, width=videos.width, height=videos.height),
            Segments.of(
                video=segments.video, number=segments.number, key_digits=segments.key_digits
            ),
            Answers.of(segment=self.answers.segment),
            Tracks.of(
                answer=tracks.answer,
                label=tracks.label,
                length=self.track_length,
                withheld=boxes is None,
            ),
            Boxes.of(track=[], xyxy=[]) if boxes is None else boxes,
        )

    def one_answer(self, answer: int) -> Self:
        """One answer alone, in time that does not grow with the rest of the dataset."""
        segment = self.answers.segment[answer]
        first, stop = self.answer_tracks[answer : answer + 2]
        video = self.segments.video[segment]
        boxes = self.boxes.between(self.track_boxes[first], self.track_boxes[stop])
        return self.replace(
            videos=self.videos.between(video, video + 1),
            segments=self.segments.between(segment, segment + 1).replace(video=0),
            answers=self.answers.between(answer, answer + 1).replace(segment=0),
            tracks=self.tracks.between(first, stop).replace(answer=np.zeros(stop - first)),
            boxes=boxes.replace(track=boxes.track - first),
        )

    def select(
        self,
        *,
        segments: Bools | None = None,
        answers: Bools | None = None,
        tracks: Bools | None = None,
    ) -> Self:
        """Keep the marked rows and what belongs to them."""
        videos = np.ones(len(self.videos), bool)
        if segments is not None:
            videos = np.isin(np.arange(len(videos)), self.segments.video[segments])
        tables = {"videos": self.videos.take(videos)}
        kept = videos
        levels = ("segments", "video", segments), ("answers", "segment", answers)
        for name, parent, mask in (*levels, ("tracks", "answer", tracks), ("boxes", "track", None)):
            table = getattr(self, name)
            owner = getattr(table, parent)
            rows = kept[owner] if mask is None else kept[owner] & mask
            tables[name] = table.replace(**{parent: (np.cumsum(kept) - 1)[owner]}).take(rows)
            kept = rows
        return self.replace(**tables)


def assemble(
    videos: Videos,
    segments: Segments,
    answers: Answers,
    tracks: Tracks,
    boxes: Boxes,
    extra: Mapping[str, Any] | None = None,
    origin: Origin | None = None,
) -> Dataset:
    """Sort the tables, lengthen each segment to hold what refers to it, and drop empty slots."""
    segments, answers = _in_order(segments, "video", answers, "segment")
    answers, tracks = _in_order(answers, "segment", tracks, "answer")
    tracks, boxes = _in_order(tracks, "answer", boxes, "track")
    keys = frame_keys(boxes.track, boxes.frame)
    repeats = np.zeros(0, np.int64)
    if not (keys[1:] > keys[:-1]).all():
        order = np.argsort(keys, kind="stable")
        boxes = boxes.take(order)
        repeats = np.flatnonzero(np.diff(keys[order]) == 0)

    ends = offsets(boxes.track, len(tracks))
    reach = np.array(tracks.length)
    has_boxes = np.diff(ends) > 0
    reach[has_boxes] = np.maximum(reach[has_boxes], boxes.frame[ends[1:][has_boxes] - 1] + 1)
    reach = np.maximum(group_max(tracks.answer, reach, len(answers)), answers.stop_frame)
    frames = np.maximum(group_max(answers.segment, reach, len(segments)), segments.frames)
    segments = segments.replace(frames=frames)
    dataset = Dataset(videos, segments, answers, tracks, boxes, extra or {}, origin or Origin())
    if len(repeats):
        cause = "this object has two boxes in one frame"
        faults = ((dataset.box_place(row), cause) for row in repeats[:1000])
        remedy = "Remove one, or give it an id of its own."
        raise ContentError.listing(faults, dataset.origin.file, remedy)
    no_box = boxes.outside & boxes.occluded
    no_box[no_box] = (boxes.xyxy[no_box] == -1).all(axis=1)
    for cells in boxes.extra.values():
        no_box[no_box] = ~present(cells[no_box])
    return dataset.replace(boxes=boxes.take(~no_box)) if no_box.any() else dataset


def _in_order(table: AnyTable, by: str, children: Child, link: str) -> tuple[AnyTable, Child]:
    """The table sorted by one column, and the table that links to its rows, kept in step."""
    if table.is_sorted:
        return table, children
    order = np.argsort(getattr(table, by), kind="stable")
    return table.take(order), children.replace(**{link: np.argsort(order)[getattr(children, link)]})
