"""From a row's time to its segment and frame."""

import re

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, present, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, quoted
from ycbb.core.grouping import best_rows, factorize, group_max, group_rows, join
from ycbb.core.limits import MAX_SEGMENT
from ycbb.core.messages import Message, Words, option
from ycbb.core.origin import Origin, PlacedByClock
from ycbb.core.tables import TIME_OFFSET
from ycbb.core.time import frame_at, frame_time_s, has_open_end
from ycbb.core.warnings import NO_SEGMENTS, NO_STARTS, on_file
from ycbb.formats.parsing.headers import column_key
from ycbb.formats.parsing.seconds import clock_seconds, seconds_in
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.parsing.source import number_or_nan
from ycbb.formats.table import clock
from ycbb.formats.table.columns import TUBE

_IN_SECONDS = re.compile("(time|timestamp|t)(in)?(s|secs?|seconds)|seconds?|secs?")
_IN_MILLISECONDS = re.compile("(time|timestamp|t|pos)?(in)?(ms|msecs?|millis|milliseconds?)")
_WITHOUT_UNIT = ("time", "timestamp", "t", "timecode", "ptstime")
_LONGEST_STEP_S = 15
_LATEST_S = 1e9


def with_seconds(sheet: Sheet) -> Sheet:
    """Give the rows' times as `time_s`, and a segment's as numbers, however they were written."""
    for name in ("start_s", "end_s", "time_s"):
        if name in sheet and not sheet.is_numeric(name):
            sheet = sheet.changed(None, **{name: seconds_in(sheet, name)})
    follows_clock = _has_clock(sheet.source.hints.reference)
    is_placed = ("frame" in sheet and not follows_clock) or "image" in sheet
    if "time_s" not in sheet and not is_placed and (found := _other_times(sheet)):
        sheet = sheet.changed(None, **{found[0]: None, "time_s": found[1]})
    if follows_clock and "time_s" in sheet and present(sheet.numbers("time_s")).all():
        return sheet.changed(frame=None, fps=None)
    return sheet


def _has_clock(reference: Dataset | None) -> bool:
    return reference is not None and TIME_OFFSET in reference.boxes.extra


def _other_times(sheet: Sheet) -> tuple[str, Floats] | None:
    """Find a column that gives the time under another heading, and read it."""
    headings = sheet.other_headings(())
    for pattern, unit_s in ((_IN_SECONDS, 1), (_IN_MILLISECONDS, 1e-3)):
        for heading in headings:
            if pattern.fullmatch(_letters(heading)) and holds_times(sheet, heading):
                return heading, seconds_in(sheet, heading, unit_s)
    reference = sheet.source.hints.reference
    if reference is not None and (reference.segments.frames <= 1).all():
        return None  # Beside a still image, a time is when it was taken or how long it took.
    for heading in headings:
        if _letters(heading) in _WITHOUT_UNIT and holds_times(sheet, heading):
            return heading, _without_unit(sheet, heading)
    return None


def _letters(heading: str) -> str:
    return re.sub(r"[()\[\]]", "", column_key(heading))


def holds_times(sheet: Sheet, heading: str) -> bool:
    """Whether a column starts with numbers or clock times, and not with dates or words."""
    texts = [text for text in sheet.codes(heading)[1][:20] if text]
    values = (np.fmax(clock_seconds(t), number_or_nan(t.replace(",", "."))) for t in texts)
    return bool(texts) and all(value < _LATEST_S for value in values)


def _without_unit(sheet: Sheet, heading: str) -> Floats:
    """Take the times for seconds, unless they are far enough apart to be milliseconds."""
    times = seconds_in(sheet, heading)
    is_clock = any(":" in text for text in sheet.codes(heading)[1][:20] if text)
    clip = group_rows(sheet.codes("video")[0], sheet.codes("segment")[0])[0]
    order = np.lexsort((times, clip))
    gaps = np.diff(times[order])[np.diff(clip[order]) == 0]
    gaps = gaps[gaps > 0]
    if not is_clock and len(gaps) and np.median(gaps) >= _LONGEST_STEP_S:
        raise sheet.source.error(
            f"the column {quoted(heading)} may be in seconds, milliseconds or frames",
            "the header",
            "Rename it to time_s, time_ms or frame.",
        )
    return times


def with_frames(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """Times count into the video, or into the segment where its start is unknown."""
    time_s = sheet.numbers("time_s")
    is_sound = (time_s >= 0) & (time_s <= _LATEST_S)
    sheet.source.refuse(~is_sound, time_s, "time_s must be in seconds, from 0", sheet.place)
    if (reference := sheet.source.hints.timed_reference()) is None:
        return _on_own_clock(sheet, origin, time_s)
    rows, number, segment = _segments(sheet, reference, time_s)
    start_s = sheet.numbers("start_s")[rows]
    known_s = take_or(reference.segments.start_s, segment, np.nan)
    start_s = np.where(np.isnan(start_s), known_s, start_s)
    since_s = time_s[rows] - np.nan_to_num(start_s)
    fps = take_or(reference.segment_fps, segment, 1)
    frame = frame_at(since_s, fps)
    away = since_s * fps - frame - 0.5
    length = take_or(reference.segments.frames.astype(float), segment, np.inf)
    if _has_clock(reference):
        own_frame, own_away = clock.on_clock_of(reference, segment, since_s)
        frame = np.where(present(own_frame), own_frame, frame)
        away = np.where(present(own_frame), own_away, away)
        length[take_or(has_open_end(reference), segment, False)] = np.inf
        origin = origin.with_detail(PlacedByClock())
    if lost := len(sheet) - len(np.unique(rows[(frame >= 0) & (frame < length)])):
        lacks_starts = bool(np.isnan(start_s[frame >= length]).any())
        origin = origin.with_warnings(_outside(origin, lost, lacks_starts))
    return _nearest_rows(sheet.changed(rows, segment=number, frame=frame), origin, away)


def _on_own_clock(sheet: Sheet, origin: Origin, time_s: Floats) -> tuple[Sheet, Origin]:
    """With no reference, each time gets a frame, and the boxes remember their times."""
    number = sheet.whole("segment", 0, MAX_SEGMENT - 1, needed=True)
    since_s = time_s - np.nan_to_num(sheet.numbers("start_s"))
    frame = frame_at(since_s, 1)
    away = since_s - frame - 0.5
    columns: dict[str, Floats | Ints] = {"segment": number}
    is_whole_video = not ("segment" in sheet or "start_s" in sheet)
    are_points = (sheet.numbers("xtl") == sheet.numbers("xbr")).all()
    if not are_points:  # The pointing game goes by whole seconds.
        video = sheet.codes("video")[0]
        segment, _ = group_rows(video, number)
        fps = clock.own_rates(video, segment, since_s)
        frame = clock.own_frames(segment, since_s, fps)
        columns |= _clock_columns(since_s, frame, fps)
        away = since_s * fps - frame - 0.5
    if lost := int((frame < 0).sum()):
        origin = origin.with_warnings(_outside(origin, lost, lacks_starts=False))
    if is_whole_video and "label" in sheet:
        note = (
            "it has times and no segments, so each video is taken for one segment. If these "
            "are predictions, give " + option("reference") + " to find their segments."
        )
        origin = origin.with_warnings(on_file(origin.file, NO_SEGMENTS, note))
    elif is_whole_video:  # A reference's segments are later found in that one.
        columns["start_s"] = np.zeros(len(frame))
    return _nearest_rows(sheet.changed(None, frame=frame, **columns), origin, away)


def with_stated_clock(sheet: Sheet) -> Sheet:
    """Keep the clock of whole videos whose rows have a time beside their frame."""
    time_s = sheet.numbers("time_s")
    is_in_parts = "start_s" in sheet or (sheet.numbers("segment") > 0).any()
    if is_in_parts or not ((time_s >= 0) & (time_s <= _LATEST_S)).all():
        return sheet
    frame = sheet.numbers("frame")
    fps = sheet.numbers("fps")
    if "fps" not in sheet:
        video, first = group_rows(sheet.codes("video")[0])
        frames, seconds = (_spans(video, each, len(first)) for each in (frame, time_s))
        fps = np.divide(frames, seconds, out=np.ones(len(first)), where=seconds > 0)[video].round(3)
    with np.errstate(all="ignore"):
        is_in_step = np.abs(time_s * fps - frame - 0.5) <= 2
    return sheet.changed(None, **_clock_columns(time_s, frame, fps)) if is_in_step.all() else sheet


def _spans(group: Ints, values: Floats, count: int) -> Floats:
    return group_max(group, values, count) + group_max(group, -values, count, -np.inf)


def _clock_columns(since_s: Floats, frame: Floats, fps: Floats) -> dict[str, Floats]:
    offset_s = (since_s - frame_time_s(frame, fps)).round(6) + 0.0
    if (fps == 1).all():
        return {TIME_OFFSET: offset_s} if offset_s.any() else {}
    return {"fps": fps, TIME_OFFSET: offset_s}


def _outside(origin: Origin, count: int, lacks_starts: bool) -> Message:
    note: Words = f"the times of {counted(count, 'row')} lie outside their segment."
    if lacks_starts:
        note += " Its start is unknown, so if they count into the video, give "
        note += option("captions") + "."
    kind = NO_STARTS if lacks_starts else "times outside"
    return on_file(origin.file, kind, note, bears_on_result=True, count=count)


def _segments(sheet: Sheet, reference: Dataset, time_s: Floats) -> tuple[Ints, Ints, Ints]:
    """Return rows, each with a segment's number and its row in the reference or -1.

    Without a segment column, a row answers each segment of its video that its time lies in.
    """
    ids = sheet.video_ids()
    number = sheet.whole("segment", 0, MAX_SEGMENT - 1, needed=True)
    segments = reference.segments
    is_whole = len(segments) == len(reference.videos) and not segments.number.any()
    if (
        "segment" in sheet
        or np.isnan(segments.start_s).all()
        or (is_whole and _has_clock(reference))
    ):
        keys = zip(ids, number.tolist(), strict=True)
        found = np.array([reference.segment_rows.get(key, -1) for key in keys])
        return np.arange(len(sheet)), number, found
    video = factorize([*reference.videos.id, *ids])[0][len(reference.videos) :]
    rows, segment = join(video, segments.video)
    start = segments.start_s[segment]
    fps = reference.segment_fps[segment]
    inside = (time_s[rows] >= start) & (time_s[rows] < start + segments.frames[segment] / fps)
    return rows[inside], segments.number[segment[inside]], segment[inside]


def _nearest_rows(sheet: Sheet, origin: Origin, away: Floats) -> tuple[Sheet, Origin]:
    """Of an object's several times within one frame, keep the nearest to that frame's own."""
    frame = sheet.numbers("frame")
    if not (frame >= 0).any():
        cause = "no row's time_s lies in a segment"
        raise sheet.source.error(cause, remedy="Check the times and the video ids.")
    names = "video", "segment", "worker", "batch", "answer", "label", "object", TUBE
    group, _ = group_rows(*(sheet.codes(name)[0] for name in names), frame.astype(np.int64))
    best = best_rows(group, -np.abs(away - 1e-9))
    kept: Bools = (frame >= 0) & (away == away[best][group])
    if between := int(((frame >= 0) & ~kept).sum()):
        text = f"set aside {counted(between, 'row')}, since another time is nearer the same frame."
        origin = origin.with_warnings(on_file(origin.file, "nearer time", text, count=between))
    return sheet.changed(np.flatnonzero(kept), frame=frame[kept].astype(np.int64)), origin
