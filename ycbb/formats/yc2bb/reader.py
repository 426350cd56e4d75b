"""Read the YC2-BB layout, ycbb's additions to it, the older layout and YouCook2's captions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import Bools, Ints, objects, present
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import ContentError, named
from ycbb.core.grouping import expand
from ycbb.core.limits import check_version
from ycbb.core.messages import Message
from ycbb.core.origin import Origin
from ycbb.core.progress import steps
from ycbb.core.tables import UNLISTED, Answers, Segments, Tracks, Videos, extra_columns
from ycbb.formats.parsing.json_documents import REJECTED, nested_keys, parse_json
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import structs
from ycbb.formats.yc2bb.slots import Slots

FORMAT_VERSION = 1
_SPELT = {"width": "rwidth", "height": "rheight", "object": "id"}
_DECODERS: list[msgspec.json.Decoder[Any]] = [
    msgspec.json.Decoder(kind)
    for kind in (structs.Video[structs.OfficialBox], structs.Video[structs.Box])
]


def read(source: Source) -> Dataset:
    top = _top_level(source)
    database = top.pop("database", None)
    version = top.pop("ycbb_format", None)
    if version is not None:
        check_version(version, FORMAT_VERSION, "dataset", source.file)
    if not isinstance(database, dict):
        raise source.error('"database" must be an object that maps video ids to videos')
    builder = _Builder(source)
    for video_id, video in _videos(source, database):
        builder.add_video(video_id, video)
    origin = Origin(
        source.file,
        "yc2bb" if version is None else "ycbb",
        is_official_layout=version is None,
        marks_outside=True,
    )
    dataset = builder.finish(structs.keeping_nulls(top), origin)
    dataset = dataset.with_warnings(*_lookalikes(dataset) if version is None else ())
    return source.accounted_for(dataset, _unread_keys(dataset), is_stored=version is not None)


def _lookalikes(dataset: Dataset) -> Iterator[Message]:
    videos = dataset.videos
    tracks = dataset.tracks
    boxes = dataset.boxes
    if not (videos.extra or dataset.segments.extra or tracks.extra or boxes.extra):
        return
    from ycbb.formats.building.misspelt_columns import lookalike_warnings

    flags = {"outside": boxes.outside, "occluded": boxes.occluded, "score": present(boxes.score)}
    levels = (
        (videos, {name: present(videos.columns[name]) for name in ("width", "height", "subset")}),
        (dataset.segments, {"sentence": present(dataset.segments.sentence)}),
        (tracks, {"label": present(tracks.label), "object": present(tracks.id)}),
        (boxes, flags),
    )
    for table, used in levels:
        absent = [name for name, marked in used.items() if not marked.any()]
        yield from lookalike_warnings(dataset.origin.file or "", "key", table.extra, absent, _SPELT)


def _unread_keys(dataset: Dataset) -> list[str]:
    """Unknown keys that could hold the objects, in the videos and segments that have none."""
    segments = dataset.segments
    videos = dataset.videos
    boxed = np.bincount(dataset.track_segment, minlength=len(segments)) > 0
    bare = np.bincount(segments.video, boxed, len(videos)) == 0
    found = [dataset.extra] if not len(segments) else []
    for table, rows in ((videos, bare), (segments, ~boxed)):
        found += map(table.extra_at, np.flatnonzero(rows).tolist()) if table.extra else []
    return nested_keys(found)


def _top_level(source: Source) -> dict[str, Any]:
    try:
        return msgspec.structs.asdict(msgspec.json.decode(source.data, type=structs.File))
    except REJECTED:
        pass
    try:
        parts = msgspec.json.decode(source.data, type=dict[str, msgspec.Raw])
        database = msgspec.json.decode(parts.pop("database", b""), type=dict[str, msgspec.Raw])
        rest = parse_json(Source(source.file, msgspec.json.encode(parts)))
        return {**rest, "database": database}
    except REJECTED:
        top = parse_json(source)
    return top if isinstance(top, dict) else {}


def _videos(source: Source, database: dict[str, Any]) -> Iterator[tuple[str, structs.Video[Any]]]:
    errors: list[ContentError] = []
    for video_id, content in steps(database.items(), "Reading videos"):
        try:
            video = _video(source, video_id, content)
        except ContentError as error:
            errors.append(error)
            if sum(len(each.faults) + 1 for each in errors) > 1000:
                break
        else:
            if not errors:
                yield video_id, video
    if errors:
        every = [each.faults or [(each.place or "", each.cause)] for each in errors]
        errors[0].faults = tuple(fault for faults in every for fault in faults)
        raise errors[0]


def _video(source: Source, video_id: str, content: Any) -> structs.Video[Any]:
    if isinstance(content, msgspec.Raw):
        for decoder in _DECODERS:
            with suppress(*REJECTED):
                return decoder.decode(content)  # type: ignore[no-any-return]
        try:
            content = parse_json(Source(source.file, bytes(content)))
        except ContentError:
            content = parse_json(source)["database"][video_id]  # Fails, with the true line.
    from ycbb.formats.parsing.models import validated
    from ycbb.formats.yc2bb import layouts, schema

    content = layouts.in_current_layout(content, video_id, source)
    with suppress(msgspec.ValidationError):
        return msgspec.convert(content, structs.Video[structs.OfficialBox])
    model = validated(schema.Video, content, source, ("database", video_id))
    video: structs.Video[Any] = structs.from_model(model)
    return video


class _Builder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.videos: list[dict[str, Any]] = []
        self.segments: list[dict[str, Any]] = []
        self.answers: list[dict[str, Any]] = []
        self.tracks: list[structs.Track[Any]] = []
        self.track_counts: list[int] = []
        self.is_dense: list[bool] = []
        self.slots = Slots()

    def add_video(self, video_id: str, video: structs.Video[Any]) -> None:
        if len(set(map(int, video.segments))) < len(video.segments):
            raise self.source.error("two segments have one number", named("video", video_id))
        for key, segment in video.segments.items():
            self._add_segment(video_id, key, segment)
        self.videos.append(
            {
                "id": video_id,
                "width": video.rwidth,
                "height": video.rheight,
                "fps": video.fps,
                "recipe": video.recipe_type,
                "subset": video.subset,
                "duration_s": video.duration,
                "extra": video.unknown,
            }
        )

    def _add_segment(self, video_id: str, key: str, segment: structs.Segment[Any]) -> None:
        if segment.objects is not None:
            if segment.answers is not None:
                place = f"{named('video', video_id)}, segment {key}"
                raise self.source.error("a segment has `objects` or `answers`, not both", place)
            self._add_answer(segment.answer, segment.objects, dense=True)
        for answer in segment.answers or ():
            self._add_answer(answer, answer.tracks or [], dense=False)
        start, end = segment.segment or (None, None)
        self.segments.append(
            {
                "video": len(self.videos),
                "number": int(key),
                "key_digits": 0 if str(int(key)) == key else len(key),
                "start_s": start,
                "end_s": end,
                "frames": segment.frames,
                "sentence": segment.sentence,
                "extra": segment.unknown,
            }
        )

    def _add_answer(
        self, answer: structs.Answer[Any] | None, tracks: list[structs.Track[Any]], dense: bool
    ) -> None:
        self.slots.take_boxes(tracks)
        self.tracks += tracks
        self.track_counts.append(len(tracks))
        self.is_dense.append(dense)
        facts = msgspec.structs.asdict(answer) | {"extra": answer.unknown} if answer else {}
        facts["segment"] = len(self.segments)
        self.answers.append(facts)

    def finish(self, extra: dict[str, Any], origin: Origin) -> Dataset:
        lengths = np.array(self.slots.track_lengths, np.int64)
        tracks = Tracks.of(
            extra_columns([track.unknown for track in self.tracks]),
            answer=self._track_answer,
            label=objects([track.label for track in self.tracks]),
            id=objects([track.id for track in self.tracks]),
            length=np.where(np.repeat(self.is_dense, self.track_counts), lengths, UNLISTED),
        )
        slots, flagged = self.slots.finish()
        track, position = expand(lengths)
        dense = (tracks.length != UNLISTED)[track]
        self._refuse(~dense & (slots.frame < 0), track, position, "the box lacks its frame")
        misplaced = dense & (slots.frame >= 0) & (slots.frame != position)
        self._refuse(misplaced, track, position, "its `frame` differs from its place in the list")

        absent = slots.xyxy == structs.ABSENT
        blank = absent[:, 0]
        xyxy = slots.xyxy
        if absent.any():
            partial = absent.any(axis=1) & ~absent.all(axis=1)
            self._refuse(partial, track, position, "the box needs all of xtl, ytl, xbr and ybr")
            xyxy = np.where(absent, np.nan, xyxy)
        empty = blank & ~slots.outside & ~slots.occluded
        incomplete = np.flatnonzero(~flagged | empty)[::-1]
        first_incomplete = np.full(len(tracks), -1)
        first_incomplete[track[incomplete]] = position[incomplete]
        withheld = np.bincount(track[empty], minlength=len(tracks)) > 0
        boxes = slots.replace(track=track, frame=np.where(dense, position, slots.frame), xyxy=xyxy)
        return assemble(
            Videos.from_rows(self.videos),
            Segments.from_rows(self.segments),
            Answers.from_rows(self.answers),
            tracks.replace(withheld=withheld, first_incomplete=first_incomplete),
            boxes.take(~empty) if empty.any() else boxes,
            extra,
            origin,
        )

    @property
    def _track_answer(self) -> Ints:
        return expand(np.array(self.track_counts, np.int64))[0]

    def _refuse(self, bad: Bools, track: Ints, position: Ints, cause: str) -> None:
        if not bad.any():
            return
        faults = []
        owners = self._track_answer
        for slot in np.flatnonzero(bad)[:1000]:
            answer = owners[track[slot]]
            segment = self.segments[self.answers[answer]["segment"]]
            place = (
                f"{named('video', self.videos[segment['video']]['id'])}, "
                f"segment {segment['number']}, "
                f"object {track[slot] - np.searchsorted(owners, answer)}, frame {position[slot]}"
            )
            faults.append((place, cause))
        raise ContentError.listing(faults, self.source.file, "Correct the box.")
