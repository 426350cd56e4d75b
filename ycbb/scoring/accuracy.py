"""Reduce outcomes to accuracies.

Macro accuracy pools the boxes of a class and then averages the classes; micro pools all boxes.
Query accuracy has one trial for each frame and class. Pointing asks only for the box's centre.
"""

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.scoring.outcomes import Outcomes, judge_fixed_box
from ycbb.scoring.score import Score
from ycbb.scoring.targets import Targets


def per_class_count(targets: Targets, marked: Bools, class_: Ints | None = None) -> Floats:
    class_ = targets.class_ if class_ is None else class_
    return np.bincount(class_, marked, minlength=len(targets.class_names))


def box_accuracy(outcomes: Outcomes) -> float:
    targets = outcomes.targets
    hits = per_class_count(targets, outcomes.hit)
    return float(targets.mean(hits, per_class_count(targets, outcomes.judged)))


def own_figure(outcomes: Outcomes, hit: Bools | None = None) -> float:
    """The figure that the benchmark reports, which is box accuracy unless that is micro."""
    targets = outcomes.targets
    hits = per_class_count(targets, outcomes.hit if hit is None else hit & outcomes.judged)
    return float(targets.figure(hits, per_class_count(targets, outcomes.judged)))


def blind_accuracy(targets: Targets) -> float | None:
    """That of one fixed box. None where a frame's size is unknown."""
    targets = targets.whole
    return None if np.isnan(targets.size).any() else box_accuracy(judge_fixed_box(targets))


def summarise(outcomes: Outcomes, *reading: str) -> Score:
    """`reading` has the parts of the signature that say how the predictions were read."""
    targets = outcomes.targets
    boxes, hits, pointed = (
        per_class_count(targets, marked)
        for marked in (outcomes.judged, outcomes.hit, outcomes.pointed)
    )
    query, query_class = targets.queries

    def queries_with(marked: Bools) -> Floats:
        any_marked = np.bincount(query, marked, minlength=len(query_class)) > 0
        return per_class_count(targets, any_marked, query_class)

    queries = queries_with(outcomes.judged)
    query_hits = queries_with(outcomes.hit)
    if outcomes.query_credit is not None:
        query_hits = np.bincount(outcomes.query_credit, minlength=len(queries))
    used = {name: k for k, name in enumerate(targets.class_names) if boxes[k]}
    return Score(
        box_accuracy=float(targets.mean(hits, boxes)),
        micro_box_accuracy=float(targets.micro(hits, boxes)),
        query_accuracy=float(targets.mean(query_hits, queries)),
        micro_query_accuracy=float(targets.micro(query_hits, queries)),
        pointing_accuracy=float(targets.mean(pointed, boxes)),
        micro_pointing_accuracy=float(targets.micro(pointed, boxes)),
        coverage=int(np.count_nonzero(outcomes.covered)) / len(targets),
        per_class={name: float(hits[k] / boxes[k]) for name, k in used.items()},
        boxes_per_class={name: int(boxes[k]) for name, k in used.items()},
        signature=targets.signature(*reading),
        trials=int(boxes.sum()),
        best_possible=targets.best_possible if targets.best_possible < 1 else None,
        **targets.protocol.hit.facts(int(hits.sum()), lambda: blind_accuracy(targets)),
    )
