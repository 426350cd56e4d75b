"""The paired difference between two sets of predictions: B minus A."""

from dataclasses import dataclass

import numpy as np

from ycbb.core.errors import InputError, counted
from ycbb.core.warnings import on_result
from ycbb.scoring.analysis.intervals import (
    Interval,
    Lead,
    VideoCounts,
    few_videos_warning,
    on_random_halves,
)
from ycbb.scoring.evaluation import Evaluation, evaluate
from ycbb.scoring.samples import Sample, in_order_of_size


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
    a, b, notes = _on_shared_questions(a, b)
    if not np.array_equal(a.outcomes.judged, b.outcomes.judged):
        cause = (
            "the official protocol skips different segments for the two, so they cannot be paired"
        )
        raise InputError(cause, remedy='Use `protocol="standard"`.')
    targets = a.outcomes.targets
    counts = VideoCounts.of(a.outcomes), VideoCounts.of(b.outcomes)
    gains = VideoCounts(counts[1].hits - counts[0].hits, counts[0].boxes)
    lead = Lead.of(on_random_halves(gains, targets.mean, resamples, seed))
    changes = {name: b.score.per_class[name] - before for name, before in a.score.per_class.items()}
    return Comparison(
        box_accuracy_a=a.score.box_accuracy,
        box_accuracy_b=b.score.box_accuracy,
        difference=b.score.box_accuracy - a.score.box_accuracy,
        interval=lead.interval,
        p_value=lead.p_value,
        per_class=dict(sorted(changes.items(), key=lambda item: -item[1])),
        signature=" against ".join(dict.fromkeys((a.score.signature, b.score.signature))),
        warnings=[*notes, *few_videos_warning(gains)],
        figure=targets.protocol.hit.figure,
    )


def _on_shared_questions(a: Evaluation, b: Evaluation) -> tuple[Evaluation, Evaluation, list[str]]:
    if not (samples := in_order_of_size(Sample.parse(e.outcomes.targets.sample) for e in (a, b))):
        return a, b, []
    a, b = (
        evaluate(each.outcomes.targets.whole, each.written, each.reading, within=samples[0])
        for each in (a, b)
    )
    text = (
        f"Both figures are estimates from the {counted(samples[0].size, 'question')} that both "
        "runs drew. The interval allows for that sample, and for the choice of videos."
    )
    return a, b, [on_result("sample", text)]
