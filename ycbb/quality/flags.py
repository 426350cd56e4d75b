"""Signs that an answer was not honestly made. They send work to review, and never reject it."""

import numpy as np

from ycbb.core.arrays import Bools, Ints, ratio
from ycbb.core.geometry import iou
from ycbb.core.grouping import group_max, group_mean, group_rows, group_sum
from ycbb.quality.matching import Matching

_LEAST_BOXES = 5
_MOVED_IOU = 0.7
_LEAST_IMAGES = 4
_FAST_SHARE = 0.25
_FAST_BOX_S = 2.0
_FASTEST_OBJECT_S = 1.0


def _habitual(marked: Bools, eligible: Bools, worker: Ints) -> Bools:
    """The marked answers of workers for whom they are at least half of those that could be."""
    return np.asarray(
        marked & (2 * np.bincount(worker, marked) >= np.bincount(worker, eligible))[worker]
    )


def never_moved(matching: Matching, worker: Ints, is_peer: Bools) -> Bools:
    """Boxes that stand still while others' move, or the same box on image after image."""
    dataset = matching.dataset
    count = len(worker)
    answer_of = dataset.tracks.answer
    is_long = group_sum(matching.track, ~matching.is_given, len(answer_of)) >= _LEAST_BOXES
    eligible = group_sum(answer_of, is_long, count) > 0
    frozen = eligible & (group_sum(answer_of, is_long & (matching.moves > 1), count) == 0)
    start = np.searchsorted(matching.track, matching.track)
    travels = group_max(
        matching.answer, iou(matching.xyxy, matching.xyxy.take(start, axis=0)) < _MOVED_IOU, count
    )
    a, b = matching.peers
    peers_travel = group_mean(a, np.where(is_peer[b], travels[b], np.nan), count)
    often = np.bincount(worker, frozen)[worker] >= _LEAST_IMAGES
    in_clips = _habitual(frozen, eligible, worker) & np.where(
        np.isnan(peers_travel), often, peers_travel > 0
    )

    on_image = np.flatnonzero(
        (dataset.segments.frames[dataset.answers.segment[matching.answer]] == 1)
        & ~matching.is_given
    )
    answer = matching.answer[on_image]
    place, _ = group_rows(
        worker[answer], *np.rint(matching.xyxy[on_image].clip(-1e9, 1e9) * 1000).astype(np.int64).T
    )
    images = np.bincount(place[group_rows(place, dataset.answers.segment[answer])[1]])
    repeated = group_max(answer, images[place] >= _LEAST_IMAGES, count)
    return np.asarray(
        in_clips | _habitual(repeated, np.bincount(answer, minlength=count) > 0, worker)
    )


def too_fast(matching: Matching, worker: Ints) -> Bools:
    """Mark a pace under a second an object, or under both a quarter of the usual and 2 s a box.

    Only the boxes that the worker drew or moved count.
    """
    dataset = matching.dataset
    count = len(worker)
    seconds = dataset.answers.work_time_s
    pace = ratio(seconds, group_sum(matching.answer, ~matching.is_given, count))
    timed = ~np.isnan(pace)
    if not timed.any():
        return timed
    touched = np.unique(matching.track[~matching.is_given])
    objects = np.bincount(dataset.tracks.answer[touched], minlength=count)
    fast = (pace < min(_FAST_SHARE * np.median(pace[timed]), _FAST_BOX_S)) | (
        seconds < _FASTEST_OBJECT_S * objects
    )
    return _habitual(fast, timed, worker)


def untouched(wrong: Ints, left: Ints, worker: Ints) -> Bools:
    """Half or more of the wrong starting boxes were left as they were."""
    return _habitual((left > 0) & (2 * left >= wrong), wrong > 0, worker)


def lone_empty(matching: Matching) -> Bools:
    """Answers with no box, where no other answer is empty too. A task nobody opened looks so."""
    is_empty = np.bincount(matching.answer, minlength=len(matching.scene)) == 0
    return np.asarray(is_empty & (np.bincount(matching.scene, is_empty)[matching.scene] == 1))
