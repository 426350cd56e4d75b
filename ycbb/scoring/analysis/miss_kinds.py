"""Why boxes miss, what each kind of miss costs, and how accuracy depends on the threshold."""

from dataclasses import dataclass, replace

import numpy as np

from ycbb.core.dataset import frame_keys
from ycbb.core.grouping import join
from ycbb.scoring.accuracy import box_accuracy
from ycbb.scoring.outcomes import Outcomes

_LEAST_LOOSE_IOU = 0.1
THRESHOLDS = tuple(step / 20 for step in range(1, 20))


@dataclass(frozen=True)
class MissKind:
    name: str
    boxes: int
    cost: float
    """The box accuracy that would be gained if these were hits."""


def miss_kinds(outcomes: Outcomes) -> list[MissKind]:
    targets = outcomes.targets
    missed = outcomes.judged & ~outcomes.hit
    drawn = np.flatnonzero(missed & outcomes.covered)
    frames = frame_keys(targets.segment, targets.frame)
    row, neighbour = join(frames[drawn], frames)
    rule = targets.protocol.hit
    predicted = rule.predicted(outcomes.predicted[drawn[row]], targets.size[drawn[row]])
    overlap = rule.overlap(targets.compared[neighbour], predicted)
    other = np.zeros(len(targets), bool)
    other[drawn[row[rule.passes(overlap)]]] = True
    rest = missed & outcomes.covered & ~other
    kinds = {
        "loose box": rest & (outcomes.iou >= _LEAST_LOOSE_IOU),
        "another named object": other,
        "background": rest & (outcomes.iou < _LEAST_LOOSE_IOU),
        "no prediction": missed & ~outcomes.covered,
    }
    if rule.takes_points:
        del kinds["loose box"]
    return [MissKind(name, int(m.sum()), box_accuracy(outcomes, m)) for name, m in kinds.items()]


def accuracy_by_threshold(outcomes: Outcomes) -> dict[float, float]:
    rules = (replace(outcomes.targets.protocol.hit, threshold=value) for value in THRESHOLDS)
    return {rule.threshold: box_accuracy(outcomes, rule.passes(outcomes.iou)) for rule in rules}
