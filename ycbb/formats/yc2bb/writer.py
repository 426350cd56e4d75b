"""Write a Dataset as JSON: the official layout plus extra keys, or a campaign's `answers`."""

from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import plain_number, plain_numbers, present
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import offsets
from ycbb.core.limits import check_slots, is_in_proportion
from ycbb.core.messages import Message
from ycbb.core.progress import steps
from ycbb.core.tables import SHOWN_BY_DEFAULT, Table
from ycbb.formats.format import Destination
from ycbb.formats.yc2bb.reader import FORMAT_VERSION

NO_BOX = msgspec.Raw(b'{"xtl":-1,"ytl":-1,"xbr":-1,"ybr":-1,"outside":1,"occluded":1}')
_WITHHELD = msgspec.Raw(b"{}")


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
    answer_rows = offsets(dataset.answers.segment, len(segments))
    database = {}
    for row in steps(range(len(videos)), "Writing videos"):
        content = {
            f"{segments.number[s]:0{segments.key_digits[s]}d}": _segment(
                dataset, s, range(answer_rows[s], answer_rows[s + 1]), sparse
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


def _segment(dataset: Dataset, row: int, answers: range, sparse: bool) -> dict[str, Any]:
    segments = dataset.segments
    span = [plain_number(segments.start_s[row]), plain_number(segments.end_s[row])]
    known: dict[str, Any] = {
        "segment": None if None in span else span,
        "sentence": segments.sentence[row],
    }
    listed = 0
    if answers and sparse:
        known["answers"] = [
            _answer(dataset, a) | {"tracks": _tracks(dataset, a, True)} for a in answers
        ]
    elif answers:
        known["answer"] = _answer(dataset, answers[0]) or None
        known["objects"] = _tracks(dataset, answers[0], False)
        listed = max((len(track["boxes"]) for track in known["objects"]), default=0)
    if segments.frames[row] > listed:
        known = {"frames": int(segments.frames[row]), **known}
    return _entry(segments, row, known)


def _answer(dataset: Dataset, row: int) -> dict[str, Any]:
    answers = dataset.answers
    known = {name: column[row] for name, column in answers.columns.items() if name != "segment"}
    for name, default in SHOWN_BY_DEFAULT.items():
        known[name] = None if known[name] == default else int(known[name])
    known["partial"] = bool(known["partial"]) or None
    return _entry(answers, row, known | {"work_time_s": plain_number(known["work_time_s"])})


def _tracks(dataset: Dataset, answer: int, sparse: bool) -> list[dict[str, Any]]:
    tracks = dataset.tracks
    bounds = dataset.track_boxes
    first, stop = dataset.answer_tracks[answer : answer + 2]
    boxes = _boxes(dataset, slice(bounds[first], bounds[stop]))
    entries = []
    for track in range(first, stop):
        own = boxes[bounds[track] - bounds[first] : bounds[track + 1] - bounds[first]]
        frames = dataset.boxes.frame[bounds[track] : bounds[track + 1]].tolist()
        slots: list[Any]
        if sparse:
            slots = [{"frame": frame, **box} for frame, box in zip(frames, own, strict=True)]
        else:
            slots = [_WITHHELD if tracks.withheld[track] else NO_BOX] * dataset.track_length[track]
            for frame, box in zip(frames, own, strict=True):
                slots[frame] = box
        known = {"label": tracks.label[track], "id": tracks.id[track], "boxes": slots}
        entries.append(_entry(tracks, track, known))
    return entries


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
