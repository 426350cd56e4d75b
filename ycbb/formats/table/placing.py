"""Find the reference's segment and frame for each predicted time."""

from typing import NamedTuple

import numpy as np

from ycbb.core.arrays import Floats, Ints, present, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.grouping import factorize, group_max, join
from ycbb.core.limits import MAX_FRAME, MAX_SEGMENT
from ycbb.core.time import frame_at, has_clock
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.table.clock import on_clock_of

_UNITS_S = {
    "milliseconds that were taken for seconds": 1e-3,
    "seconds that were taken for milliseconds": 1e3,
    "minutes and seconds that a spreadsheet took for hours and minutes": 1 / 60,
    "fractions of a day, as a spreadsheet keeps them": 86_400,
}


class Placed(NamedTuple):
    """Arrays with an entry for each segment that a row answers."""

    row: Ints
    number: Ints
    segment: Ints
    """Its row in the reference, or -1."""
    start_s: Floats
    frame: Floats
    away: Floats
    """How many frames the time lies from its frame's own."""


def placed(sheet: Sheet, reference: Dataset, time_s: Floats) -> Placed:
    """Find each row's frame. With no segment column, it answers each segment that has its time."""
    segments = reference.segments
    first = _first_frames(reference)
    if first is None or "segment" in sheet:
        number, segment = segments_named(sheet, reference)
        return _in_frames(sheet, reference, time_s, np.arange(len(sheet)), number, segment)
    video = factorize([*reference.videos.id, *sheet.video_ids()])[0][len(reference.videos) :]
    row, segment = join(video, segments.video)
    found = _in_frames(sheet, reference, time_s, row, segments.number[segment], segment)
    inside = (found.frame >= first[segment]) & (found.frame < segments.frames[segment])
    return Placed(*(column[inside] for column in found))


def segments_named(sheet: Sheet, dataset: Dataset) -> tuple[Ints, Ints]:
    """Return each row's segment, as its number and as its row in the dataset or -1."""
    number = sheet.whole("segment", 0, MAX_SEGMENT - 1, needed=True)
    keys = zip(sheet.video_ids(), number.tolist(), strict=True)
    return number, np.array([dataset.segment_rows.get(key, -1) for key in keys])


def _first_frames(reference: Dataset) -> Ints | None:
    """Return the frame at which each segment begins, or None where no time can find a segment."""
    segments = reference.segments
    is_whole = len(segments) == len(reference.videos) and not segments.number.any()
    if is_whole and has_clock(reference):
        return None
    if present(segments.start_s).any():
        return np.where(present(segments.start_s), 0, MAX_FRAME)
    # With no starts, the stated times part a video's segments only if they do not overlap.
    first = -group_max(reference.box_segment, -reference.boxes.frame, len(segments), -MAX_FRAME)
    order = np.lexsort((first, segments.video))
    is_next = np.diff(segments.video[order]) == 0
    overlap = is_next & (first[order][1:] < segments.frames[order][:-1])
    return first if has_clock(reference) and not overlap.any() else None


def _in_frames(
    sheet: Sheet, reference: Dataset, time_s: Floats, row: Ints, number: Ints, segment: Ints
) -> Placed:
    start_s = sheet.numbers("start_s")[row]
    known_s = take_or(reference.segments.start_s, segment, np.nan)
    start_s = np.where(np.isnan(start_s), known_s, start_s)
    since_s = time_s[row] - np.nan_to_num(start_s)
    fps = take_or(reference.segment_fps, segment, 1)
    frame = frame_at(since_s, fps)
    away = since_s * fps - frame - 0.5
    if has_clock(reference):
        own_frame, own_away = on_clock_of(reference, segment, sheet.text("label")[row], since_s)
        frame = np.where(present(own_frame), own_frame, frame)
        away = np.where(present(own_frame), own_away, away)
    return Placed(row, number, segment, start_s, frame, away)


def likely_unit(sheet: Sheet, reference: Dataset, time_s: Floats, found: Placed) -> str | None:
    """Say what the times are, if in another unit most of them meet the reference's own."""
    distinct = len(set(zip(sheet.codes("video")[0].tolist(), time_s.tolist(), strict=True)))
    as_given = _frames_met(reference, found)
    if 6 * as_given > distinct:
        return None
    for meaning, unit_s in _UNITS_S.items():
        met = _frames_met(reference, placed(sheet, reference, time_s * unit_s))
        if met >= max(distinct / 2, 2):
            return meaning
    return None


def _frames_met(reference: Dataset, found: Placed) -> int:
    """Count the frames with a true box that a time falls on. Any tiny time falls on frame 0."""
    keys = frame_keys(found.segment, found.frame.clip(0, MAX_FRAME).astype(np.int64))
    true_keys = frame_keys(reference.box_segment, reference.boxes.frame)
    return len(np.intersect1d(keys[found.frame > 0], true_keys))
