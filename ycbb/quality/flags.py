"""Signs that an answer was not honestly made. They send work to review, and never reject it."""

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, ratio
from ycbb.core.geometry import iou
from ycbb.core.grouping import group_max, group_mean, group_rows, group_sum
from ycbb.quality.matching import Matching

_LEAST_BOXES = 5
_COPIED_SHARE, _COPYING_PAIR_SHARE = 0.9, 0.8
_MOVED_IOU = 0.7
_LEAST_IMAGES = 4
_FAST_SHARE, _FAST_BOX_S, _FASTEST_OBJECT_S = 0.25, 2.0, 1.0


def _habitual(marked: Bools, eligible: Bools, worker: Ints) -> Bools:
    """The marked answers of workers for whom they are at least half of those that could be."""
    return np.asarray(
        marked & (2 * np.bincount(worker, marked) >= np.bincount(worker, eligible))[worker]
    )


def _moves(matching: Matching) -> Floats:
    """For each track, how many different places its box takes in turn."""
    changed = np.ones(len(matching.track), bool)
    changed[1:] = (np.diff(matching.track) != 0) | (np.diff(matching.xyxy, axis=0) != 0).any(axis=1)
    return group_sum(matching.track, changed, len(matching.dataset.tracks))


def copied_from(matching: Matching, worker: Ints) -> Ints:
    """For each answer, one that it copies, or -1. If nothing tells who copied, both are marked."""
    dataset, edges = matching.dataset, matching.edges
    answers, count = dataset.answers, len(dataset.answers)
    a, b = dataset.tracks.answer[edges.a], dataset.tracks.answer[edges.b]
    pair, first = group_rows(a, b)
    a, b, boxes = a[first], b[first], np.bincount(matching.answer, minlength=count)
    # Two people can agree on a box that stands still, so it is evidence once, not once a frame.
    evidence = np.bincount(pair, np.minimum(edges.identical, _moves(matching)[edges.a]))
    same = (
        np.bincount(pair, edges.identical) >= _COPIED_SHARE * np.maximum(boxes[a], boxes[b])
    ) & (worker[a] != worker[b])
    duo, _ = group_rows(np.minimum(worker[a], worker[b]), np.maximum(worker[a], worker[b]))
    always = (np.bincount(duo, same) >= _COPYING_PAIR_SHARE * np.bincount(duo)) & (
        np.bincount(duo, evidence * same) >= _LEAST_BOXES
    )
    same &= (evidence >= _LEAST_BOXES) | always[duo]
    ours, theirs = np.concatenate([a[same], b[same]]), np.concatenate([b[same], a[same]])

    # The later answer is the copy. Without times, it is that of the worker who has more twins.
    habit = group_mean(
        worker, np.isin(np.arange(count), ours).astype(float), int(worker.max(initial=0)) + 1
    )[worker]
    source = np.full(count, -1)
    for answer, twin in zip(ours.tolist(), theirs.tolist(), strict=True):
        mine, other = answers.submitted_at[answer], answers.submitted_at[twin]
        if mine > other if mine and other and mine != other else habit[answer] >= habit[twin]:
            source[answer] = twin
    return source


def never_moved(matching: Matching, worker: Ints) -> Bools:
    """Boxes that stand still while others' move, or the same box on image after image."""
    dataset, count = matching.dataset, len(worker)
    answer_of = dataset.tracks.answer
    is_long = np.bincount(matching.track, minlength=len(answer_of)) >= _LEAST_BOXES
    eligible = group_sum(answer_of, is_long, count) > 0
    frozen = eligible & (group_sum(answer_of, is_long & (_moves(matching) > 1), count) == 0)
    start = np.searchsorted(matching.track, matching.track)
    travels = group_max(
        matching.answer, iou(matching.xyxy, matching.xyxy.take(start, axis=0)) < _MOVED_IOU, count
    )
    a, b = matching.peers
    peers_travel = group_mean(a, travels[b].astype(float), count)
    often = np.bincount(worker, frozen)[worker] >= _LEAST_IMAGES
    in_clips = _habitual(frozen, eligible, worker) & np.where(
        np.isnan(peers_travel), often, peers_travel > 0
    )

    on_image = np.flatnonzero(
        dataset.segments.frames[dataset.answers.segment[matching.answer]] == 1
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
    """Under a second an object, or under both a quarter of the usual pace and 2 s a box."""
    dataset, count = matching.dataset, len(worker)
    seconds = dataset.answers.work_time_s
    pace = ratio(seconds, np.bincount(matching.answer, minlength=count))
    timed = ~np.isnan(pace)
    if not timed.any():
        return timed
    objects = np.bincount(dataset.tracks.answer[np.unique(matching.track)], minlength=count)
    fast = (pace < min(_FAST_SHARE * np.median(pace[timed]), _FAST_BOX_S)) | (
        seconds < _FASTEST_OBJECT_S * objects
    )
    return _habitual(fast, timed, worker)
