"""Answers that are the same to the pixel, and which of them is the copy."""

from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Ints
from ycbb.core.errors import counted
from ycbb.core.grouping import factorize, group_mean, group_rows, group_sum
from ycbb.core.messages import Message, option
from ycbb.quality.matching import Matching
from ycbb.quality.times import Clock

_LEAST_PLACES = 5
_COPIED_SHARE = 0.9
_COPYING_PAIR_SHARE = 0.8
# Twins have a common source where they are most of a batch, or often all who saw a segment.
_LEAST_CROWD = 3
_CROWD_SHARE = 2 / 3
_UNANIMOUS_SHARE = 1 / 4


@dataclass(frozen=True, eq=False)
class Copies:
    source: Ints
    """For each answer, one that it copies, or -1. If nothing tells who copied, both are marked."""
    alike: tuple[Ints, Ints]
    """Each ordered pair of answers with the same boxes, even where that is too little to accuse."""
    warnings: list[Message]


def find_copies(matching: Matching, worker: Ints, is_peer: Bools) -> Copies:
    dataset = matching.dataset
    count = len(worker)
    warnings = []
    ours, theirs, is_telling = _alike(matching, worker)
    alike = ours, theirs
    ours = ours[is_telling]
    theirs = theirs[is_telling]
    source = np.full(count, -1)
    if not len(ours):
        return Copies(source, alike, [])
    if (common := _of_one_source(matching, worker, ours)[ours]).any():
        warnings.append(
            Message(
                "shared starting boxes",
                f"{counted(len(set(worker[ours[common]])), 'worker')} agree to the pixel in "
                f"{counted(len(set(ours[common])), 'answer')}. So many probably started from the "
                "same boxes, and none of them is called a copier. Give those boxes with "
                + option("start_from")
                + ".",
            )
        )
        ours = ours[~common]
        theirs = theirs[~common]
    later, in_doubt = Clock(dataset.answers).compare(ours, theirs)
    if len(unsettled := np.unique(ours[in_doubt])):
        warnings.append(
            Message(
                "unclear order",
                f"{counted(len(unsettled), 'answer')} are the same as another to the pixel, as in "
                f"{dataset.segment_place(dataset.answers.segment[unsettled[0]])}, but which came "
                "first depends on how their dates are read (day or month first, or the zone). "
                "Nobody is accused. Write the times as 2024-01-31T09:00Z.",
            )
        )
    # The later answer is the copy. Without times, it is that of the worker who has more twins.
    has_twin = np.isin(np.arange(count), ours).astype(float)
    habit = group_mean(worker, has_twin, int(worker.max()) + 1)[worker]
    by_habit = (later == 0) & ~in_doubt & (habit[ours] >= habit[theirs]) & is_peer[theirs]
    copies = (later > 0) | by_habit
    source[ours[copies]] = theirs[copies]
    return Copies(source, alike, warnings)


def _alike(matching: Matching, worker: Ints) -> tuple[Ints, Ints, Bools]:
    """Each ordered pair of answers whose own boxes are the same, and whether that is beyond chance.

    Starting boxes are nobody's own.
    """
    dataset = matching.dataset
    edges = matching.edges
    a = dataset.tracks.answer[edges.a]
    b = dataset.tracks.answer[edges.b]
    pair, first = group_rows(a, b)
    a = a[first]
    b = b[first]
    boxes = group_sum(matching.answer, ~matching.is_given, len(worker))
    # Two people can agree on a box that stands still, so it is evidence once, not once a frame.
    evidence = np.bincount(pair, np.minimum(edges.identical, matching.moves[edges.a]))
    most = np.maximum(np.maximum(boxes[a], boxes[b]), 1)
    same = (np.bincount(pair, edges.identical) >= _COPIED_SHARE * most) & (worker[a] != worker[b])
    duo, _ = group_rows(np.minimum(worker[a], worker[b]), np.maximum(worker[a], worker[b]))
    chances = np.bincount(duo, boxes[a] + boxes[b] > 0)
    always = (np.bincount(duo, same) >= _COPYING_PAIR_SHARE * chances) & (
        np.bincount(duo, evidence * same) >= _LEAST_PLACES
    )
    is_telling = ((evidence >= _LEAST_PLACES) | always[duo])[same]
    a = a[same]
    b = b[same]
    return np.concatenate([a, b]), np.concatenate([b, a]), np.tile(is_telling, 2)


def _of_one_source(matching: Matching, worker: Ints, twins: Ints) -> Bools:
    """The answers of batches in which being a twin is the rule."""
    batch, batches = factorize(matching.dataset.answers.batch)
    scene = matching.scene
    count = len(batches)
    is_twin = np.isin(np.arange(len(worker)), twins)
    size = np.bincount(scene)[scene]
    twins_in_scene = np.bincount(scene, is_twin)[scene]

    def total(values: Bools) -> Ints:
        return group_sum(batch, values, count)

    people = np.bincount(batch[twins][group_rows(batch[twins], worker[twins])[1]], minlength=count)
    unanimous = total(((size >= _LEAST_CROWD) & (twins_in_scene == size)) / size)
    is_rule = (total(is_twin) > _CROWD_SHARE * total(size > 1) + 1e-9) | (
        unanimous >= _UNANIMOUS_SHARE * total((twins_in_scene > 0) / size)
    )
    return np.asarray((is_rule & (people >= _LEAST_CROWD))[batch])
