"""How well answers agree with the other workers' answers to the same frames."""

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, ratio
from ycbb.core.dataset import frame_keys
from ycbb.core.grouping import find, group_mean, group_sum
from ycbb.quality.clustering import SAME_OBJECT_IOU
from ycbb.quality.matching import Matching

_PRIOR_PAIRS = 5
_ROUNDS = 10


def answer_agreement(matching: Matching, worker: Ints, is_peer: Bools) -> Floats:
    """The mean, over other workers' answers, of 2 * matched IoU / (our boxes + theirs).

    It is 1 for the same boxes and 0 for none in common; NaN where nobody else answered.
    """
    answers = matching.dataset.answers
    edges = matching.edges
    a, b = matching.peers
    counts = (worker[a] != worker[b]) & is_peer[b]
    a = a[counts]
    b = b[counts]
    matched = matching.matched & edges.same_class
    ends = [matching.dataset.tracks.answer[track[matched]] for track in (edges.a, edges.b)]
    order = np.argsort(a * len(answers) + b)
    shared = np.zeros(len(a))
    for ours, theirs in (ends, ends[::-1]):
        pair = find((a * len(answers) + b)[order], ours * len(answers) + theirs)
        shared += group_sum(order[pair[pair >= 0]], edges.iou_sum[matched][pair >= 0], len(a))
    keys = np.sort(frame_keys(matching.answer, matching.frame))
    boxes = matching.boxes_seen_by(keys, a, b) + matching.boxes_seen_by(keys, b, a)
    return group_mean(a, np.nan_to_num(ratio(2 * shared, boxes), nan=1), len(answers))


def precision_weights(matching: Matching, worker: Ints, workers: int, gold_iou: Floats) -> Floats:
    """Each worker's inverse variance, where matched tracks have (1 - IoU)^2 = var[a] + var[b].

    The gold has no variance, so a track's `gold_iou` measures its worker's directly.
    """
    edges = matching.edges
    matched = matching.matched
    if not matched.any():
        return np.ones(workers)
    error = np.tile((1 - matching.similarity[matched]) ** 2, 2)
    a, b = (worker[matching.dataset.tracks.answer[track[matched]]] for track in (edges.a, edges.b))
    ours = np.concatenate([a, b])
    theirs = np.concatenate([b, a])
    # An object counts once for a worker, however many others drew it.
    weight = np.tile(1 / (np.bincount(matching.cluster)[matching.cluster[edges.a[matched]]] - 1), 2)
    usual = max(float(np.average(error, weights=weight)) / 2, 1e-6)
    measured = np.flatnonzero(gold_iou >= SAME_OBJECT_IOU)
    tested = worker[matching.dataset.tracks.answer[measured]]
    known = group_sum(tested, (1 - gold_iou[measured]) ** 2, workers) + _PRIOR_PAIRS * usual
    pairs = group_sum(ours, weight, workers) + np.bincount(tested, minlength=workers) + _PRIOR_PAIRS
    variance = np.full(workers, usual)
    for _ in range(_ROUNDS):
        share = variance[ours] / (variance[ours] + variance[theirs])
        variance = (group_sum(ours, weight * error * share, workers) + known) / pairs
    return np.asarray(usual / variance)
