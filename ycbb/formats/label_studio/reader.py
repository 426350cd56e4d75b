"""Read Label Studio's tasks, of video or of stills, with each annotation and prediction."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ycbb.core.arrays import objects
from ycbb.core.combine import with_one_name_each
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted, listed, named
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import Message
from ycbb.core.origin import Origin
from ycbb.core.tables import PREDICTION, Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.warnings import on_file
from ycbb.formats.label_studio import keyframes, layouts, media, pixels
from ycbb.formats.label_studio.layouts import OCCLUDED, START_KEY, Answer, Region, Task
from ycbb.formats.parsing.source import Source


def read(source: Source) -> Dataset:
    export = layouts.parse(source)
    shown, notes = media.shown_by(source, export.tasks)
    rows = _Rows(source)
    for task, each in zip(export.tasks, shown, strict=True):
        rows.add(task, each)
    is_one_clip = len(export.tasks) == 1 and media.names_nothing(export.tasks[0])
    dataset = rows.dataset(Origin(source.file, named_by_file=is_one_clip))
    dataset = pixels.in_pixels(keyframes.with_marks_joined(dataset))
    if export.drafts:
        notes.append(
            on_file(
                source.file,
                "drafts",
                f"passed over {counted(export.drafts, 'unsubmitted draft')}.",
                count=export.drafts,
            )
        )
    if export.predictions_by_id:
        named_only = counted(export.predictions_by_id, "prediction")
        notes.append(
            on_file(
                source.file,
                "predictions by id",
                f"it has only the ids of {named_only}, and not their boxes.",
            )
        )
    dataset = source.accounted_for(dataset, export.unread).with_warnings(*notes, *rows.notes)
    return dataset.replace(origin=dataset.origin.adding(set_aside={"drafts": export.drafts}))


@dataclass(frozen=True)
class _Drawn:
    region: Region
    place: str
    answer: int
    frame: int
    """Of a still."""
    rate: float | None

    @property
    def label(self) -> str | None:
        return self.region.names[0].removesuffix(OCCLUDED) if self.region.names else None

    @property
    def is_occluded(self) -> bool:
        return any(name.endswith(OCCLUDED) for name in self.region.names)


@dataclass
class _Rows:
    source: Source
    videos: dict[str, dict[str, Any]] = field(default_factory=dict)
    segments: dict[tuple[str, int], dict[str, Any]] = field(default_factory=dict)
    answers: list[dict[str, Any]] = field(default_factory=list)
    drawn: list[_Drawn] = field(default_factory=list)
    started: set[object] = field(default_factory=set)
    notes: list[Message] = field(default_factory=list)

    def add(self, task: Task, shown: media.Media) -> None:
        stamp = task.stamp
        video = self.videos.setdefault(shown.video, {"id": shown.video, "row": len(self.videos)})
        segment = self.segments.setdefault(
            (shown.video, shown.segment),
            {
                "video": video["row"],
                "number": shown.segment,
                "row": len(self.segments),
                "frames": 0,
            },
        )
        if stamp:
            if (video.get("width", stamp.width), video.get("height", stamp.height)) != (
                stamp.width,
                stamp.height,
            ):
                cause = f"{named('video', stamp.video)} has another frame size in an earlier task"
                raise self.source.error(cause, task.place, "Export each bundle by itself.")
            video |= stamp.video_row
            segment |= stamp.segment_row | {"is_stamped": True}
        elif shown.is_still:
            segment["frames"] = max(segment["frames"], (shown.frame or 0) + 1)
        for answer in task.answers:
            if answer.row.get("assignment") == START_KEY:  # JSON_MIN repeats it in each row.
                if (key := (segment["row"], stamp and stamp.batch)) in self.started:
                    continue
                self.started.add(key)
            row = stamp.answer_row if stamp else {}
            if answer.row["status"] == PREDICTION:
                row.pop("extra", None)
            extra = row.get("extra", {}) | (answer.row.get("extra") or {})
            row |= {name: value for name, value in answer.row.items() if value is not None}
            row["extra"] = extra
            if shown.frame is not None:
                row |= {"start_frame": shown.frame, "stop_frame": shown.frame + 1}
            self._add_regions(answer, shown.frame or 0, video)
            self.answers.append(row | {"segment": segment["row"]})

    def _add_regions(self, answer: Answer, frame: int, video: dict[str, Any]) -> None:
        for number, region in enumerate(answer.regions, start=1):
            place = f"{answer.place}, region {number}"
            rate = keyframes.stated_rate(region)
            self.drawn.append(_Drawn(region, place, len(self.answers), frame, rate))
            size = self.source.size(region.original_width, region.original_height, place)
            # The editor writes 1x1 for a picture that had not loaded.
            if "width" not in video and max(size.values(), default=0) > 1:
                video |= size

    def dataset(self, origin: Origin) -> Dataset:
        drawn = self.drawn
        videos = list(self.videos.values())
        segments = [*self.segments.values()]
        moving = np.flatnonzero([each.region.sequence is not None for each in drawn])
        tracks = [drawn[row] for row in moving.tolist()]
        own = [segments[self.answers[each.answer]["segment"]] for each in tracks]
        pace = self._paces(tracks, own, videos)
        for each, segment in zip(tracks, own, strict=True):
            if "is_stamped" not in segment:
                segment["frames"] = max(segment["frames"], self._length(each))
        boxes = keyframes.shown_boxes(
            self.source,
            [(each.region, each.place) for each in tracks],
            np.array([segment["frames"] for segment in own], np.int64),
            np.array([pace[each.answer] for each in tracks], float),
        )
        boxes = Boxes.concat([boxes.replace(track=moving[boxes.track]), self._still_boxes()])
        occluded = np.array([each.is_occluded for each in drawn], bool)
        if several := [each.place for each in drawn if len(each.region.names) > 1]:
            self.notes.append(
                on_file(
                    self.source.file,
                    "several labels",
                    f"the first label is used where a region has several: {listed(several, 1)}.",
                )
            )
        return assemble(
            Videos.from_rows(videos),
            Segments.from_rows(segments),
            Answers.from_rows(self.answers),
            Tracks.of(
                answer=[each.answer for each in drawn], label=objects(each.label for each in drawn)
            ),
            boxes.replace(occluded=occluded[boxes.track]),
            origin=origin,
        )

    def _length(self, track: _Drawn) -> int:
        region = track.region
        given = [region.frames or 0, *(key.frame for key in region.sequence or ())]
        counts = np.ceil(self.source.numbers(given, "frame", lambda _: track.place))
        return int(self.source.whole(counts, "frame", lambda _: track.place, high=MAX_FRAME).max())

    def _paces(
        self, tracks: list[_Drawn], segments: list[dict[str, Any]], videos: list[dict[str, Any]]
    ) -> dict[int, float]:
        """Return, for each answer, how many of the editor's frames make one of the segment's."""
        pace = defaultdict[int, float](lambda: 1.0)
        rates = defaultdict(set)
        for each, segment in zip(tracks, segments, strict=True):
            if each.rate and "is_stamped" not in segment:
                rates[segment["video"]].add(each.rate)
            elif (
                each.rate and abs((ratio := each.rate / videos[segment["video"]]["fps"]) - 1) > 0.01
            ):
                pace[each.answer] = ratio
        if pace and min(video.get("fps") or 1 for video in videos) >= 1:  # The editor has no less.
            self.notes.append(
                on_file(
                    self.source.file,
                    "another rate",
                    f"{counted(len(pace), 'answer')} counted frames at another "
                    "rate than the clip's, so the middle of each frame is taken. Check the "
                    "config's frameRate.",
                    bears_on_result=True,
                    count=len(pace),
                )
            )
        for video, found in rates.items():
            if max(found) <= 1.01 * min(found):
                videos[video].setdefault("fps", min(found))
            else:
                self.notes.append(
                    on_file(
                        self.source.file,
                        "two rates",
                        f"{named('video', videos[video]['id'])} has frames counted "
                        f"at {min(found):g} and at {max(found):g} a second, so their numbers "
                        "differ.",
                        bears_on_result=True,
                    )
                )
        return pace

    def _still_boxes(self) -> Boxes:
        source = self.source
        drawn = self.drawn
        rows = [row for row, each in enumerate(drawn) if each.region.sequence is None]
        upright = [row for row in rows if not drawn[row].region.points]
        shapes = np.zeros((len(drawn), 5))
        shapes[upright] = pixels.measures(
            source, [drawn[row].region for row in upright], lambda k: drawn[upright[k]].place
        )
        stills = [drawn[row] for row in rows]
        for each in stills:
            corners = [value for point in each.region.points or () for value in point]
            pixels.checked(source, corners, "each of the points", each.place.format)
        score = np.array([each.region.score for each in stills], float)
        boxes = pixels.in_percent(
            shapes[rows],
            track=rows,
            frame=[each.frame for each in stills],
            score=np.where(np.isfinite(score), score, np.nan),
        )
        polygons = objects(each.region.points or None for each in stills)
        return boxes.replace({**boxes.extra, "polygon": polygons})


def without_repeats(dataset: Dataset) -> Dataset:
    """A project exported twice repeats its annotations; the one changed last counts."""
    dataset = with_one_name_each(dataset, dataset)
    answers = dataset.answers
    latest: dict[object, int] = {}
    is_model = answers.status == PREDICTION
    keys = list(zip(answers.assignment, answers.segment, answers.batch, is_model, strict=True))
    for row in sorted(range(len(answers)), key=lambda row: answers.submitted_at[row] or ""):
        latest[(*keys[row], answers.worker[row]) if keys[row][0] else row] = row
    kept = np.isin(np.arange(len(answers)), list(latest.values()))
    if kept.all():
        return dataset
    dataset = dataset.select(answers=kept)
    if not (repeats := int((~kept & ~is_model).sum())):
        return dataset
    dataset = dataset.replace(
        origin=dataset.origin.adding(set_aside={"repeated_assignments": repeats})
    )
    return dataset.with_warnings(
        Message(
            "repeated answers",
            f"Set aside {counted(repeats, 'annotation')} that a later export repeats.",
        )
    )
