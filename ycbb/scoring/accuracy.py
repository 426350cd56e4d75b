"""Reduce outcomes to accuracies.

Macro accuracy pools the boxes of a class and then averages the classes; micro pools all boxes.
Query accuracy has one trial for each frame and class. Pointing asks only for the box's centre.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.messages import Message
from ycbb.scoring.outcomes import Outcomes, judge_fixed_box
from ycbb.scoring.targets import Targets


@dataclass(frozen=True)
class Accuracy:
    """Accuracies and coverage are fractions from 0 to 1."""

    box_accuracy: float
    """The benchmark's figure, by its protocol's hit and mean: under `pointing`, micro pointing."""
    micro_box_accuracy: float
    query_accuracy: float
    micro_query_accuracy: float
    pointing_accuracy: float
    micro_pointing_accuracy: float
    coverage: float
    """The share of the reference's counted boxes that have a prediction."""
    per_class: dict[str, float]
    boxes_per_class: dict[str, int]
    signature: str
    """Every setting that affects the figures. Compare scores only where signatures agree."""
    official_box_accuracy: float | None = None
    """What the official script would print, under `standard` and where it would not crash."""
    messages: tuple[Message, ...] = ()
    analysis: dict[str, Any] = field(default_factory=dict)
    """What else was asked for or applies, as plain data by JSON key."""

    @property
    def warnings(self) -> Sequence[str]:
        return tuple(map(str, self.messages))

    @property
    def is_estimate(self) -> bool:
        """Whether it is from a sample that stands for the whole split."""
        return bool(self.analysis.get("sample", {}).get("is_estimate"))

    @property
    def trials(self) -> int:
        """How many were judged, which is what the micro figures divide by."""
        return sum(self.boxes_per_class.values())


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


def summarise(outcomes: Outcomes, *reading: str) -> Accuracy:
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

    queries, query_hits = queries_with(outcomes.judged), queries_with(outcomes.hit)
    if outcomes.query_credit is not None:
        query_hits = np.bincount(outcomes.query_credit, minlength=len(queries))
    used = {name: k for k, name in enumerate(targets.class_names) if boxes[k]}
    analysis: dict[str, Any] = {}
    if targets.best_possible < 1:
        analysis["best_possible"] = targets.best_possible
    analysis |= targets.protocol.hit.facts(int(hits.sum()), lambda: blind_accuracy(targets))
    return Accuracy(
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
        analysis=analysis,
    )
