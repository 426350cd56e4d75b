"""Turn the rows of a box table into a Dataset, whichever kind of file they came from."""

from functools import partial
from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import Bools, Ints, Objects, objects, present
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import listed, quoted
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import factorize, group_max, group_rows, link_rows
from ycbb.core.limits import MAX_FRAME, MAX_SEGMENT, MAX_SIDE_PX
from ycbb.core.messages import Message, Words, option
from ycbb.core.names import is_position, natural_order, object_name
from ycbb.core.origin import Origin
from ycbb.core.tables import (
    DOUBTFUL,
    SHOWN_BY_DEFAULT,
    TIME_OFFSET,
    Answers,
    Boxes,
    Segments,
    Tracks,
    Videos,
)
from ycbb.core.vocabulary import fold
from ycbb.core.warnings import on_file
from ycbb.formats.building.misspelt_columns import lookalike_warnings
from ycbb.formats.parsing.headers import column_key
from ycbb.formats.parsing.json_documents import (
    REJECTED,
)
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.replies.log import ReplyLog
from ycbb.formats.table.columns import (
    CENTRE,
    SIDES,
    TUBE,
)
from ycbb.formats.table.plain_columns import in_plain_columns
from ycbb.formats.table.suspects import refuse_suspects
from ycbb.formats.table.times import with_seconds

_ANSWER_KEYS = ("worker", "batch", "assignment", "answer")
_ANSWER_FACTS = ("worker", "batch", "assignment", "status", "accepted_at", "submitted_at")
_NUMBERS = (
    *CORNERS,
    "segment",
    "frame",
    "frames",
    "score",
    "width",
    "height",
    "work_time_s",
    "fps",
)
NUMERIC = {
    column_key(name)
    for name in (*_NUMBERS, *SIDES, *CENTRE, *SHOWN_BY_DEFAULT, "start_s", "end_s", "time_s")
}
_KNOWN = (
    *NUMERIC, *_ANSWER_KEYS, *_ANSWER_FACTS, "video", "label", "object", "object_name",
    "sentence", "subset", "recipe", "outside", "occluded", "generated", DOUBTFUL, TUBE,
)  # fmt: skip
_OWN_EXTRAS = ("attributes", "polygon", "sample", TIME_OFFSET)
NAMES = (*_ANSWER_KEYS, "video", "image", "label", "object", "objectname", "status", "subset")
_LIMITS = dict.fromkeys(("frames", *SHOWN_BY_DEFAULT), MAX_FRAME + 1)
_LIMITS |= dict.fromkeys(("width", "height"), MAX_SIDE_PX)
_LOOKED_FOR = (
    "video", "segment", "frame", "label", "object", "worker", "batch", "status", "outside",
    "occluded", "score", "sentence", "subset", "width", "height", "submitted_at", "work_time_s",
    "rotation",
)  # fmt: skip


def dataset_from(sheet: Sheet) -> Dataset:
    source = sheet.source
    if not len(sheet):
        raise source.error("the table has a header and no rows")
    sheet = with_seconds(sheet)
    has_frames = any(name in sheet for name in ("frame", "image", "time_s", "reply"))
    is_of_moments = "time_s" in sheet or ("x" in sheet and "y" in sheet and "xtl" not in sheet)
    origin = Origin(source.file, marks_outside="outside" in sheet, numbers_objects=True)
    origin = origin.replace(states_lengths="frames" in sheet)
    sheet, origin = in_plain_columns(sheet, origin)
    _require_columns(sheet, is_of_moments)
    xyxy = np.stack([sheet.numbers(corner) for corner in CORNERS], axis=1)
    blank = _blank_rows(sheet, xyxy)
    sheet.video_ids()
    rate = sheet.numbers("fps")
    is_absurd = (rate < 1e-3) | (rate > 1e4)
    source.refuse(is_absurd, rate, "fps must be from 0.001 to 10,000", sheet.place)
    number = sheet.whole("segment", 0, MAX_SEGMENT - 1, needed=True)
    frame = sheet.whole("frame", 0, needed=~blank)

    others = [heading for heading in sheet.other_headings(_KNOWN) if any(sheet.codes(heading)[1])]
    if not origin.detail(ReplyLog):
        unread = [heading for heading in others if heading not in _OWN_EXTRAS]
        refuse_suspects(sheet, unread, has_frames=has_frames)

    videos, segments, segment = _videos_and_segments(sheet, number, frame)
    answers, answer = _answers(sheet, segment)
    tracks, track = _objects(sheet, answer, frame, blank, has_replies=bool(origin.detail(ReplyLog)))
    drawn: Any = np.flatnonzero(~blank) if blank.any() else slice(None)
    boxes = Boxes.of(
        {heading: _extra(sheet, heading)[drawn] for heading in others},
        track=track,
        frame=frame[drawn],
        xyxy=xyxy[drawn],
        score=sheet.numbers("score")[drawn],
        **{flag: sheet.flags(flag)[drawn] for flag in ("outside", "occluded", "generated")},
    )
    origin = origin.adding(counts={"rows": len(sheet), "blank_slots": int(blank.sum())})
    absent = [name for name in _LOOKED_FOR if name not in sheet]
    notes = lookalike_warnings(source.file, "column", others, absent)
    notes += _partly_marked(sheet, answer, answers)
    _refuse_unshown(sheet, answers, answer, frame, blank)
    dataset = assemble(videos, segments, answers, tracks, boxes, origin=origin)
    return dataset.with_warnings(*notes, *_relabelled(dataset))


def _require_columns(sheet: Sheet, is_of_moments: bool) -> None:
    # Predictions may number their objects as the reference does, in place of naming them,
    # and in the pointing game a row needs neither.
    is_numbered = "object" in sheet and all(map(is_position, sheet.codes("object")[1][:-1]))
    needed = ("video", *CORNERS) if is_numbered or is_of_moments else ("video", "label", *CORNERS)
    if missing := [name for name in needed if name not in sheet]:
        remedy = "A box table needs video, label, xtl, ytl, xbr and ybr."
        if len(_plain_others(sheet)) >= len(missing):
            remedy += _unread(sheet)
        raise sheet.source.error(f"there is no column {listed(missing, 6)}", "the header", remedy)


def _videos_and_segments(sheet: Sheet, number: Ints, frame: Ints) -> tuple[Videos, Segments, Ints]:
    """Return the two tables, and the segment of each row."""
    video, video_rows = _in_file_order(sheet.codes("video")[0])
    segment, segment_rows = group_rows(video, number)
    of_video = partial(_agreed, sheet, video, video_rows, "video")
    of_segment = partial(_agreed, sheet, segment, segment_rows, "segment")
    videos = Videos.of(
        id=_text_at(sheet, "video", video_rows),
        **{name: of_video(name) for name in ("width", "height", "fps", "recipe", "subset")},
    )
    reach = group_max(segment, frame, len(segment_rows)) + 1
    segments = Segments.of(
        {DOUBTFUL: _any_of(segment, sheet.flags(DOUBTFUL))} if DOUBTFUL in sheet else None,
        video=video[segment_rows],
        number=number[segment_rows],
        frames=np.fmax(reach, of_segment("frames")),
        **{name: of_segment(name) for name in ("start_s", "end_s", "sentence")},
    )
    return videos, segments, segment


def _answers(sheet: Sheet, segment: Ints) -> tuple[Answers, Ints]:
    """Return the table of answers, and the answer of each row."""
    keys = list(_ANSWER_KEYS)
    if sheet.source.hints.are_corrections and not any(name in sheet for name in SHOWN_BY_DEFAULT):
        keys.append("submitted_at")
    answer, rows = _in_file_order(segment, *(sheet.codes(key)[0] for key in keys))
    of_answer = partial(_agreed, sheet, answer, rows, "answer")
    facts = {name: of_answer(name) for name in _ANSWER_FACTS}
    facts["status"] = objects(status and status.lower() for status in facts["status"])
    facts |= {n: np.nan_to_num(of_answer(n), nan=usual) for n, usual in SHOWN_BY_DEFAULT.items()}
    work_time_s = np.abs(of_answer("work_time_s"))
    answers = Answers.of(segment=segment[rows], work_time_s=work_time_s, **facts)
    answers = answers.replace(frame_step=np.maximum(answers.frame_step, 1))
    # A table is a whole answer only where it states which frames were shown.
    as_usual = [answers.columns[name] == usual for name, usual in SHOWN_BY_DEFAULT.items()]
    return answers.replace(partial=np.all(as_usual, axis=0)), answer


def _objects(
    sheet: Sheet, answer: Ints, frame: Ints, blank: Bools, *, has_replies: bool
) -> tuple[Tracks, Ints]:
    """Return the table of tracks, and the track of each row that has a box."""
    label, labels = sheet.codes("label")
    identity, ids = sheet.codes("object" if "object" in sheet else "object_name")
    # A row that names no object only says that this answer exists.
    rows = np.flatnonzero(~blank | present(labels)[label] | present(ids)[identity])
    track, first = _tracks(sheet, rows, answer, frame, (identity, ids), (label, labels))
    marks = {}
    if DOUBTFUL in sheet:
        marks[DOUBTFUL] = _any_of(track, sheet.flags(DOUBTFUL)[rows])
    if blank.all() and has_replies and "sample" in sheet:  # No box is left to say so.
        marks["sample"] = _text_at(sheet, "sample", first)
    tracks = Tracks.of(
        marks,
        answer=answer[first],
        label=labels[label[first]],
        id=_text_at(sheet, "object_name" if "object_name" in sheet else "object", first),
        withheld=blank.all() and not has_replies,
    )
    return tracks, track[~blank[rows]] if blank.any() else track


def _refuse_unshown(
    sheet: Sheet, answers: Answers, answer: Ints, frame: Ints, blank: Bools
) -> None:
    if "start_frame" in sheet or "stop_frame" in sheet:
        is_outside = ~answers.replace(frame_step=1).shows(answer, frame) & ~blank
        expected = "frame must be from its answer's start_frame up to, but not at, its stop_frame"
        sheet.source.refuse(is_outside, frame, expected, sheet.place, "Correct one of the three.")


def _any_of(group: Ints, is_marked: Bools) -> Objects:
    return objects(True if count else None for count in np.bincount(group, is_marked).tolist())


def _agreed(sheet: Sheet, group: Ints, first: Ints, noun: str, name: str) -> Any:
    if name in _LIMITS and name in sheet:
        whole = sheet.whole(name, -1, _LIMITS[name])
        values = np.where(whole < (name in ("width", "height")), np.nan, whole)
        return sheet.agreed(name, group, first, noun, values)
    numbers = sheet.numbers(name) if column_key(name) in NUMERIC else None
    return sheet.agreed(name, group, first, noun, numbers)


def _partly_marked(sheet: Sheet, answer: Ints, answers: Answers) -> list[Message]:
    """A status may stand on an answer's first row alone, but it could be meant for one box."""
    if "status" not in sheet:
        return []
    rows = np.flatnonzero(~present(sheet.text("status")) & present(answers.status)[answer])
    return [
        on_file(
            sheet.source.file,
            "partly marked",
            f"{sheet.place(row)} has no status, and takes that of its answer's "
            f"other rows, {quoted(answers.status[answer[row]])}.",
        )
        for row in rows[:1]
    ]


def _relabelled(dataset: Dataset) -> list[Message]:
    """One name with two labels is two objects if they meet in a frame, and else may be one."""
    tracks = dataset.tracks
    boxes = dataset.boxes
    name, _ = group_rows(tracks.answer, factorize(tracks.id)[0])
    if not len(shared := np.flatnonzero((np.bincount(name)[name] > 1) & present(tracks.id))):
        return []
    cell, first = group_rows(name[boxes.track], boxes.frame)
    meet = name[boxes.track[first[np.bincount(cell) > 1]]]
    return [
        on_file(
            dataset.origin.file,
            "relabelled",
            f"{dataset.track_place(track)} shares its name, "
            f"{quoted(tracks.id[track])}, with an object of another label. They are kept apart.",
        )
        for track in shared[~np.isin(name[shared], meet)][:1]
    ]


def _plain_others(sheet: Sheet) -> list[str]:
    """List the unread columns that could be read under another name: those of single values."""
    others = sheet.other_headings((*_KNOWN, *_OWN_EXTRAS))
    return [name for name in others if (sheet.codes(name)[1][0] or "[")[0] not in "[{"]


def _unread(sheet: Sheet) -> str:
    others = _plain_others(sheet)
    return f" Should one of these be renamed: {listed(others, 8)}?" if others else ""


def _blank_rows(sheet: Sheet, xyxy: Any) -> Bools:
    if np.isfinite(xyxy).all():
        return np.zeros(len(xyxy), bool)
    for corner, column in zip(CORNERS, xyxy.T, strict=True):
        sheet.source.refuse(np.isinf(column), column, f"{corner} must be finite", sheet.place)
    unknown = np.isnan(xyxy)
    blank = unknown.all(axis=1)
    for corner, column in zip(CORNERS, unknown.T, strict=True):
        expected = f"{corner} must be a number unless all four coordinates are blank"
        sheet.source.refuse(column & ~blank, np.full(len(blank), None), expected, sheet.place)
    return np.asarray(blank)


def _in_file_order(*columns: Ints) -> tuple[Ints, Ints]:
    group, first = group_rows(*columns)
    return np.argsort(np.argsort(first))[group], np.sort(first)


def _tracks(
    sheet: Sheet,
    rows: Ints,
    answer: Ints,
    frame: Ints,
    identities: tuple[Ints, Objects],
    labelling: tuple[Ints, Objects],
) -> tuple[Ints, Ints]:
    """The track of each of `rows`, and the first row of each track."""
    identity, ids = identities
    label, labels = labelling
    label = factorize(text and fold(text) for text in labels)[0][label]
    if len(rows) < len(answer):
        answer = answer[rows]
        frame = frame[rows]
        identity = identity[rows]
        label = label[rows]
    named = present(ids)[identity]
    if not named.any():
        tube = sheet.codes(TUBE)[0][rows]
        track, first = _in_file_order(link_rows(answer, label, tube, frame=frame)[0])
        return track, rows[first]

    def place(row: int) -> str:
        return sheet.place(rows[row])

    sheet.source.refuse(~named, ids[identity], "object must be given in all rows or none", place)
    # Objects stand in the order of their names, however the rows were sorted.
    names = [object_name(text) or "" for text in ids]
    ordered = sorted(set(names), key=lambda name: (natural_order(name), name))
    order = factorize([*ordered, *names])[0][len(ordered) :]
    track, first = group_rows(answer, order[identity], label)
    absent = "".join(f" There is no column {n}." for n in ("segment", "frame") if n not in sheet)
    remedy: Words = "Keep one row for each object and frame"
    if "score" in sheet:
        remedy += ", or score the best with " + option("top_score", True)
    remedy += f".{absent}{_unread(sheet)}"
    sheet.source.refuse_repeats(track, frame, place, remedy)
    return track, rows[first]


def _text_at(sheet: Sheet, name: str, rows: Ints) -> Objects:
    codes, texts = sheet.codes(name)
    return np.asarray(texts[codes[rows]])


def _extra(sheet: Sheet, heading: str) -> Objects:
    codes, texts = sheet.codes(heading)
    if heading in ("attributes", "polygon"):
        texts = objects(map(_structured, texts))
    return np.asarray(texts[codes])


def _structured(text: str | None) -> Any:
    try:
        return msgspec.json.decode(text) if text and text[0] in "[{" else text
    except REJECTED:
        return text
