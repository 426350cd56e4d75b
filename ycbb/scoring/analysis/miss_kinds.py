"""Why boxes miss, what each kind of miss costs, and how accuracy depends on the threshold."""

from collections.abc import Sequence

import numpy as np

from ycbb.core.arrays import Bools
from ycbb.core.dataset import frame_keys
from ycbb.core.grouping import join
from ycbb.scoring.accuracy import own_figure
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.score import MissKind

THRESHOLDS = tuple(step / 20 for step in range(1, 20))
MEANINGS = {
    "loose box": "The box is on the right object, with an IoU of 0.1 or more, but fits too badly.",
    "another named object": "The box would hit another object that is boxed in the same frame.",
    "background": "The box misses the right object almost or wholly, and hits no other.",
    "no prediction": "There is no box, or it is marked as outside or occluded.",
}


def miss_kinds(outcomes: Outcomes) -> list[MissKind]:
    kinds = misses_by_kind(outcomes).items()
    return [
        MissKind(name=name, boxes=int(rows.sum()), cost=own_figure(outcomes, rows))
        for name, rows in kinds
    ]


def misses_by_kind(outcomes: Outcomes) -> dict[str, Bools]:
    """Each miss is of one kind."""
    targets = outcomes.targets
    missed = outcomes.judged & ~outcomes.hit
    drawn = np.flatnonzero(missed & outcomes.covered)
    whole = targets.whole
    frames = frame_keys(targets.segment, targets.frame)
    row, neighbour = join(frames[drawn], frame_keys(whole.segment, whole.frame))
    rule = targets.protocol.hit
    predicted = rule.predicted(outcomes.predicted[drawn[row]], targets.size[drawn[row]])
    overlap = rule.overlap(whole.compared[neighbour], predicted)
    other = np.zeros(len(targets), bool)
    other[drawn[row[rule.passes(overlap)]]] = True
    rest = missed & outcomes.covered & ~other
    loose = rest & (outcomes.iou >= (rule.loose_overlap or np.inf))
    return {
        **({"loose box": loose} if rule.loose_overlap else {}),
        "another named object": other,
        "background": rest & ~loose,
        "no prediction": missed & ~outcomes.covered,
    }


def accuracy_by_threshold(
    outcomes: Outcomes, thresholds: Sequence[float] = THRESHOLDS
) -> dict[str, float]:
    """Empty under a rule that has no threshold."""
    rules = outcomes.targets.protocol.hit.at_each(thresholds)
    hits = {rule.threshold: rule.passes(outcomes.iou) for rule in rules}
    return {f"{k:g}": own_figure(outcomes, hit & outcomes.covered) for k, hit in hits.items()}
