"""Fuse the matched tracks of several answers into one track for each real object."""

from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, objects
from ycbb.core.dataset import frame_keys
from ycbb.core.geometry import iou
from ycbb.core.grouping import best_rows, find, group_max, group_mean, group_rows, group_sum, join
from ycbb.core.tables import UNTOUCHED, Boxes
from ycbb.quality.agreement import precision_weights
from ycbb.quality.clustering import SAME_OBJECT_IOU
from ycbb.quality.matching import Matching
from ycbb.quality.merging import existence
from ycbb.quality.merging.support import AGREEING_IOU, Support, best_overlap

_CLOSENESS_BINS = 5
_PRIOR_TRACKS = 10
_HIT_IOU = 0.5
_APART_IOU = 0.1
UNVOUCHED = "unvouched"
IN_DISPUTE = "in dispute"
"""Columns of the fused boxes that last until the merge ends."""
_IDLE_WEIGHT = 1e-3
"""It decides only where nobody else has an opinion."""


@dataclass(frozen=True, eq=False)
class Fusion:
    """The arrays run over the clusters of the matching, which `boxes.track` also refers to."""

    boxes: Boxes
    kept: Bools
    classes: Ints
    votes: Ints
    voters: Ints
    agreement: Floats
    """The members' mean IoU with the fused track; NaN for a track that one worker drew."""
    model: existence.Existence


def fuse(
    matching: Matching,
    worker: Ints,
    workers: int,
    gold_iou: Floats,
    is_idle: Bools,
    support: Support,
) -> Fusion:
    """`gold_iou` is each track's mean IoU with the gold, or NaN.

    Where an answer `is_idle`, a starting box that it left as it was is no opinion of its worker's.
    An answer that does not count has a say only where no other does.
    """
    cluster = matching.cluster
    answer = matching.dataset.tracks.answer
    is_left = is_idle[answer] & (np.bincount(matching.track, ~matching.is_given, len(cluster)) == 0)
    votes = np.bincount(cluster)
    has_boxes = np.bincount(cluster[matching.track], minlength=len(votes)) > 0
    is_counted = np.bincount(cluster, support.counts[answer], len(votes)) > 0
    is_stray = _is_stray(matching, np.bincount(cluster, ~is_left).clip(0.5), is_counted)
    candidates = np.flatnonzero(has_boxes & ~is_stray)
    ballots, is_undisputed = _ballots(
        matching, candidates, worker, is_idle, is_left, support.counts
    )
    author = worker[matching.dataset.tracks.answer]
    evidence = _closeness_evidence(matching, votes) + _lone_evidence(
        cluster, author, workers, gold_iou
    )
    model = existence.estimate(ballots, workers, evidence[candidates])
    voters = votes.copy()
    kept = np.zeros(len(votes), bool)
    voters[candidates] = np.bincount(ballots.object)
    kept[candidates] = (model.probability >= 0.5) & (np.bincount(ballots.object, ballots.drew) > 0)
    kept[candidates[is_undisputed]] = True
    overlap, usual = _by_gold(author, gold_iou, workers)
    # The more else a worker drew, the better their agreement tells how precise they are.
    gold_share = np.nan_to_num(group_mean(author, ~np.isnan(gold_iou) * 1.0, workers))
    weight = precision_weights(matching, worker, workers, gold_iou)
    weight = (weight * (overlap / usual) ** (2 * gold_share))[worker]
    boxes, agreement = _boxes(matching, worker, weight, kept, is_idle, is_left, support)
    is_gold_object = group_sum(cluster, gold_iou > 0, len(votes))[cluster] > 0
    named_rightly = np.where(is_gold_object, np.sign(gold_iou), np.nan)
    classes = voted_classes(matching, worker, named_rightly, support.counts[answer])
    return Fusion(
        boxes, kept, classes, votes, voters, np.where(votes > 1, agreement, np.nan), model
    )


def _by_gold(author: Ints, values: Floats, workers: int) -> tuple[Floats, float]:
    """Each worker's mean over the judged tracks, drawn towards the crowd's; and the crowd's."""
    judged = ~np.isnan(values)
    usual = (values[judged].sum() + 1) / (judged.sum() + 2)
    total = group_sum(author[judged], values[judged], workers) + _PRIOR_TRACKS * usual
    return total / (group_sum(author, judged, workers) + _PRIOR_TRACKS), float(usual)


def _lone_evidence(cluster: Ints, author: Ints, workers: int, gold_iou: Floats) -> Floats:
    """Log odds that what one worker alone drew is real, from how such tracks fared on the gold."""
    is_lone = np.bincount(cluster)[cluster] == 1
    hit = np.where(is_lone & ~np.isnan(gold_iou), gold_iou >= _HIT_IOU, np.nan)
    right, usual = _by_gold(author, hit, workers)
    return np.bincount(cluster, is_lone * np.log(right / (1 - right) * (1 - usual) / usual)[author])


def _is_stray(matching: Matching, votes: Ints, is_counted: Bools) -> Bools:
    """A stray is a poor drawing of a larger cluster, which it overlaps and its workers missed."""
    edges = matching.edges
    cluster = matching.cluster
    answer = matching.dataset.tracks.answer
    swap = votes[cluster[edges.a]] > votes[cluster[edges.b]]
    lesser = np.where(swap, edges.b, edges.a)
    greater = cluster[np.where(swap, edges.a, edges.b)]
    rival = (votes[greater] > votes[cluster[lesser]]) & matching.comparable
    rival &= is_counted[greater] | ~is_counted[cluster[lesser]]
    members = np.sort(cluster * len(matching.start) + answer)
    drew_both = find(members, greater * len(matching.start) + answer[lesser]) >= 0
    pair, first = group_rows(cluster[lesser[rival]], greater[rival])
    small = cluster[lesser[rival]][first]
    large = greater[rival][first]
    overlap = np.bincount(pair, matching.similarity[rival]) / (votes[small] * votes[large])
    stray = np.zeros(len(votes), bool)
    stray[small[(overlap >= SAME_OBJECT_IOU / 2) & (np.bincount(pair, drew_both[rival]) == 0)]] = (
        True
    )
    return stray


def _closeness_evidence(matching: Matching, votes: Ints) -> Floats:
    """Log odds that a cluster's tracks show one object, rather than overlap by chance.

    Chance makes any overlap that links two tracks as likely as another. Drawings of one object
    overlap as this campaign's matched tracks do.
    """
    cluster = matching.cluster
    edges = matching.edges
    matched = matching.matched
    owner = cluster[edges.a[matched]]
    similarity = matching.similarity[matched]
    bins = np.digitize(similarity, np.linspace(SAME_OBJECT_IOU, 1, _CLOSENESS_BINS + 1)[1:-1])
    share = (np.bincount(bins, minlength=_CLOSENESS_BINS) + 1) / (len(bins) + _CLOSENESS_BINS)
    # k tracks make k(k - 1) / 2 pairs, but only k - 1 independent agreements.
    return np.asarray(
        group_sum(owner, np.log(share * _CLOSENESS_BINS)[bins], len(votes)) * 2 / votes
    )


def _ballots(
    matching: Matching,
    candidates: Ints,
    worker: Ints,
    is_idle: Bools,
    is_left: Bools,
    has_say: Bools,
) -> tuple[existence.Ballots, Bools]:
    """Everyone who was shown a frame of an object votes on it.

    Also returns the objects that only answers without a say have left out, which stand anyway.
    """
    cluster = matching.cluster
    answer = matching.dataset.tracks.answer
    scene = np.zeros(int(cluster.max(initial=-1)) + 1, np.int64)
    scene[cluster] = matching.scene[answer]
    obj, voter = join(scene[candidates], matching.scene)
    keys = np.sort(frame_keys(cluster[matching.track], matching.frame))
    saw = matching.boxes_seen_by(keys, candidates[obj], voter) > 0
    obj = obj[saw]
    voter = voter[saw]
    members = cluster * len(worker) + answer
    asked = candidates[obj] * len(worker) + voter
    drew = find(np.sort(members), asked) >= 0
    is_silent = is_idle[voter] & (~drew | np.isin(asked, members[is_left]))
    counts = ~is_silent | (np.bincount(obj, ~is_silent) == 0)[obj]
    obj = obj[counts]
    voter = voter[counts]
    drew = drew[counts]
    backed = np.bincount(obj, has_say[voter] & drew) > 0
    is_undisputed = backed & (np.bincount(obj, has_say[voter] & ~drew) == 0)
    return existence.Ballots(obj, worker[voter], drew), is_undisputed


def _boxes(
    matching: Matching,
    worker: Ints,
    answer_weight: Floats,
    kept: Bools,
    is_idle: Bools,
    is_left: Bools,
    support: Support,
) -> tuple[Boxes, Floats]:
    """An object is in view where half its workers' weight says so, and occluded where more does."""
    dataset = matching.dataset
    cluster = matching.cluster
    rows = np.flatnonzero(kept[cluster[matching.track]])
    owner = cluster[matching.track[rows]]
    frame = matching.frame[rows]
    xyxy = matching.xyxy.take(rows, axis=0)
    is_given = matching.is_given[rows]
    weight = answer_weight[matching.answer[rows]]
    weight = np.where(is_given & is_idle[matching.answer[rows]], _IDLE_WEIGHT, weight)
    weight = np.where(support.box_helps[rows], weight, _IDLE_WEIGHT**2)
    cell, first = group_rows(owner, frame)
    total = np.bincount(cell, weight)

    fused = np.stack([_weighted_median(cell, xyxy[:, k], weight, total) for k in range(4)], axis=1)

    asked, member = join(owner[first], cluster)
    shown = dataset.answers.shows(dataset.tracks.answer[member], frame[first][asked])
    # Precise corners say little about attention, so no one outvotes two others on visibility.
    say = np.where(is_left, _IDLE_WEIGHT, answer_weight.clip(0.75, 1.4)[dataset.tracks.answer])
    say = np.where(support.counts[dataset.tracks.answer], say, _IDLE_WEIGHT**2)
    electorate = group_sum(asked, say[member] * shown, len(first))
    own_say = say[matching.track[rows]]
    in_view = np.bincount(cell, own_say) >= electorate / 2
    occluded = (
        np.bincount(cell, own_say * dataset.boxes.occluded[matching.drawn[rows]])
        > np.bincount(cell, own_say) / 2
    )
    leader = matching.drawn[rows[best_rows(cell, weight)]] if dataset.boxes.extra else first
    attributes = {
        name: cells[leader] for name, cells in dataset.boxes.extra.items() if name == "attributes"
    }
    if (is_untouched := np.bincount(cell, ~is_given) == 0).any():
        attributes[UNTOUCHED] = objects(each or None for each in is_untouched.tolist())
    overlap = iou(xyxy, fused.take(cell, axis=0))
    is_near = overlap >= AGREEING_IOU
    attributes[UNVOUCHED] = np.bincount(cell, support.box_counts[rows]) == 0
    attributes[IN_DISPUTE] = _in_dispute(
        matching, worker, rows, cell, np.bincount(cell, is_near) < 2
    )
    boxes = Boxes.of(
        attributes, track=owner[first], frame=frame[first], xyxy=fused, occluded=occluded
    )

    matched = group_sum(owner, overlap * in_view[cell], len(kept))
    opinions = np.where(in_view, group_sum(asked, shown, len(first)), np.bincount(cell))
    return boxes.take(in_view), matched / np.maximum(
        group_sum(owner[first], opinions, len(kept)), 1
    )


def _in_dispute(matching: Matching, worker: Ints, rows: Ints, cell: Ints, may_be: Bools) -> Bools:
    """The cells in which several workers box the object, and no two of their boxes overlap."""
    asking = np.zeros(len(matching.drawn), bool)
    asking[rows] = may_be[cell]
    best = group_max(cell, best_overlap(matching, worker, asking, asking)[rows], len(may_be), -1)
    return np.asarray((best >= 0) & (best < _APART_IOU))


def _weighted_median(cell: Ints, values: Floats, weight: Floats, total: Floats) -> Floats:
    """Return each cell's weighted median. An even split gives the middle two's midpoint."""
    order = np.argsort(cell + (np.argsort(np.argsort(values)) / max(len(values), 1)))
    # Each cell's weights sum to 1, so that a light cell is not lost in the running total.
    running = np.cumsum((weight / total[cell])[order])
    half = np.arange(len(total)) + 0.5
    low, high = (order[np.searchsorted(running, half + nudge)] for nudge in (-1e-6, 1e-6))
    return np.asarray((values[low] + values[high]) / 2)


_PRIOR_OBJECTS = 10
"""A worker starts at the crowd's accuracy, with the weight of this many objects."""
_ROUNDS = 5


def voted_classes(matching: Matching, worker: Ints, is_right: Floats, has_say: Bools) -> Ints:
    """The class of each cluster. A vote weighs the log odds that its worker names things rightly.

    `is_right` is what the gold says of each track's label, or NaN; there the others' votes say.
    """
    cluster = matching.cluster
    class_ = matching.track_class
    # Ties go by the alphabet, and so not by the order of the files.
    rank = np.argsort(np.argsort(np.array(matching.class_names, object)))
    choice, first = group_rows(cluster, rank[class_])
    owner = cluster[first]
    voter = worker[matching.dataset.tracks.answer]
    say = np.where(has_say, 1, _IDLE_WEIGHT)
    weight = say
    rivals = int(np.bincount(owner).max(initial=1)) - 1
    has_others = np.bincount(cluster)[cluster] > 1
    judged = has_others | ~np.isnan(is_right)
    for _ in range(_ROUNDS if rivals else 0):
        backing = np.bincount(choice, weight)[choice] - weight
        others = np.bincount(cluster, weight)[cluster] - weight
        right = np.where(np.isnan(is_right), backing / np.maximum(others, 1e-9), is_right) * judged
        count = int(voter.max()) + 1
        usual = right.sum() / judged.sum()
        accuracy = (group_sum(voter, right, count) + _PRIOR_OBJECTS * usual) / (
            group_sum(voter, judged, count) + _PRIOR_OBJECTS
        )
        odds = rivals * accuracy / np.maximum(1 - accuracy, 0.01)
        weight = say * np.log(np.maximum(odds, 1.1))[voter]
    return np.asarray(class_[first][best_rows(owner, np.bincount(choice, weight).round(9))])
