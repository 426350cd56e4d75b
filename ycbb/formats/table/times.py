"""From a row's time to its segment and frame."""

import re

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, present, take_or
from ycbb.core.errors import counted, quoted
from ycbb.core.grouping import best_rows, group_max, group_rows
from ycbb.core.limits import MAX_SEGMENT
from ycbb.core.messages import Message, Words, option
from ycbb.core.origin import Origin, PlacedByClock
from ycbb.core.tables import TIME_OFFSET
from ycbb.core.time import frame_at, frame_time_s, has_clock, has_open_end
from ycbb.core.warnings import NO_SEGMENTS, NO_STARTS, on_file
from ycbb.formats.parsing.headers import column_key
from ycbb.formats.parsing.seconds import clock_seconds, seconds_in
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.parsing.source import number_or_nan
from ycbb.formats.table import clock
from ycbb.formats.table.columns import TUBE
from ycbb.formats.table.placing import likely_unit, placed, segments_named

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
    follows_clock = has_clock(sheet.source.hints.reference)
    is_placed = ("frame" in sheet and not follows_clock) or "image" in sheet
    if "time_s" not in sheet and not is_placed and (found := _other_times(sheet)):
        sheet = sheet.changed(None, **{found[0]: None, "time_s": found[1]})
    if follows_clock and "time_s" in sheet and present(sheet.numbers("time_s")).all():
        return sheet.changed(frame=None, fps=None)
    return sheet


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
    remedy = "If these are dates, subtract the moment at which each video starts."
    expected = "the time must be in seconds, from 0 to 1,000,000,000"
    sheet.source.refuse(~is_sound, time_s, expected, sheet.place, remedy)
    if (reference := sheet.source.hints.timed_reference()) is None:
        return _on_own_clock(_with_starts_of_captions(sheet, time_s), origin, time_s)
    found = placed(sheet, reference, time_s)
    length = take_or(reference.segments.frames.astype(float), found.segment, np.inf)
    if has_clock(reference):
        length[take_or(has_open_end(reference), found.segment, False)] = np.inf
        origin = origin.with_detail(PlacedByClock(likely_unit(sheet, reference, time_s, found)))
    if lost := len(sheet) - len(np.unique(found.row[(found.frame >= 0) & (found.frame < length)])):
        lacks_starts = bool(np.isnan(found.start_s[found.frame >= length]).any())
        origin = origin.with_warnings(_outside(origin, lost, lacks_starts))
    sheet = sheet.changed(found.row, segment=found.number, frame=found.frame)
    return _nearest_rows(sheet, origin, found.away)


def _with_starts_of_captions(sheet: Sheet, time_s: Floats) -> Sheet:
    """Take each segment's start from the captions, if the times count into the video."""
    captions = sheet.source.hints.captions
    if captions is None or "start_s" in sheet or "segment" not in sheet:
        return sheet
    start_s = take_or(captions.segments.start_s, segments_named(sheet, captions)[1], np.nan)
    return sheet if (time_s < start_s).any() else sheet.changed(None, start_s=start_s)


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
    """Keep the clock of rows that have a time beside their frame."""
    time_s = sheet.numbers("time_s")
    frame = sheet.numbers("frame")
    if not ((time_s >= 0) & (time_s <= _LATEST_S) & present(frame)).all():
        return sheet
    video = sheet.codes("video")[0]
    segment, first = group_rows(video, sheet.codes("segment")[0])
    fps = sheet.numbers("fps")
    if "fps" not in sheet:
        spans = (_spans(segment, each, len(first)) for each in (frame, time_s))
        frames, seconds = (np.bincount(video[first], each) for each in spans)
        rates = np.divide(frames, seconds, out=np.ones(len(frames)), where=seconds > 0)
        fps = rates.round(3)[video]
    fps = np.nan_to_num(fps, nan=1)
    columns = {}
    start_s = np.nan_to_num(sheet.numbers("start_s"))
    with np.errstate(all="ignore"):
        if "start_s" not in sheet and not _is_in_step(time_s, frame, fps):
            into_frame = 0.5 if clock.are_middles(time_s) and (fps == 1).all() else 0
            start_s = (time_s - (frame + into_frame) / fps)[first][segment].round(6)
            columns["start_s"] = start_s
        if not ((start_s >= 0).all() and _is_in_step(time_s - start_s, frame, fps)):
            return sheet
    return sheet.changed(None, **columns, **_clock_columns(time_s - start_s, frame, fps))


def _is_in_step(since_s: Floats, frame: Floats, fps: Floats) -> bool:
    return bool((np.abs(since_s * fps - frame - 0.5) <= 2).all())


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
