"""When a frame is shown, and how frames at another rate become the benchmark's one a second.

Frame k of a segment shows the middle of its stretch: the time `start + (k + 0.5) / fps`.
"""

import re
from typing import Any, TypeVar

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError
from ycbb.core.grouping import factorize, find, group_max, group_mean
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import option
from ycbb.core.tables import TIME_OFFSET, UNLISTED, WHOLE_SEGMENT

Number = TypeVar("Number", float, Floats)


def frame_time_s(frame: Number, fps: Any = 1, start_s: Any = 0) -> Number:
    time_s: Number = start_s + (frame + 0.5) / fps
    return time_s


def times_in_video_s(dataset: Dataset, segment: Ints, frame: Ints) -> Floats:
    """Return each frame's time in its video, or NaN where its segment's start is unknown."""
    return np.asarray(
        dataset.segments.start_s[segment] + times_in_segment_s(dataset, segment, frame)
    )


def times_in_segment_s(dataset: Dataset, segment: Ints, frame: Ints) -> Floats:
    """Return the time that a box states for each frame, or else that of its segment's clock."""
    middle_s = frame_time_s(frame, dataset.segment_fps[segment])
    if not has_clock(dataset):
        return np.asarray(middle_s)
    keys, first = np.unique(frame_keys(dataset.box_segment, dataset.boxes.frame), return_index=True)
    own_s = take_or(box_offsets_s(dataset)[first], find(keys, frame_keys(segment, frame)), np.nan)
    offset_s = np.where(np.isnan(own_s), clock_offsets_s(dataset)[segment], own_s)
    return np.asarray((middle_s + offset_s).round(6) + 0.0)


def has_clock(dataset: Dataset | None) -> bool:
    """Whether its file stated times, other than the middles of seconds."""
    return dataset is not None and TIME_OFFSET in dataset.boxes.extra


def box_offsets_s(dataset: Dataset) -> Floats:
    """Return how long after its frame's middle each box's stated time is, or else NaN."""
    codes, cells = factorize(dataset.boxes.cells(TIME_OFFSET))
    offsets = np.array([float(each) if _is_number(each) else np.nan for each in cells], float)
    return np.asarray(offsets[codes])


def _is_number(cell: object) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]*)?(e-[0-9]+)?", str(cell)))


def clock_offsets_s(dataset: Dataset) -> Floats:
    """Return how long after its frames' middles each segment's own clock ticks."""
    if not has_clock(dataset):
        return np.zeros(len(dataset.segments))
    mean = group_mean(dataset.box_segment, box_offsets_s(dataset), len(dataset.segments))
    return np.nan_to_num(mean).round(6)


def has_open_end(dataset: Dataset) -> Bools:
    """Mark the segments whose length is known only from their last box."""
    segments = dataset.segments
    if dataset.origin.states_lengths:
        return np.zeros(len(segments), bool)
    reach = group_max(dataset.box_segment, dataset.boxes.frame + 1, len(segments))
    listed = group_max(dataset.track_segment, dataset.tracks.length, len(segments), UNLISTED)
    # The official layout lists every frame up to the last box, even of a table of times.
    is_listed = (listed != UNLISTED) & (not has_clock(dataset))
    return np.asarray(~is_listed & np.isnan(segments.end_s) & (segments.frames == reach))


def frame_at(time_s: Floats, fps: Floats | float) -> Floats:
    """The frame whose stretch holds this time since the segment's start."""
    # The nudge keeps 12.5 * 29.52 from landing just under its whole number.
    return np.asarray(np.floor(time_s * fps + 1e-9))


def middle_frames(seconds: Ints, fps: Floats | float) -> Ints:
    """Find the frame at this rate that shows the same moment as each of the benchmark's."""
    return frame_at(frame_time_s(seconds), fps).astype(np.int64)


def timed_frames(dataset: Dataset) -> Floats:
    """How many frames each segment's start and end stand for; NaN where they are unknown."""
    segments = dataset.segments
    return np.asarray(np.rint((segments.end_s - segments.start_s) * dataset.segment_fps))


def one_frame_a_second(dataset: Dataset, fps: float) -> Dataset:
    """Keep each second's middle frame. Where videos state different rates, each has its own."""
    if not 1 <= fps <= MAX_FRAME:
        raise InputError(option("fps") + f" must be at least 1, not {fps:g}")
    if len(dataset.answers) and (dataset.answers.frame_step == round(fps)).all() and fps >= 1.5:
        return _by_seconds(dataset, round(fps))
    if (dataset.answers.frame_step != 1).any():
        cause = "only every few frames were annotated, so most seconds have no middle frame"
        raise InputError(cause, file=dataset.origin.file, remedy="Leave out " + option("fps") + ".")
    stated = dataset.videos.fps
    is_mixed = len(np.unique(stated[stated >= 1])) > 1
    rate = np.where(is_mixed & (stated >= 1), stated, fps)[dataset.segments.video]

    def seconds_before(frame: Ints, segment: Ints, unknown: int | None = None) -> Ints:
        seconds = np.ceil((frame - 1e-9) / rate[segment] - 0.5).astype(np.int64)
        return np.where(frame == unknown, frame, seconds)

    boxes = dataset.boxes
    answers = dataset.answers
    segments = dataset.segments
    second = seconds_before(boxes.frame, dataset.box_segment)
    kept = middle_frames(second, rate[dataset.box_segment]) == boxes.frame
    length = seconds_before(dataset.tracks.length, dataset.track_segment, UNLISTED)
    return dataset.replace(
        videos=dataset.videos.replace(fps=1.0),
        segments=segments.replace(frames=seconds_before(segments.frames, np.arange(len(segments)))),
        answers=answers.replace(
            start_frame=seconds_before(answers.start_frame, answers.segment),
            stop_frame=seconds_before(answers.stop_frame, answers.segment, WHOLE_SEGMENT),
        ),
        tracks=dataset.tracks.replace(length=length, first_incomplete=-1),
        boxes=boxes.replace(frame=second).take(kept),
        origin=dataset.origin.adding(set_aside={"boxes_between_seconds": int((~kept).sum())}),
    )


def _by_seconds(dataset: Dataset, step: int) -> Dataset:
    """One frame of each second was annotated already, so each is only renumbered."""
    answers = dataset.answers
    stop = np.where(
        answers.stop_frame == WHOLE_SEGMENT, WHOLE_SEGMENT, -(-answers.stop_frame // step)
    )
    return dataset.replace(
        videos=dataset.videos.replace(fps=1.0),
        segments=dataset.segments.replace(frames=-(-dataset.segments.frames // step)),
        answers=answers.replace(
            start_frame=answers.start_frame // step, stop_frame=stop, frame_step=1
        ),
        tracks=dataset.tracks.replace(length=UNLISTED, first_incomplete=-1),
        boxes=dataset.boxes.replace(frame=dataset.boxes.frame // step),
    )
