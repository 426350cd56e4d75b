"""Reduce outcomes to accuracies.

Macro accuracy pools the boxes of a class and then averages the classes; micro pools all boxes.
Query accuracy has one trial for each frame and class. Pointing asks only for the box's centre.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.targets import Targets


@dataclass(frozen=True)
class Score:
    """Accuracies and coverage are fractions from 0 to 1."""

    box_accuracy: float
    """The benchmark's figure: the mean over classes of the share of boxes hit."""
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
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """What `ycbb score --json` prints."""
        return asdict(self) | {"warnings": list(self.warnings)}


def macro_mean(hits: Floats, trials: Floats, targets: Targets) -> Floats:
    """Over the last axis, which is the class."""
    shares = (hits / np.maximum(trials, 1)).sum(axis=-1, dtype=float)
    classes = (
        trials.shape[-1] if targets.protocol.counts_empty_classes else (trials > 0).sum(axis=-1)
    )
    return np.asarray(shares / np.maximum(classes, 1))


def per_class_count(targets: Targets, marked: Bools, class_: Ints | None = None) -> Floats:
    class_ = targets.class_ if class_ is None else class_
    return np.bincount(class_, marked, minlength=len(targets.class_names))


def box_accuracy(outcomes: Outcomes, hit: Bools | None = None) -> float:
    targets = outcomes.targets
    hits = per_class_count(targets, outcomes.hit if hit is None else hit & outcomes.judged)
    return float(macro_mean(hits, per_class_count(targets, outcomes.judged), targets))


def summarise(outcomes: Outcomes) -> Score:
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
    return Score(
        box_accuracy=float(macro_mean(hits, boxes, targets)),
        micro_box_accuracy=float(hits.sum() / boxes.sum()),
        query_accuracy=float(macro_mean(query_hits, queries, targets)),
        micro_query_accuracy=float(query_hits.sum() / queries.sum()),
        pointing_accuracy=float(macro_mean(pointed, boxes, targets)),
        micro_pointing_accuracy=float(pointed.sum() / boxes.sum()),
        coverage=int(np.count_nonzero(outcomes.covered)) / len(targets),
        per_class={name: float(hits[k] / boxes[k]) for name, k in used.items()},
        boxes_per_class={name: int(boxes[k]) for name, k in used.items()},
        signature=targets.signature,
    )
