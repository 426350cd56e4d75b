"""The paired difference between two sets of predictions: B less A."""

from dataclasses import dataclass

import numpy as np

from ycbb.core.errors import InputError
from ycbb.scoring.analysis.intervals import (
    Interval,
    VideoCounts,
    bootstrap,
    central_95,
    few_videos_warning,
    paired_p_value,
)
from ycbb.scoring.evaluation import Evaluation


@dataclass(frozen=True)
class Comparison:
    box_accuracy_a: float
    box_accuracy_b: float
    difference: float
    interval: Interval
    p_value: float
    per_class: dict[str, float]
    """The difference in each class, largest gain first."""
    signature: str
    warnings: list[str]
    figure: str
    """What the protocol calls the accuracies above."""

    def largest(self, sign: int, most: int = 10) -> dict[str, float]:
        ranked = sorted(self.per_class.items(), key=lambda item: -sign * item[1])
        return {name: change for name, change in ranked[:most] if sign * change > 0}


def compare(a: Evaluation, b: Evaluation, resamples: int, seed: int) -> Comparison:
    if not np.array_equal(a.outcomes.judged, b.outcomes.judged):
        cause = (
            "the official protocol skips different segments for the two, so they cannot be paired"
        )
        raise InputError(cause, remedy='Use `protocol="standard"`.')
    targets = a.outcomes.targets
    counts = VideoCounts.of(a.outcomes), VideoCounts.of(b.outcomes)
    gains = VideoCounts(counts[1].hits - counts[0].hits, counts[0].boxes)
    changes = {name: b.score.per_class[name] - before for name, before in a.score.per_class.items()}
    return Comparison(
        box_accuracy_a=a.score.box_accuracy,
        box_accuracy_b=b.score.box_accuracy,
        difference=b.score.box_accuracy - a.score.box_accuracy,
        interval=central_95(bootstrap(gains, targets, resamples, seed)[0]),
        p_value=paired_p_value(*counts, targets, resamples, seed),
        per_class=dict(sorted(changes.items(), key=lambda item: -item[1])),
        signature=" against ".join(dict.fromkeys((a.score.signature, b.score.signature))),
        warnings=few_videos_warning(gains),
        figure=targets.protocol.hit.figure,
    )
