"""The paired difference between two sets of predictions: B minus A."""

from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from ycbb.core.arrays import Bools, Floats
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
from ycbb.scoring.analysis.run_spread import lead_with_runs
from ycbb.scoring.evaluation import Evaluation, evaluate
from ycbb.scoring.methods import of_method
from ycbb.scoring.samples import Sample, in_order_of_size
from ycbb.scoring.targets import Targets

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
    runs: tuple[int, int]
    """Where a side has several, its figures and counts are means over them."""
    is_real: bool
    """Whether the p-value is under 0.05."""
    verdict: str
    """Who leads, by how much, on which figure, and whether that is real."""

    def _blocks(self) -> Iterable[Block]:
        return [*self.tables(), self.verdict, f"Signature: {self.signature}"]

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(
            {"class": name, "difference": change, **self.counts_per_class[name]}
            for name, change in self.per_class.items()
        )

    def tables(self) -> list[Table]:
        a, b = (
            f"{name} (mean of {runs} runs)" if runs > 1 else name
            for name, runs in zip(self.names, self.runs, strict=True)
        )
        rows = [
            [f"A: {a}", percent(self.box_accuracy_a)],
            [f"B: {b}", percent(self.box_accuracy_b)],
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


Runs = list[Evaluation]


def compare(
    a: Runs, b: Runs, names: tuple[str, str], metric: Metric, resamples: int, seed: int
) -> Comparison:
    warnings = [*_warnings_of(a, "A"), *_warnings_of(b, "B")]
    every, notes = _on_shared_questions([*a, *b])
    sides = every[: len(a)], every[len(a) :]
    if any(not np.array_equal(each.outcomes.judged, every[0].outcomes.judged) for each in every):
        cause = (
            "the official protocol skips different segments for the two, so they cannot be paired"
        )
        raise InputError(cause, remedy="Use " + option("protocol", "standard") + ".")
    targets = every[0].outcomes.targets
    _, is_trial = metric.trials(every[0].outcomes)
    hit_a, hit_b = (
        np.mean([metric.trials(run.outcomes)[0] for run in side], axis=0) for side in sides
    )
    scores_a, scores_b = ([getattr(run.score, metric.key) for run in side] for side in sides)
    difference = fmean(scores_b) - fmean(scores_a)
    gains = VideoCounts.counting(targets, hit_b - hit_a, is_trial)
    lead = Lead.of(on_random_halves(gains, targets, metric.mean(targets), resamples, seed))
    lead = lead_with_runs(difference, lead, scores_a, scores_b)
    changes, counts = _by_class(targets, is_trial, hit_a, hit_b)
    signatures = (max((run.score.signature for run in side), key=len) for side in sides)
    figure = metric.title(targets)
    is_macro = not metric.is_micro and targets.protocol.hit.has_overlap
    return Comparison(
        box_accuracy_a=fmean(scores_a),
        box_accuracy_b=fmean(scores_b),
        difference=difference,
        interval=lead.interval,
        p_value=lead.p_value,
        per_class=dict(sorted(changes.items(), key=lambda item: -item[1])),
        signature=" against ".join(dict.fromkeys(signatures)),
        names=names,
        runs=(len(a), len(b)),
        is_real=lead.is_real,
        verdict=_verdict(
            names, difference, f"macro {figure}" if is_macro else figure, lead, len(every) > 2
        ),
        messages=[*warnings, *notes, *few_videos_warning(len(gains.boxes))],
        figure=figure,
        metric=metric.key,
        counts_per_class=counts,
    )


def _warnings_of(runs: Runs, side: str) -> Iterator[Message]:
    for run in runs:
        file = run.written.origin.file if len(runs) > 1 else None
        yield from (of_method(each, side, file) for each in run.score.messages)


def _by_class(
    targets: Targets, is_trial: Bools, hit_a: Floats, hit_b: Floats
) -> tuple[dict[str, float], dict[str, dict[str, int]]]:
    """Return each class's change, and the counts that it rests on."""
    shares = {"boxes": is_trial, "only_a": hit_a * (1 - hit_b), "only_b": hit_b * (1 - hit_a)}
    sums = {key: per_class_count(targets, each) for key, each in shares.items()}
    changes = {}
    counts = {}
    for k in np.flatnonzero(sums["boxes"]).tolist():
        name = targets.class_names[k]
        changes[name] = round(float((sums["only_b"][k] - sums["only_a"][k]) / sums["boxes"][k]), 12)
        counts[name] = {key: round(float(each[k])) for key, each in sums.items()}
    return changes, counts


def _verdict(
    names: tuple[str, str], difference: float, figure: str, lead: Lead, has_runs: bool
) -> str:
    if abs(difference) < 5e-5:
        return f"{names[0]} and {names[1]} have the same {figure}."
    behind, ahead = names if difference > 0 else names[::-1]
    gap = f"{ahead} leads {behind} by {100 * abs(difference):.2f} points of {figure}."
    chance = "the choice of videos and runs" if has_runs else "the choice of videos"
    p_value = "p < 0.001" if lead.p_value < 0.001 else f"p = {lead.p_value:.3f}"
    if lead.is_real:
        return f"{gap} The lead is real: {chance} does not explain it ({p_value})."
    return f"{gap} That is not shown to be real: {chance} could explain it ({p_value})."


def _on_shared_questions(runs: Runs) -> tuple[Runs, list[Message]]:
    if not (samples := in_order_of_size(Sample.parse(e.outcomes.targets.sample) for e in runs)):
        return runs, []
    runs = [
        evaluate(each.outcomes.targets.whole, each.written, each.reading, within=samples[0])
        for each in runs
    ]
    questions = f"the {counted(samples[0].size, 'question')} that both runs drew"
    if all(each.score.is_estimate for each in runs):
        text = (
            f"Both figures are estimates from {questions}. The interval allows for that sample, "
            "and for the choice of videos."
        )
    else:
        text = f"Both figures are from {questions}, and those never asked count as misses."
    return runs, [on_result("sample", text)]
