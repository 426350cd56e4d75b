"""Bring annotations to YC2-BB's conventions: one frame a second, 720 pixels wide."""

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.geometry import scaled
from ycbb.core.limits import MAX_FRAME
from ycbb.core.tables import UNLISTED, WHOLE_SEGMENT

WIDTH_PX = 720


def middle_frames(seconds: Ints, fps: float) -> Ints:
    # The nudge keeps 12.5 * 29.52 from landing just under its whole number.
    return np.floor((seconds + 0.5) * fps + 1e-9).astype(np.int64)


def one_frame_a_second(dataset: Dataset, fps: float) -> Dataset:
    """Keep each second's middle frame."""
    if not 1 <= fps <= MAX_FRAME:
        raise InputError(f"`fps=` must be at least 1, not {fps:g}")
    if len(dataset.answers) and (dataset.answers.frame_step == round(fps)).all() and fps >= 1.5:
        return _by_seconds(dataset, round(fps))
    if (dataset.answers.frame_step != 1).any():
        cause = "only every few frames were annotated, so most seconds have no middle frame"
        raise InputError(cause, file=dataset.origin.file, remedy="Leave out `fps=`.")
    seconds = np.arange(int(dataset.segments.frames.max(initial=0) / fps) + 2)
    middles = middle_frames(seconds, fps)

    def seconds_before(frame: Ints, unknown: int | None = None) -> Ints:
        return np.where(frame == unknown, frame, np.searchsorted(middles, frame))

    boxes, answers, tracks = dataset.boxes, dataset.answers, dataset.tracks
    kept = np.isin(boxes.frame, middles)
    return dataset.but(
        videos=dataset.videos.but(fps=1.0),
        segments=dataset.segments.but(frames=seconds_before(dataset.segments.frames)),
        answers=answers.but(
            start_frame=seconds_before(answers.start_frame),
            stop_frame=seconds_before(answers.stop_frame, WHOLE_SEGMENT),
        ),
        tracks=tracks.but(length=seconds_before(tracks.length, UNLISTED), first_incomplete=-1),
        boxes=boxes.but(frame=seconds_before(boxes.frame)).take(kept),
        origin=dataset.origin.adding(set_aside={"boxes_between_seconds": int((~kept).sum())}),
    )


def _by_seconds(dataset: Dataset, step: int) -> Dataset:
    """One frame of each second was annotated already, so each is only renumbered."""
    answers = dataset.answers
    stop = np.where(
        answers.stop_frame == WHOLE_SEGMENT, WHOLE_SEGMENT, -(-answers.stop_frame // step)
    )
    return dataset.but(
        videos=dataset.videos.but(fps=1.0),
        segments=dataset.segments.but(frames=-(-dataset.segments.frames // step)),
        answers=answers.but(start_frame=answers.start_frame // step, stop_frame=stop, frame_step=1),
        tracks=dataset.tracks.but(length=UNLISTED, first_incomplete=-1),
        boxes=dataset.boxes.but(frame=dataset.boxes.frame // step),
    )


def benchmark_size(size: Floats) -> Floats:
    """The 720-wide size with the same aspect ratio."""
    return np.asarray(np.maximum(np.floor(size * WIDTH_PX / size[..., :1] + 0.5), 1))


def rescaled(dataset: Dataset) -> Dataset:
    dataset.require_sizes("`rescale=True`", "Give it with `size=` or in a manifest.")
    size = benchmark_size(dataset.videos.size)
    factor = (size / dataset.videos.size)[dataset.segments.video[dataset.box_segment]]
    return dataset.but(
        videos=dataset.videos.but(width=size[:, 0], height=size[:, 1]),
        boxes=dataset.boxes.but(xyxy=scaled(dataset.boxes.xyxy, factor)),
    )
