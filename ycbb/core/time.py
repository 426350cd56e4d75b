"""When a frame is shown, and how frames at another rate become the benchmark's one a second.

Frame k of a segment shows the middle of its stretch: the time `start + (k + 0.5) / fps`.
"""

from typing import Any, TypeVar

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.limits import MAX_FRAME
from ycbb.core.messages import option
from ycbb.core.tables import UNLISTED, WHOLE_SEGMENT

Number = TypeVar("Number", float, Floats)


def frame_time_s(frame: Number, fps: Any = 1, start_s: Any = 0) -> Number:
    time_s: Number = start_s + (frame + 0.5) / fps
    return time_s


def times_in_video_s(dataset: Dataset, segment: Ints, frame: Ints) -> Floats:
    """Return each frame's time in its video, or NaN where its segment's start is unknown."""
    return frame_time_s(frame, dataset.segment_fps[segment], dataset.segments.start_s[segment])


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
    """Keep each second's middle frame."""
    if not 1 <= fps <= MAX_FRAME:
        raise InputError(option("fps") + f" must be at least 1, not {fps:g}")
    if len(dataset.answers) and (dataset.answers.frame_step == round(fps)).all() and fps >= 1.5:
        return _by_seconds(dataset, round(fps))
    if (dataset.answers.frame_step != 1).any():
        cause = "only every few frames were annotated, so most seconds have no middle frame"
        raise InputError(cause, file=dataset.origin.file, remedy="Leave out " + option("fps") + ".")
    seconds = np.arange(int(dataset.segments.frames.max(initial=0) / fps) + 2)
    middles = middle_frames(seconds, fps)

    def seconds_before(frame: Ints, unknown: int | None = None) -> Ints:
        return np.where(frame == unknown, frame, np.searchsorted(middles, frame))

    boxes = dataset.boxes
    answers = dataset.answers
    tracks = dataset.tracks
    kept = np.isin(boxes.frame, middles)
    return dataset.replace(
        videos=dataset.videos.replace(fps=1.0),
        segments=dataset.segments.replace(frames=seconds_before(dataset.segments.frames)),
        answers=answers.replace(
            start_frame=seconds_before(answers.start_frame),
            stop_frame=seconds_before(answers.stop_frame, WHOLE_SEGMENT),
        ),
        tracks=tracks.replace(length=seconds_before(tracks.length, UNLISTED), first_incomplete=-1),
        boxes=boxes.replace(frame=seconds_before(boxes.frame)).take(kept),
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
