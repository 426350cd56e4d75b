"""Write a Dataset as JSON: the official layout plus extra keys, or a campaign's `answers`."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import Objects, plain_number, plain_numbers, present
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import offsets
from ycbb.core.limits import check_slots, is_in_proportion
from ycbb.core.messages import Message
from ycbb.core.progress import steps
from ycbb.core.tables import SHOWN_BY_DEFAULT, Segments, Table
from ycbb.formats.format import Destination
from ycbb.formats.yc2bb.reader import FORMAT_VERSION

NO_BOX = msgspec.Raw(b'{"xtl":-1,"ytl":-1,"xbr":-1,"ybr":-1,"outside":1,"occluded":1}')
_WITHHELD = msgspec.Raw(b"{}")
_BOXES_AT_ONCE = 4096
Json = dict[str, Any]
_Answer = tuple[Json, list[Json]]
"""What is known of an answer, and its tracks."""


def write(dataset: Dataset, destination: Destination) -> bytes:
    if not dataset.is_campaign and _is_sparse(dataset):
        destination.notes.append(
            Message(
                "sparse layout",
                "Nearly all frames have no box, so the tracks are listed sparsely under `answers`, "
                "which only ycbb reads. Check the frame numbers.",
            )
        )
    return encode(dataset)


def _is_sparse(dataset: Dataset) -> bool:
    slots = int(dataset.track_length.sum())
    return dataset.is_campaign or not is_in_proportion(slots, dataset.given_slots)


def encode(dataset: Dataset, *, versioned: bool = True) -> bytes:
    if not (sparse := _is_sparse(dataset)):
        check_slots(int(dataset.track_length.sum()), dataset.origin.file)
    videos = dataset.videos
    segments = dataset.segments
    segment_rows = offsets(segments.video, len(videos))
    answer_counts = np.bincount(dataset.answers.segment, minlength=len(segments)).tolist()
    answers = _answers(dataset, sparse)
    database = {}
    for row in steps(range(len(videos)), "Writing videos"):
        content = {
            f"{segments.number[s]:0{segments.key_digits[s]}d}": _segment(
                segments, s, list(islice(answers, answer_counts[s])), sparse
            )
            for s in range(segment_rows[row], segment_rows[row + 1])
        }
        facts = {
            "recipe_type": videos.recipe[row],
            "subset": videos.subset[row],
            "duration": plain_number(videos.duration_s[row]),
            "rwidth": plain_number(videos.width[row]),
            "rheight": plain_number(videos.height[row]),
            "fps": plain_number(videos.fps[row]),
        }
        video = _entry(videos, row, facts) | {"segments": content}
        database[videos.id[row]] = msgspec.Raw(msgspec.json.encode(video))
    version = {"ycbb_format": FORMAT_VERSION} if versioned else {}
    return msgspec.json.encode({**version, "database": database, **dataset.extra}) + b"\n"


def _entry(table: Table, row: int, known: dict[str, Any]) -> dict[str, Any]:
    return table.extra_at(row) | {key: value for key, value in known.items() if value is not None}


def _segment(segments: Segments, row: int, answers: list[_Answer], sparse: bool) -> Json:
    span = [plain_number(segments.start_s[row]), plain_number(segments.end_s[row])]
    known: dict[str, Any] = {
        "segment": None if None in span else span,
        "sentence": segments.sentence[row],
    }
    listed = 0
    if answers and sparse:
        known["answers"] = [facts | {"tracks": tracks} for facts, tracks in answers]
    elif answers:
        known["answer"] = answers[0][0] or None
        known["objects"] = answers[0][1]
        listed = max((len(track["boxes"]) for track in known["objects"]), default=0)
    if segments.frames[row] > listed:
        known = {"frames": int(segments.frames[row]), **known}
    return _entry(segments, row, known)


def _answers(dataset: Dataset, sparse: bool) -> Iterator[_Answer]:
    answers = dataset.answers
    columns = {name: own.astype(object) for name, own in answers.columns.items()}
    for name, default in (SHOWN_BY_DEFAULT | {"partial": False}).items():
        columns[name][columns[name] == default] = None
    columns["work_time_s"] = plain_numbers(answers.work_time_s)
    del columns["segment"]
    tracks = _tracks(dataset, sparse)
    counts = np.diff(dataset.answer_tracks).tolist()
    for facts, count in zip(_entries(answers, columns), counts, strict=True):
        yield facts, list(islice(tracks, count))


def _entries(table: Table, columns: dict[str, Objects]) -> Iterator[Json]:
    """Yield what is known of each row, after its extra cells."""
    used = [(n, own) for n, own in (*table.extra.items(), *columns.items()) if present(own).any()]
    names = [name for name, _ in used]
    rows = zip(*(own for _, own in used), strict=True) if used else repeat((), len(table))
    for row in rows:
        yield {name: cell for name, cell in zip(names, row, strict=True) if cell is not None}


def _tracks(dataset: Dataset, sparse: bool) -> Iterator[Json]:
    tracks = dataset.tracks
    starts = range(0, len(dataset.boxes), _BOXES_AT_ONCE)
    blocks = (slice(start, start + _BOXES_AT_ONCE) for start in starts)
    boxes = chain.from_iterable(
        zip(dataset.boxes.frame[rows].tolist(), _boxes(dataset, rows), strict=True)
        for rows in blocks
    )
    counts = np.diff(dataset.track_boxes).tolist()
    for track, entry in enumerate(_entries(tracks, {"label": tracks.label, "id": tracks.id})):
        own = islice(boxes, counts[track])
        slots: list[Any]
        if sparse:
            slots = [{"frame": frame, **box} for frame, box in own]
        else:
            slots = [_WITHHELD if tracks.withheld[track] else NO_BOX] * dataset.track_length[track]
            for frame, box in own:
                slots[frame] = box
        entry["boxes"] = slots
        yield entry


def _boxes(dataset: Dataset, rows: slice) -> list[dict[str, Any]]:
    boxes = dataset.boxes
    flags = (flag[rows].astype(int).tolist() for flag in (boxes.outside, boxes.occluded))
    entries = [
        {"xtl": x0, "ytl": y0, "xbr": x1, "ybr": y1, "outside": outside, "occluded": occluded}
        for (x0, y0, x1, y1), outside, occluded in zip(
            plain_numbers(boxes.xyxy[rows]).tolist(), *flags, strict=True
        )
    ]
    for row in np.flatnonzero(boxes.generated[rows]).tolist():
        entries[row]["generated"] = 1
    for name, column in {**boxes.extra, "score": boxes.score}.items():
        known = np.flatnonzero(present(column[rows]))
        for row, value in zip(known.tolist(), column[rows][known].tolist(), strict=True):
            entries[row].setdefault(name, value)
    return entries
