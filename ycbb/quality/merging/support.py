"""Which answers and which boxes count, and which only help to place an object.

A trusted answer counts. An untested worker's box counts where another worker's agrees with it,
unless that worker failed. Copies have been left out before.
"""

from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.geometry import iou
from ycbb.core.grouping import group_max, group_rows, join
from ycbb.quality.matching import Matching

AGREEING_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Support:
    is_trusted: Bools
    """For each answer of a matching, whether it counts by itself."""
    counts: Bools
    """For each answer, whether it is trusted, or at least half of its boxes count."""
    box_counts: Bools
    """For each drawn box."""
    box_helps: Bools
    """For each drawn box, whether it counts or agrees with one that does."""

    @classmethod
    def whole(cls, matching: Matching) -> "Support":
        answers = np.ones(len(matching.start), bool)
        boxes = np.ones(len(matching.drawn), bool)
        return cls(answers, answers, boxes, boxes)

    @classmethod
    def of(cls, matching: Matching, worker: Ints, is_trusted: Bools, may_agree: Bools) -> "Support":
        """`may_agree` marks the answers that count where another of them agrees."""
        if is_trusted.all():
            return cls.whole(matching)
        answer = matching.answer
        is_witness = is_trusted | may_agree
        asking = (may_agree & ~is_trusted)[answer]
        # Two workers who leave a starting box alone have not drawn it twice.
        offered = is_trusted[answer] | (may_agree[answer] & ~matching.is_given)
        agreed = best_overlap(matching, worker, asking, offered) >= AGREEING_IOU
        box_counts = is_trusted[answer] | agreed
        helps = best_overlap(matching, worker, ~box_counts, box_counts) >= AGREEING_IOU

        drawn = np.bincount(answer, minlength=len(worker))
        is_mostly_agreed = (drawn > 0) & (2 * np.bincount(answer, agreed, len(worker)) >= drawn)
        is_empty = is_witness & (drawn == 0)
        is_empty_too = is_empty & (np.bincount(matching.scene, is_empty)[matching.scene] > 1)
        counts = is_trusted | is_mostly_agreed | is_empty_too
        return cls(is_trusted, counts, box_counts, box_counts | helps)


def best_overlap(matching: Matching, worker: Ints, asking: Bools, offered: Bools) -> Floats:
    """Return, for each asking box, its best IoU with another worker's offered box of the same
    object.

    It is -1 where there is no such box in its frame.
    """
    cell, _ = group_rows(matching.cluster[matching.track], matching.frame)
    ours = np.flatnonzero(asking)
    theirs = np.flatnonzero(offered)
    left, right = join(cell[ours], cell[theirs])
    ours = ours[left]
    theirs = theirs[right]
    is_other = worker[matching.answer[ours]] != worker[matching.answer[theirs]]
    ours = ours[is_other]
    theirs = theirs[is_other]
    return group_max(ours, iou(matching.xyxy[ours], matching.xyxy[theirs]), len(cell), -1)
