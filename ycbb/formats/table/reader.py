"""Read the box table, ycbb's flat form, from CSV or JSON Lines."""

from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ycbb.core.arrays import Bools, Ints, Objects, objects, present
from ycbb.core.dataset import Dataset, Origin, assemble
from ycbb.core.errors import listed
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import group_max, group_rows, rank_in_group
from ycbb.core.limits import MAX_FRAME, MAX_SEGMENT, MAX_SIDE_PX
from ycbb.core.names import is_position
from ycbb.core.tables import SHOWN_BY_DEFAULT, Answers, Boxes, Segments, Tracks, Videos
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.json_documents import REJECTED, parse_json, parse_json_lines
from ycbb.formats.parsing.sheet import Sheet, read_sheet
from ycbb.formats.parsing.source import Place, Source, number_or_nan
from ycbb.formats.parsing.spreadsheet_text import guarded
from ycbb.formats.table import ALIASES, is_header

_ANSWER_KEYS = ("worker", "batch", "assignment", "answer")
_ANSWER_FACTS = ("worker", "batch", "assignment", "status", "accepted_at", "submitted_at")
_NUMBERS = (*CORNERS, "segment", "frame", "frames", "score", "width", "height", "work_time_s")
_NUMERIC = {
    column_key(name) for name in (*_NUMBERS, *SHOWN_BY_DEFAULT, "start_s", "end_s", "time_s")
}
_KNOWN = (
    *_NUMERIC, *_ANSWER_KEYS, *_ANSWER_FACTS, "video", "label", "object", "sentence", "subset",
    "recipe", "outside", "occluded", "generated",
)  # fmt: skip


def read_csv(source: Source) -> Dataset:
    header = find_header(source, is_header)
    if header is None:
        raise source.error("there is no header with video, label, xtl, ytl, xbr and ybr")
    sheet = read_sheet(source, header, _NUMERIC, ALIASES)
    return _dataset(sheet).noting(*sheet.footer_warnings())


def read_json(source: Source) -> Dataset:
    if source.data.lstrip().startswith(b"["):
        unit, rows = "row", dict(enumerate(parse_json(source), start=1))
    else:
        unit, rows = "line", parse_json_lines(source)
    for number, row in rows.items():
        if not isinstance(row, dict):
            raise source.error("each row must be a JSON object", f"{unit} {number}")
    frame = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)
    return _of_values(source, frame, lambda number: f"{unit} {number}")


def read_pandas(frame: pd.DataFrame) -> Dataset:
    """Columns in a named index count, and a row is placed by its position."""
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    source = Source("the DataFrame", b"")
    if frame.columns.has_duplicates:
        raise source.error("two columns have one name", remedy="Remove or rename one.")
    dataset = _of_values(source, frame, lambda position: f"row {position}")
    return dataset.but(origin=dataset.origin.but(format="table"))


def _of_values(source: Source, frame: pd.DataFrame, place_of: Place) -> Dataset:
    """Cells that have types already are brought to what a CSV's would be."""
    columns = {}
    for name, cells in frame.items():
        kind = pd.api.types.infer_dtype(cells)
        if kind in ("floating", "mixed-integer-float", "integer") and _is_numeric(name):
            columns[name] = pd.to_numeric(cells, errors="coerce").astype(float)
        elif kind in ("string", "integer", "boolean"):
            columns[name] = cells.astype("category").map(_as_text, na_action="ignore")
        else:
            columns[name] = cells.astype(object).map(_as_text, na_action="ignore")
    return _dataset(Sheet(source, pd.DataFrame(columns), place_of, ",", ALIASES))


def _is_numeric(heading: str) -> bool:
    return ALIASES.get(column_key(heading), column_key(heading)) in _NUMERIC


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return guarded(value)
    if isinstance(value, list | dict | tuple):
        return msgspec.json.encode(value, enc_hook=str).decode()
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _dataset(sheet: Sheet) -> Dataset:
    source = sheet.source
    # Predictions may number their objects as the reference does, in place of naming them.
    is_numbered = "object" in sheet and all(map(is_position, sheet.codes("object")[1][:-1]))
    needed = ("video", *CORNERS) if is_numbered else ("video", "label", *CORNERS)
    if missing := [name for name in needed if name not in sheet]:
        remedy = "A box table needs video, label, xtl, ytl, xbr and ybr." + _unread(sheet)
        raise source.error(f"there is no column {listed(missing, 6)}", "the header", remedy)
    if not len(sheet):
        raise source.error("the table has a header and no rows")
    xyxy = np.stack([sheet.numbers(corner) for corner in CORNERS], axis=1)
    blank = _blank_rows(sheet, xyxy)
    video, video_ids = sheet.codes("video")
    unnamed = ~present(video_ids) | (video_ids == "#NAME?")
    if unnamed[video].any():
        expected = "video must be an id (a spreadsheet turns one that starts with - into #NAME?)"
        source.refuse(unnamed[video], video_ids[video], expected, sheet.place)
    label, labels = sheet.codes("label")
    number = sheet.whole("segment", 0, MAX_SEGMENT - 1, needed=True)
    frame = sheet.whole("frame", 0, needed=~blank)

    video, video_rows = _in_file_order(video)
    segment, segment_rows = group_rows(video, number)
    answer, answer_rows = _in_file_order(segment, *(sheet.codes(k)[0] for k in _ANSWER_KEYS))
    identity, ids = sheet.codes("object")
    # A row that names no object only says that this answer exists.
    rows = np.flatnonzero(~blank | present(labels)[label] | present(ids)[identity])
    track, track_rows = _tracks(sheet, rows, answer, frame, (identity, ids), label)

    videos = Videos.of(
        id=_text_at(sheet, "video", video_rows),
        width=_side(sheet, "width", video, video_rows),
        height=_side(sheet, "height", video, video_rows),
        recipe=_text_at(sheet, "recipe", video_rows),
        subset=_text_at(sheet, "subset", video_rows),
    )
    stated = sheet.whole("frames", 0, MAX_FRAME + 1)[segment_rows]
    segments = Segments.of(
        video=video[segment_rows],
        number=number[segment_rows],
        frames=np.maximum(group_max(segment, frame, len(segment_rows)) + 1, stated),
        start_s=sheet.numbers("start_s")[segment_rows],
        end_s=sheet.numbers("end_s")[segment_rows],
        sentence=_text_at(sheet, "sentence", segment_rows),
    )
    facts = {name: _text_at(sheet, name, answer_rows) for name in _ANSWER_FACTS}
    facts["status"] = objects(status and status.lower() for status in facts["status"])
    shown = {
        name: sheet.whole(name, default, MAX_FRAME + 1)[answer_rows]
        for name, default in SHOWN_BY_DEFAULT.items()
        if name in sheet
    }
    answers = Answers.of(
        segment=segment[answer_rows],
        work_time_s=np.abs(sheet.numbers("work_time_s")[answer_rows]),
        **facts,
        **shown,
    )
    answers = answers.but(frame_step=np.maximum(answers.frame_step, 1))
    tracks = Tracks.of(
        answer=answer[track_rows],
        label=labels[label[track_rows]],
        id=ids[identity[track_rows]],
        withheld=blank.all(),
    )
    drawn: Any = rows[~blank[rows]] if blank.any() else slice(None)
    others = [heading for heading in sheet.other_headings(_KNOWN) if any(sheet.codes(heading)[1])]
    boxes = Boxes.of(
        {heading: _extra(sheet, heading)[drawn] for heading in others},
        track=track[~blank[rows]] if blank.any() else track,
        frame=frame[drawn],
        xyxy=xyxy[drawn],
        score=sheet.numbers("score")[drawn],
        **{flag: sheet.flags(flag)[drawn] for flag in ("outside", "occluded", "generated")},
    )
    counts = {"rows": len(sheet), "blank_slots": int(blank.sum())}
    return assemble(
        videos,
        segments,
        answers,
        tracks,
        boxes,
        origin=Origin(source.file, counts=counts, numbers_objects=True),
    )


def _unread(sheet: Sheet) -> str:
    others = sheet.other_headings(_KNOWN)
    return f" Should one of these be renamed: {listed(others, 8)}?" if others else ""


def _blank_rows(sheet: Sheet, xyxy: Any) -> Bools:
    unknown = np.isnan(xyxy)
    if not unknown.any():
        return np.zeros(len(xyxy), bool)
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
    label: Ints,
) -> tuple[Ints, Ints]:
    """The track of each of `rows`, and the first row of each track."""
    identity, ids = identities
    if len(rows) < len(answer):
        answer, frame, identity, label = answer[rows], frame[rows], identity[rows], label[rows]
    named = present(ids)[identity]
    if not named.any():
        rank = rank_in_group(group_rows(answer, label, frame)[0])
        track, first = _in_file_order(answer, label, rank)
        return track, rows[first]

    def place(row: int) -> str:
        return sheet.place(rows[row])

    sheet.source.refuse(~named, ids[identity], "object must be given in all rows or none", place)
    # Numbered objects keep their order however the rows were sorted: it decides the pairing.
    values = np.array([number_or_nan(text) for text in ids])
    order = np.argsort(np.argsort(values, kind="stable"))
    track, first = group_rows(answer, order[identity], label)
    absent = "".join(f" There is no column {n}." for n in ("segment", "frame") if n not in sheet)
    remedy = f"Keep one row for each object and frame.{absent}{_unread(sheet)}"
    sheet.source.refuse_repeats(track, frame, place, remedy)
    return track, rows[first]


def _text_at(sheet: Sheet, name: str, rows: Ints) -> Objects:
    codes, texts = sheet.codes(name)
    return np.asarray(texts[codes[rows]])


def _side(sheet: Sheet, name: str, video: Ints, first: Ints) -> Any:
    if name not in sheet:
        return np.nan
    side = sheet.whole(name, 0, MAX_SIDE_PX)
    largest = group_max(video, side, len(first))
    expected = f"{name} is the frame's, and must be the same throughout a video"
    sheet.source.refuse((side > 0) & (side != largest[video]), side, expected, sheet.place)
    return np.where(largest > 0, largest, np.nan)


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
