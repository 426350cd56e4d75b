"""What an object is called, where its workers disagree."""

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.grouping import best_rows, group_rows, group_sum
from ycbb.quality.matching import Matching

_PRIOR_OBJECTS = 10
"""A worker starts at the crowd's accuracy, with the weight of this many objects."""
_ROUNDS = 5


def voted_classes(matching: Matching, worker: Ints, is_right: Floats) -> Ints:
    """The class of each cluster. A vote weighs the log odds that its worker names things rightly.

    `is_right` is what the gold says of each track's label, or NaN; there the others' votes say.
    """
    cluster, class_ = matching.cluster, matching.track_class
    # Ties go by the alphabet, and so not by the order of the files.
    rank = np.argsort(np.argsort(np.array(matching.class_names, object)))
    choice, first = group_rows(cluster, rank[class_])
    owner, voter = cluster[first], worker[matching.dataset.tracks.answer]
    weight = np.ones(len(cluster))
    rivals = int(np.bincount(owner).max(initial=1)) - 1
    has_others = np.bincount(cluster)[cluster] > 1
    judged = has_others | ~np.isnan(is_right)
    for _ in range(_ROUNDS if rivals else 0):
        backing = np.bincount(choice, weight)[choice] - weight
        others = np.bincount(cluster, weight)[cluster] - weight
        right = np.where(np.isnan(is_right), backing / np.maximum(others, 1e-9), is_right) * judged
        count, usual = int(voter.max()) + 1, right.sum() / judged.sum()
        accuracy = (group_sum(voter, right, count) + _PRIOR_OBJECTS * usual) / (
            group_sum(voter, judged, count) + _PRIOR_OBJECTS
        )
        odds = rivals * accuracy / np.maximum(1 - accuracy, 0.01)
        weight = np.log(np.maximum(odds, 1.1))[voter]
    return np.asarray(class_[first][best_rows(owner, np.bincount(choice, weight).round(9))])
