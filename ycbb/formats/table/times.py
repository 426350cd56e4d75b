"""From a row's time to its segment and frame."""

import numpy as np

from ycbb.core.arrays import Floats, Ints, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.grouping import best_rows, factorize, group_rows, join
from ycbb.core.limits import MAX_SEGMENT
from ycbb.core.messages import Message, Words, option
from ycbb.core.origin import Origin
from ycbb.core.time import frame_at
from ycbb.core.warnings import NO_STARTS, on_file
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.table.columns import TUBE


def with_frames(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """Times count into the video, or into the segment where its start is unknown."""
    time_s = sheet.numbers("time_s")
    hints = sheet.source.hints
    is_sound = (time_s >= 0) & (time_s <= 1e9)
    sheet.source.refuse(~is_sound, time_s, "time_s must be in seconds, from 0", sheet.place)
    reference = hints.timed_reference()
    rows, number, segment = _segments(sheet, reference, time_s)
    start = sheet.numbers("start_s")[rows]
    fps = np.ones(len(rows))
    length = np.full(len(rows), np.inf)
    if reference is not None:
        start = np.where(
            np.isnan(start), take_or(reference.segments.start_s, segment, np.nan), start
        )
        fps = take_or(reference.segment_fps, segment, 1)
        length = take_or(reference.segments.frames.astype(float), segment, np.inf)
    since_s = time_s[rows] - np.nan_to_num(start)
    frame = frame_at(since_s, fps)
    place = since_s * fps
    notes = list[Message]()
    if lost := len(sheet) - len(np.unique(rows[(frame >= 0) & (frame < length)])):
        note: Words = f"the times of {counted(lost, 'row')} lie outside their segment."
        kind = "times outside"
        if np.isnan(start[frame >= length]).any():
            kind = NO_STARTS
            note += " Its start is unknown, so if they count into the video, give "
            note += option("captions") + "."
        notes.append(on_file(origin.file, kind, note, bears_on_result=True, count=lost))
    kept = (frame >= 0) & _is_nearest(sheet, rows, number, frame, place)
    if between := int(((frame >= 0) & ~kept).sum()):
        notes.append(
            on_file(
                origin.file,
                "nearer time",
                f"set aside {counted(between, 'row')}, since another time is nearer "
                "the middle of the same frame's second.",
                count=between,
            )
        )
    if not kept.any():
        raise sheet.source.error(
            "no row's time_s lies in a segment", remedy="Check the times and the video ids."
        )
    columns = {"segment": number[kept], "frame": frame[kept].astype(np.int64)}
    if reference is None and "label" in sheet and not ("segment" in sheet or "start_s" in sheet):
        note = (
            "it has times and no segments, so each video is taken for one segment. If these "
            "are predictions, give " + option("reference") + " to find their segments."
        )
        notes.append(on_file(origin.file, "no segments", note))
    if reference is None and not any(name in sheet for name in ("segment", "start_s", "label")):
        # The whole video is its one segment, which a reference's are later found in.
        columns |= {"start_s": np.zeros(kept.sum()), "end_s": np.full(kept.sum(), frame.max() + 1)}
    return sheet.changed(rows[kept], **columns), origin.with_warnings(*notes)


def _segments(sheet: Sheet, reference: Dataset | None, time_s: Floats) -> tuple[Ints, Ints, Ints]:
    """Rows, with a segment's number and its row in the reference or -1.

    Without a segment column, a row answers each segment of its video that its time lies in.
    """
    ids = sheet.video_ids()
    rows = np.arange(len(sheet))
    number = sheet.whole("segment", 0, MAX_SEGMENT - 1, needed=True)
    if reference is None:
        return rows, number, np.full(len(rows), -1)
    segments = reference.segments
    if "segment" in sheet or np.isnan(segments.start_s).all():
        keys = zip(ids, number.tolist(), strict=True)
        return rows, number, np.array([reference.segment_rows.get(key, -1) for key in keys])
    video = factorize([*reference.videos.id, *ids])[0][len(reference.videos) :]
    rows, segment = join(video, segments.video)
    start = segments.start_s[segment]
    fps = reference.segment_fps[segment]
    inside = (time_s[rows] >= start) & (time_s[rows] < start + segments.frames[segment] / fps)
    return rows[inside], segments.number[segment[inside]], segment[inside]


def _is_nearest(sheet: Sheet, rows: Ints, number: Ints, frame: Floats, place: Floats) -> Ints:
    """Of an object's several times within one frame, the one nearest the middle stands for it."""
    names = "video", "worker", "batch", "answer", "label", "object", TUBE
    codes = [sheet.codes(name)[0][rows] for name in names]
    group, _ = group_rows(*codes, number, frame.astype(np.int64))
    best = best_rows(group, -np.abs(place - frame - 0.5 - 1e-9))
    return np.asarray(place == place[best][group])
