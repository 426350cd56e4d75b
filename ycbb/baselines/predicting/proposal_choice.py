"""From a score for each proposal to one proposal for each slot."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax

from ycbb.baselines.features.queries import Queries
from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import frame_keys
from ycbb.core.geometry import iou
from ycbb.core.grouping import best_rows, group_rows

_OVERLAP_WEIGHT = 1.0
"""A perfect overlap with the previous frame's box is worth this much log probability."""


def smoothest_paths(queries: Queries, scores: Floats) -> Ints:
    return best_paths(scores, queries.frame, queries.row >= 0, queries.proposals)


def best_paths(
    scores: Floats, frame: Ints, known: Bools, proposals: Callable[[Ints], Floats]
) -> Ints:
    """Viterbi: for each object, the path through its frames of best score plus overlap.

    An object's slots are consecutive. A slot that is not `known` breaks its path.
    """
    value = log_softmax(scores, axis=1)
    came_from = np.zeros(scores.shape, np.int64)
    count = scores.shape[1]
    linked = np.flatnonzero((frame > 0) & known & np.roll(known, 1))
    linked = linked[np.argsort(frame[linked], kind="stable")]
    by_frame = np.split(linked, np.flatnonzero(np.diff(frame[linked])) + 1)
    for slots in by_frame:
        now = proposals(slots)[:, :count]
        before = proposals(slots - 1)[:, :count]
        routes = value[slots - 1, None] + _OVERLAP_WEIGHT * iou(now[:, :, None], before[:, None])
        came_from[slots] = routes.argmax(axis=2)
        value[slots] += routes.max(axis=2)
    choice = value.argmax(axis=1)
    for slots in reversed(by_frame):
        choice[slots - 1] = came_from[slots, choice[slots]]
    return np.asarray(choice)


def distinct_boxes(queries: Queries, scores: Floats) -> Ints:
    """GroundeR's sentence constraint: surest phrase first, and no box of a frame chosen twice."""
    group, first = group_rows(
        frame_keys(queries.dataset.track_segment[queries.track], queries.frame)
    )
    confidence = log_softmax(scores, axis=1)
    choice = scores.argmax(axis=1)
    taken = np.zeros((len(first), scores.shape[1]), bool)
    waiting = np.arange(len(group))
    # Phrases beyond the number of proposals keep their own best.
    for _ in range(scores.shape[1]):
        free = np.where(taken[group[waiting]], -np.inf, confidence[waiting])
        winners = best_rows(group[waiting], free.max(axis=1))
        slots = waiting[winners]
        choice[slots] = free[winners].argmax(axis=1)
        taken[group[slots], choice[slots]] = True
        waiting = np.delete(waiting, winners)
    return np.asarray(choice)
