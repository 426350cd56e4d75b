"""From a table's `reply` column to a row for each box."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ycbb.core.arrays import Floats, Ints, Objects, objects, present, take_or
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import expand, factorize, group_rows, rank_in_group
from ycbb.core.limits import (
    MAX_CLIP_FRAMES,
    MAX_FRAME,
    MAX_REPLY_CHARACTERS,
    MAX_SEGMENT,
    check_version,
)
from ycbb.core.messages import Message, option
from ycbb.core.names import is_position
from ycbb.core.origin import Origin
from ycbb.core.progress import steps
from ycbb.core.storage.spreadsheet_text import guarded
from ycbb.core.time import frame_at
from ycbb.core.vocabulary import fold
from ycbb.core.warnings import on_file
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.replies import clips, log as reply_log
from ycbb.formats.replies.answers import ClassOf, answer_in
from ycbb.formats.replies.clips import Clip
from ycbb.formats.replies.families import DETECTOR, FAMILIES, PLAIN, Family, family_or_none
from ycbb.formats.replies.log import ABSENT, BOXES, POINTS, BoxKey, Reply, ReplyLog
from ycbb.formats.replies.reading import as_written, class_in, with_phrase
from ycbb.formats.replies.shape_table import ShapeTable
from ycbb.formats.replies.shapes import Shape

SUGGESTIONS = {
    "box2d": "0-1000,yxyx",
    "bbox2d": "0-1000",
    "<loc>": "1024x1024,yxyx",
    "<loc_>": "0-1000",
}
"""The coordinates that usually go with a key or a token."""
_MARK = re.compile(r"\b(b?box_2d)\b|<(loc_?)[0-9]")
NOT_READ = (
    "model", "prompt", "prompt_tokens", "completion_tokens", "max_tokens", "temperature",
    "reasoning", "settings", "sent", "refused", "function",
)  # fmt: skip
_ABOUT_THE_CALL = (
    "reply", "family", "finish_reason", "error", "count", "source_width", "source_height",
    "reply_format", *clips.COLUMNS, *NOT_READ,
)  # fmt: skip
_MOST_SEARCHED = 10_000


class _Placed(NamedTuple):
    """Columns with an entry for each box of the table to be."""

    reply: Ints
    shape: Ints
    frame: Ints
    object: Objects


class _Turns(NamedTuple):
    """Which objects of its name each reply answers: those from `first` up to `stop`."""

    kind: Ints
    """Its segment and name, as an index of `namesakes`."""
    namesakes: Objects
    first: Ints
    stop: Ints
    most: Ints
    """The most boxes that its question has a use for."""


def with_reply_boxes(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """A row that asks for a name answers each object of that name. Others give every box."""
    version = int(sheet.whole("reply_format", 1).max())
    check_version(version, reply_log.VERSION, "file of replies", origin.file)
    table = _Replies(sheet)
    kept = np.flatnonzero(reply_log.standing(table.log) | (not table.has_frames))
    placed = table.placed(kept)
    rows = table.rows[placed.reply]
    log = tuple(map(table.log.__getitem__, kept))
    families = table.families
    columns, used = _corner_columns(table, rows, placed)
    if not table.is_query:
        columns["label"] = objects(map(cache(guarded), table.shapes.labels))[placed.shape]
    elif table.numbers_objects:
        columns["object"] = placed.object
    if table.has_frames:
        columns["frame"] = placed.frame
    if DETECTOR in used:  # A chat model's confidence is only more text.
        columns["score"] = table.shapes.scores[placed.shape]
    if "frame" not in sheet and not table.numbers_frames:
        columns["fps"] = None  # Frames that are found from times are the reference's.
    columns = dict.fromkeys(_ABOUT_THE_CALL) | columns
    origin = origin.with_detail(ReplyLog(log, tuple(sorted(each.name for each in used))))
    origin = origin.with_warnings(*reply_log.warnings_about(log, origin.file), *table.warnings())
    return sheet.changed(rows, **columns), _with_key(origin, table, families)


def _corner_columns(
    table: "_Replies", rows: Ints, placed: _Placed
) -> tuple[dict[str, Any], set[Family]]:
    """Return the columns that say where each box is, and the families by which they were read."""
    sheet = table.sheet
    xyxy = table.shapes.xyxy[placed.shape]
    is_named = table.shapes.is_named[placed.shape]
    used = set(table.families[rows[present(xyxy[:, 0])]]) - {None}
    columns: dict[str, Any] = {}
    if told := sheet.source.hints.told_order:
        xyxy = _in_order(told, xyxy, is_named)
    elif used:
        xyxy, size = _in_pixels(sheet, rows, table.families[rows], xyxy, is_named)
        columns |= {"width": size[:, 0], "height": size[:, 1]}
    is_absent = np.array([each.kind == ABSENT for each in table.log])[placed.reply]
    if table.is_query and is_absent.any():
        xyxy[is_absent] = -1
        columns["outside"] = is_absent * 1
    return columns | dict(zip(CORNERS, xyxy.T, strict=True)), used


class _Replies:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.reference = sheet.source.hints.reference
        self.is_query = "label" in sheet or "object" in sheet
        self.has_frames = "frame" in sheet or "time_s" not in sheet
        self.numbers_objects = (
            self.has_frames and self.reference is not None and "object" not in sheet
        )
        self.texts = [cell if type(cell) is str else _text(cell) for cell in sheet.cells("reply")]
        lengths = np.array(list(map(len, self.texts)))
        expected = f"a reply may have at most {MAX_REPLY_CHARACTERS:,} characters"
        sheet.source.refuse(lengths > MAX_REPLY_CHARACTERS, lengths, expected, sheet.place)
        known = objects([]) if self.reference is None else self.reference.tracks.label
        self._words = sheet.source.hints.vocabulary.widened(known)
        self._class_of = cache(self._known_class)
        self._surplus = 0
        self.families = _families(sheet, self.texts)
        self.shapes = ShapeTable(keeps_labels=not self.is_query)
        self.numbers_frames = False
        """Whether any reply says in which frame a box is."""
        self.log: list[Reply] = []
        """It has an entry for each row, or for each frame of a row about a clip."""
        self.rows = np.fromiter(self._read(), np.int64)
        """The row of each entry of the log."""

    def _known_class(self, label: str) -> str | None:
        return class_in(self._words, label)

    @cached_property
    def _namesakes(self) -> dict[tuple[str, int, str | None], list[str]]:
        """The numbers of the reference's objects of each name, and under None of all."""
        found: dict[Any, list[str]] = defaultdict(list)
        if (reference := self.reference) is not None:
            keys = reference.segment_keys
            name_of = cache(self._words.name_of)
            tracks = reference.track_segment, reference.track_position, reference.tracks.label
            for segment, position, label in zip(*(each.tolist() for each in tracks), strict=True):
                found[(*keys[segment], name_of(label))].append(str(position))
                found[(*keys[segment], None)].append(name_of(label))
        return dict(found)

    def _read(self) -> Iterator[int]:
        """Fill the log and the shapes, and yield the row of each entry."""
        sheet = self.sheet
        unknown = np.full(len(self.sheet), -1)
        has_segments = self.has_frames or "segment" in sheet
        segments = sheet.whole("segment", 0, MAX_SEGMENT - 1) if has_segments else unknown
        places = sheet.video_ids(), segments.tolist(), sheet.whole("frame", -1).tolist()
        texts = map(sheet.text, ("label", "object", "finish_reason", "error"))
        facts = *texts, self.families, sheet.whole("count", 1, 1000).tolist(), _clips(sheet)
        rows = zip(steps(self.texts, "Reading replies"), *places, *facts, strict=True)
        asked_about = cache(self._asked_about)
        for row, cells in enumerate(rows):
            text, video, segment, frame, label, number, finish, error, family, count, clip = cells
            wanted, class_of, objects = asked_about(video, segment, label, number)
            answer = answer_in(
                text,
                wanted,
                class_of,
                finish and finish.lower(),
                frame < 0,
                objects=objects or count,
                may_be_silent=bool(family and family.may_be_silent),
            )
            answers = {frame: answer}
            if clip:
                answers = clip.by_frame(answer, family or PLAIN, objects or count)
            for frame, answer in answers.items():
                said = None if answer.kind in (BOXES, POINTS) else (text or error or "")[:100]
                reply = Reply(video, segment, frame, wanted, number, answer.kind, said)
                if frame >= 0:
                    self.shapes.add(len(self.log), frame, answer.shapes)
                else:
                    for own, shapes in self._by_frame(reply, answer.shapes).items():
                        self.shapes.add(len(self.log), own, shapes)
                self.log.append(reply)
                yield row

    def _asked_about(
        self, video: str, segment: int, label: str | None, number: str | None
    ) -> tuple[str | None, ClassOf, int]:
        """Return the class, the way to tell it in a reply, and how many objects of it there are."""
        wanted = label and (self._class_of(label) or fold(label))
        if not wanted and number and is_position(number):
            names = self._namesakes.get((video, segment, None), [])
            wanted = next(iter(names[int(number) :]), None)
        class_of: ClassOf = self._class_of
        if wanted and wanted not in self._words:
            class_of = with_phrase(wanted, class_of)
        return wanted, class_of, len(self._namesakes.get((video, segment, wanted or ""), ()))

    def placed(self, replies: Ints) -> _Placed:
        """Give the k-th object of a name the k-th box, or else the last."""
        cells = np.flatnonzero(np.isin(self.shapes.cells[0], replies))
        reply, frame, lengths, distinct = self.shapes.cells[:, cells]
        reply = np.searchsorted(replies, reply)
        start = self.shapes.first[cells]
        if not self.is_query:
            cell, offset = expand(lengths)
            return _Placed(replies[reply[cell]], start[cell] + offset, frame[cell], objects([]))
        turns = self._turns(replies)
        self._surplus = int(((turns.first[reply] == 0) & (distinct > turns.most[reply])).sum())
        cell, offset = expand((turns.stop - turns.first)[reply])
        k = turns.first[reply[cell]] + offset
        chosen = start[cell] + np.minimum(k, lengths[cell] - 1)
        kind = turns.kind[reply[cell]]
        slot, first = group_rows(kind, k)
        numbers = map(_number, turns.namesakes[kind[first]], k[first].tolist())
        return _Placed(replies[reply[cell]], chosen, frame[cell], objects(numbers)[slot])

    def _turns(self, replies: Ints) -> _Turns:
        """Rows that ask one question answer its objects in turn, and the last takes the rest."""
        log = list(map(self.log.__getitem__, replies))
        kind, kinds = factorize((each.video, each.segment, each.name or "") for each in log)
        namesakes = objects(self._namesakes.get(each, ()) for each in kinds)
        known = np.array(list(map(len, namesakes)))[kind]
        frame = np.array([each.frame for each in log]) if self.has_frames else replies
        question, _ = group_rows(kind, frame)
        asked = np.bincount(question)[question]
        first = rank_in_group(question)
        is_numbered = np.array([each.object is not None for each in log])
        is_last = ~is_numbered & (first + 1 == asked)
        for row in np.flatnonzero(is_numbered & (known > 0)).tolist():
            if log[row].object in (own := namesakes[kind[row]]):
                first[row] = own.index(log[row].object)
        stated = self.sheet.whole("count", 1, 1000)[self.rows][replies]
        count = np.where(known, known, stated)
        stop = np.where(is_last, np.maximum(count, first + 1), first + 1)
        return _Turns(kind, namesakes, first, stop, np.maximum.reduce([known, stop, asked]))

    def _by_frame(self, reply: Reply, shapes: list[Shape]) -> dict[int, list[Shape]]:
        """A reply about a whole clip says in which frame, or at what time, each box is."""
        self.numbers_frames |= any(each.frame is not None for each in shapes)
        timed = [each for each in shapes if each.frame is not None or each.time_s is not None]
        if not timed or not self.has_frames:
            return {0: shapes}
        start_s, fps = self._clock(
            reply, [each.time_s for each in timed if each.time_s is not None]
        )
        found = defaultdict(list)
        for each in timed:
            since_s = (each.time_s or 0) - start_s
            if each.frame is not None:
                found[int(each.frame)].append((0.0, each))
            else:
                frame = int(frame_at(np.array(since_s), np.array(fps)))
                found[frame].append((abs(since_s * fps - frame - 0.5), each))
        # Of several times within one frame, the one nearest its middle stands for it.
        return {
            frame: [each for gap, each in own if gap == min(gap for gap, _ in own)]
            for frame, own in found.items()
        }

    def _clock(self, reply: Reply, times: list[float]) -> tuple[float, float]:
        """Times count into the clip, unless they fit only as times into its video."""
        key = reply.video, reply.segment
        if not times or self.reference is None or key not in self.reference.segment_rows:
            return 0, 1
        row = self.reference.segment_rows[key]
        fps = self.reference.segment_fps[row]
        if max(times) > self.reference.segments.frames[row] / fps:
            timed = self.sheet.source.hints.with_times(self.reference)
            if (start_s := timed.segments.start_s[timed.segment_rows[key]]) <= min(times):
                return start_s, fps
        return 0, fps

    def warnings(self) -> Iterator[Message]:
        if self._surplus:
            text = (
                "the first boxes were taken where a reply gives more than there are objects "
                f"({counted(self._surplus, 'time')})."
            )
            yield on_file(self.sheet.source.file, "several boxes", text, count=self._surplus)


_UNKNOWN_OBJECTS = 1000
"""Numbers from here are for objects that the reference lacks, so that they pair with none."""


def _number(namesakes: Sequence[str], k: int) -> str:
    return namesakes[k] if k < len(namesakes) else str(_UNKNOWN_OBJECTS + k)


def _text(cell: Any) -> str:
    return cell if isinstance(cell, str) else "" if cell is None or cell != cell else str(cell)


def _clips(sheet: Sheet) -> list[Clip | None]:
    start, stop, step_s = clips.COLUMNS
    if start not in sheet:
        return [None] * len(sheet)
    starts = sheet.whole(start, -1)
    stops = sheet.whole(stop, -1, MAX_FRAME + 1)
    steps_s = np.nan_to_num(sheet.numbers(step_s), nan=1)
    is_bad = (starts >= 0) & (
        (stops <= starts) | (stops - starts > MAX_CLIP_FRAMES) | (steps_s < 1e-4)
    )
    expected = f"a clip must have from 1 to {MAX_CLIP_FRAMES:,} frames, and a step of some time"
    sheet.source.refuse(is_bad, stops, expected, sheet.place)
    rows = zip(starts.tolist(), stops.tolist(), steps_s.tolist(), strict=True)
    return [Clip(*row) if row[0] >= 0 else None for row in rows]


def _families(sheet: Sheet, texts: list[str]) -> Any:
    codes, names = sheet.codes("family")
    found = objects(name and family_or_none(name) for name in names)
    expected = f"family must be one of {', '.join(FAMILIES)}"
    sheet.source.refuse(
        (present(names) & ~found.astype(bool))[codes], names[codes], expected, sheet.place
    )
    if FAMILIES["molmo"] not in list(found):
        return found[codes]
    pairs = zip(found[codes], texts, strict=True)
    return objects(family and as_written(family, text) for family, text in pairs)


def _in_order(order: str, xyxy: Floats, is_named: Any) -> Floats:
    """Numbers that say what they are, written as the user says that the rest are."""
    is_point = (xyxy[:, :2] == xyxy[:, 2:]).all(axis=1)
    start = xyxy[:, :2]
    sides = xyxy[:, 2:] - xyxy[:, :2]
    if order == "yxyx":
        return np.where(is_named[:, None], xyxy[:, [1, 0, 3, 2]], xyxy)
    if order == "xyxy":
        return xyxy
    sized = np.hstack([start + sides / 2 * (order == "cxcywh"), sides])
    return np.where((is_named | is_point)[:, None], sized, xyxy)


def _in_pixels(
    sheet: Sheet, rows: Ints, families: Any, xyxy: Floats, is_named: Any
) -> tuple[Floats, Floats]:
    """Return the corners in pixels, with the frame size that they then refer to."""
    sent, source = (
        np.stack([sheet.numbers(f"{kind}{side}")[rows] for side in ("width", "height")], axis=1)
        for kind in ("", "source_")
    )
    if (reference := sheet.source.hints.reference) is not None and np.isnan(sent).any():
        row_of = {video: row for row, video in enumerate(reference.videos.id)}
        own = np.array([row_of.get(video, -1) for video in sheet.video_ids()[rows]])
        sent = np.where(np.isnan(sent), take_or(reference.videos.size, own, np.nan), sent)
        xyxy = np.where(((own < 0) & np.isnan(sent[:, 0]))[:, None], np.nan, xyxy)
    size = np.where(np.isnan(source), sent, source)
    result = xyxy.copy()
    family: Family
    for family in set(families) - {None}:
        own = np.flatnonzero((families == family) & present(xyxy[:, 0]))
        if len(unsized := own[~(sent[own] > 0).all(axis=1)]):
            cause = (
                f"the picture's size is unknown, and a reply of the family {family.name} needs it"
            )
            raise sheet.source.error(cause, sheet.place(rows[unsized[0]]), "Add width and height.")
        corners = family.x_first(xyxy[own], is_named[own])
        result[own] = (family.as_fractions(corners, sent[own]) * np.tile(size[own], 2)).round(3)
    return result, size


def _with_key(origin: Origin, table: _Replies, families: Any) -> Origin:
    """The key that the boxes stand under tells their coordinates, unless their family has."""
    marks: dict[str, set[Family | None]] = defaultdict(set)
    first = table.shapes.first[:_MOST_SEARCHED]
    is_unnamed = present(table.shapes.xyxy[first, 0]) & ~table.shapes.is_named[first]
    for row in table.rows[table.shapes.cells[0, :_MOST_SEARCHED][is_unnamed]].tolist():
        if mark := _MARK.search(table.texts[row]):
            marks[mark[1] or f"<{mark[2]}>"].add(families[row])
    others = {each.name for each in marks.get("box_2d", ()) if each and each.order != "yxyx"}
    if others and not table.sheet.source.hints.told_order:
        doubt = (
            f"boxes stand under {quoted('box_2d')}, which usually means y first, and the "
            f"family {listed(sorted(others))} has x first. Do they need "
            + option("coordinates", "gemini")
            + "?"
        )
        origin = origin.with_warnings(on_file(origin.file, "key", doubt, bears_on_result=True))
    log = origin.detail(ReplyLog)
    if len(marks) != 1 or (log and log.families):
        return origin
    (key,) = marks
    return origin.with_detail(BoxKey(key, SUGGESTIONS[key.replace("_2d", "2d")]))
