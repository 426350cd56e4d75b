"""The paired difference between two sets of predictions: B minus A."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message, option
from ycbb.core.warnings import on_result
from ycbb.report.results import Result, data_frame, result
from ycbb.report.tables import Block, Table, percent, points
from ycbb.scoring.accuracy import per_class_count
from ycbb.scoring.analysis.intervals import (
    Interval,
    Lead,
    VideoCounts,
    few_videos_warning,
    on_random_halves,
)
from ycbb.scoring.analysis.metrics import Metric
from ycbb.scoring.evaluation import Evaluation, evaluate
from ycbb.scoring.methods import of_method
from ycbb.scoring.samples import Sample, in_order_of_size

if TYPE_CHECKING:
    import pandas as pd


@result
class Comparison(Result):
    """Its table has a row for each class."""

    box_accuracy_a: float
    box_accuracy_b: float
    difference: float
    """B minus A."""
    interval: Interval
    p_value: float
    per_class: dict[str, float]
    """The difference in each class, largest gain first."""
    signature: str
    figure: str
    """What the accuracies above are called."""
    metric: str
    """The field of a score that they are."""
    counts_per_class: dict[str, dict[str, int]]
    """Each class's `boxes`, and how many of them are hit by `only_a` and by `only_b`."""
    names: tuple[str, str]

    def _blocks(self) -> Iterable[Block]:
        return [*self.tables(), f"Signature: {self.signature}"]

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(
            {"class": name, "difference": change, **self.counts_per_class[name]}
            for name, change in self.per_class.items()
        )

    def tables(self) -> list[Table]:
        rows = [
            [f"A: {self.names[0]}", percent(self.box_accuracy_a)],
            [f"B: {self.names[1]}", percent(self.box_accuracy_b)],
            ["B minus A (points)", points(self.difference)],
            ["95% interval", f"{points(self.interval.low)} to {points(self.interval.high)}"],
            ["p-value", f"{self.p_value:.4f}"],
        ]
        tables = [Table("Difference", ["", self.figure.capitalize()], rows)]
        for sign, title in ((1, "Largest gains"), (-1, "Largest losses")):
            headings = [title, "B minus A (points)", "Boxes", "Only A hits", "Only B hits"]
            rows = [
                [name, points(change), *(f"{n:,}" for n in self.counts_per_class[name].values())]
                for name, change in self.largest(sign).items()
            ]
            if rows:
                tables.append(Table(title, headings, rows))
        return tables

    def largest(self, sign: int, most: int = 10) -> dict[str, float]:
        ranked = sorted(self.per_class.items(), key=lambda item: -sign * item[1])
        return {name: change for name, change in ranked[:most] if sign * change > 0}


def compare(
    a: Evaluation, b: Evaluation, names: tuple[str, str], metric: Metric, resamples: int, seed: int
) -> Comparison:
    warnings = [of_method(each, "A") for each in a.score.messages]
    warnings += [of_method(each, "B") for each in b.score.messages]
    a, b, notes = _on_shared_questions(a, b)
    if not np.array_equal(a.outcomes.judged, b.outcomes.judged):
        cause = (
            "the official protocol skips different segments for the two, so they cannot be paired"
        )
        raise InputError(cause, remedy="Use " + option("protocol", "standard") + ".")
    targets = a.outcomes.targets
    hit_a, is_trial = metric.trials(a.outcomes)
    hit_b, _ = metric.trials(b.outcomes)
    gains = VideoCounts.counting(targets, hit_b.astype(float) - hit_a, is_trial)
    lead = Lead.of(on_random_halves(gains, targets, metric.mean(targets), resamples, seed))
    marked = {"boxes": is_trial, "only_a": hit_a & ~hit_b, "only_b": hit_b & ~hit_a}
    counts = {key: per_class_count(targets, each) for key, each in marked.items()}
    by_class = {
        name: {key: int(each[k]) for key, each in counts.items()}
        for k, name in enumerate(targets.class_names)
        if counts["boxes"][k]
    }
    changes = {name: (n["only_b"] - n["only_a"]) / n["boxes"] for name, n in by_class.items()}
    first, second = (getattr(each.score, metric.key) for each in (a, b))
    return Comparison(
        box_accuracy_a=first,
        box_accuracy_b=second,
        difference=second - first,
        interval=lead.interval,
        p_value=lead.p_value,
        per_class=dict(sorted(changes.items(), key=lambda item: -item[1])),
        signature=" against ".join(dict.fromkeys((a.score.signature, b.score.signature))),
        names=names,
        messages=[*warnings, *notes, *few_videos_warning(len(gains.boxes))],
        figure=metric.title(targets),
        metric=metric.key,
        counts_per_class=by_class,
    )


def _on_shared_questions(
    a: Evaluation, b: Evaluation
) -> tuple[Evaluation, Evaluation, list[Message]]:
    if not (samples := in_order_of_size(Sample.parse(e.outcomes.targets.sample) for e in (a, b))):
        return a, b, []
    a, b = (
        evaluate(each.outcomes.targets.whole, each.written, each.reading, within=samples[0])
        for each in (a, b)
    )
    questions = f"the {counted(samples[0].size, 'question')} that both runs drew"
    if a.score.is_estimate and b.score.is_estimate:
        text = (
            f"Both figures are estimates from {questions}. The interval allows for that sample, "
            "and for the choice of videos."
        )
    else:
        text = f"Both figures are from {questions}, and those never asked count as misses."
    return a, b, [on_result("sample", text)]
