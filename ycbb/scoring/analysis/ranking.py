"""Several methods, each over its runs: means, spreads, and which gaps to the best are real."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev
from typing import Any

import numpy as np
from msgspec import structs

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.errors import InputError, counted, quoted
from ycbb.core.messages import Message, option
from ycbb.scoring.accuracy import per_class_count
from ycbb.scoring.analysis import intervals
from ycbb.scoring.analysis.intervals import LEVEL, Interval, Lead, VideoCounts
from ycbb.scoring.analysis.metrics import KEYS, Metric
from ycbb.scoring.analysis.run_spread import lead_with_runs, widened
from ycbb.scoring.analysis.slices import slices
from ycbb.scoring.diagnosis import mistakes
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.outcomes import absent_videos, unanswered
from ycbb.scoring.samples import Sample, in_order_of_size, sampled
from ycbb.scoring.targets import Targets

_PLAIN = (*KEYS, "coverage")
_DOUBTS = {
    mistakes.COORDINATES: "coordinates look wrong",
    mistakes.FRAMES: "frames look wrong",
    mistakes.MISFIT: "does not seem to fit the reference",
    mistakes.POINTS: "gives points",
}
"""By the kind of mistake that was overruled."""


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float | None
    """The sample's; None for one run."""

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(fmean(values), stdev(values) if len(values) > 1 else None)


@dataclass(frozen=True)
class Shared:
    """A method's figure and the best one's, on the questions that both were asked."""

    questions: int
    own: float
    best: float


@dataclass(frozen=True)
class Method:
    name: str
    runs: int
    box_accuracy: Spread
    micro_box_accuracy: Spread
    query_accuracy: Spread
    micro_query_accuracy: Spread
    pointing_accuracy: Spread
    micro_pointing_accuracy: Spread
    coverage: Spread
    interval: Interval
    """Of the mean over runs. It allows for the choice of videos, and for the runs' spread."""
    by_iou: dict[str, Spread]
    slices: dict[str, dict[str, Spread]]
    signature: str
    files: list[str]
    scores: list[float]
    figure: str
    metric: str
    """The field by which methods are ranked. `scores`, `interval` and the gap are of that one."""
    sample: int | None
    """Where its figures are estimates, the questions of its smallest sample."""
    notes: list[str]
    """What a reader of the row must know."""
    is_best: bool = False
    gap: float = 0
    shared: Shared | None = None
    """What the gap rests on, where the two methods were not asked the same questions."""
    p_value: float | None = None
    """Of its gap to the best, after Holm's correction."""
    p_value_alone: float | None = None
    """Before it. For single runs, that is what `compare` gives."""
    is_significant: bool = False

    @property
    def score(self) -> Spread:
        found: Spread = getattr(self, self.metric)
        return found


@dataclass
class Ranking:
    """Each run is added to its method's hits as it comes, so memory does not grow with the runs."""

    targets: Targets
    thresholds: Sequence[float]
    by: Sequence[str]
    training_phrases: Collection[str]
    resamples: int
    seed: int
    metric: Metric
    _methods: list[Method] = field(default_factory=list)
    _hits: list[Floats] = field(default_factory=list)
    """For each method and target, the share of its runs that succeed."""
    _samples: list[Sample | None] = field(default_factory=list)
    _skipped: Bools | None = None
    _is_trial: Bools | None = None
    _are_estimates: bool = True
    """False once part of some run's sample was never asked."""

    def add(self, name: str, runs: Iterable[Evaluation]) -> None:
        figures: dict[tuple[str, ...], list[float]] = {}
        hits = np.zeros(len(self.targets), np.float32)
        files = []
        signatures = []
        samples = []
        doubts = []
        lacking = 0.0
        absent = 0
        is_estimate = True
        for run in runs:
            own = run.outcomes.targets
            place = np.searchsorted(self.targets.rows, own.rows)
            hit, is_trial = self.metric.trials(run.outcomes)
            self._note_trials(name, place, run.outcomes.judged, is_trial)
            hits[place] += hit
            for key, value in self._figures(run).items():
                figures.setdefault(key, []).append(value)
            samples.append(Sample.parse(own.sample))
            signatures.append(run.score.signature)
            files.append(run.pairing.predictions.origin.file or "")
            doubts += _doubts_about(run)
            if own.sample and not run.score.is_estimate:
                is_estimate = self._are_estimates = False
            lacking = max(lacking, float(unanswered(run.outcomes, run.pairing).mean()))
            absent = max(absent, len(absent_videos(own, run.pairing.predictions)))
            del run
        if not files:
            raise InputError(f"the method {quoted(name)} has no run")
        in_order_of_size([*self._samples, *samples])
        sample = next(iter(in_order_of_size(samples)), None)
        self._hits.append(hits / len(files))
        self._samples.append(sample)
        targets, counts = self._counts(self._hits[-1], sample)
        resampled = intervals.bootstrap(counts, targets, self.resamples, self.seed)
        spread = {key: Spread.of(values) for key, values in figures.items()}
        plain: dict[str, Any] = {key: spread[(key,)] for key in _PLAIN}
        scores = figures[(self.metric.key,)]
        by_videos = intervals.central_95(resampled[self.metric.is_micro])
        notes = _shortfalls(sample, is_estimate, lacking, absent)
        self._methods.append(
            Method(
                name,
                len(files),
                interval=widened(by_videos, scores),
                by_iou={key[1]: each for key, each in spread.items() if len(key) == 2},
                slices={
                    by: {key[2]: each for key, each in spread.items() if key[:2] == ("by", by)}
                    for by in self.by
                },
                signature=max(signatures, key=len),  # What one run was given bears on the mean.
                files=files,
                scores=scores,
                figure=self.metric.figure(self.targets),
                metric=self.metric.key,
                sample=sample.size if sample and is_estimate else None,
                notes=[*notes, *dict.fromkeys(doubts)],
                **plain,
            )
        )

    def _note_trials(self, name: str, place: Ints, judged: Bools, is_trial: Bools) -> None:
        skipped = np.isin(np.arange(len(self.targets)), place[~judged])
        if self._skipped is None or self._is_trial is None:
            self._skipped = skipped
            self._is_trial = np.zeros(len(skipped), bool)
        if not np.array_equal(skipped, self._skipped):
            cause = f"this protocol skips other segments for {quoted(name)} than for the first run"
            raise InputError(
                cause, remedy="Use " + option("protocol", "standard") + ", which counts them all."
            )
        self._is_trial[place] |= is_trial

    def _counts(self, hits: Floats, sample: Sample | None) -> tuple[Targets, VideoCounts]:
        assert self._is_trial is not None
        targets = sampled(self.targets, sample)
        place = np.searchsorted(self.targets.rows, targets.rows)
        return targets, VideoCounts.counting(targets, hits[place], self._is_trial[place])

    def _figures(self, run: Evaluation) -> dict[tuple[str, ...], float]:
        figures: dict[tuple[str, ...], float] = {(key,): getattr(run.score, key) for key in _PLAIN}
        outcomes = run.outcomes
        metric = self.metric
        for rule in outcomes.targets.protocol.hit.at_each(self.thresholds):
            at_rule = structs.replace(outcomes, hit=rule.passes(outcomes.iou) & outcomes.covered)
            counts = (per_class_count(outcomes.targets, each) for each in metric.trials(at_rule))
            figures["iou", f"{rule.threshold:g}"] = float(metric.mean(outcomes.targets)(*counts))
        hit, is_trial = metric.trials(outcomes)
        for by in self.by:
            own = structs.replace(outcomes, hit=hit, judged=is_trial)
            for part in slices(own, by, self.training_phrases):
                value = part["micro_box_accuracy"] if metric.is_micro else part["box_accuracy"]
                figures["by", by, part["name"]] = value
        return figures

    @property
    def is_whole(self) -> bool:
        return self._skipped is not None and not self._skipped.any() and self._are_estimates

    @property
    def warnings(self) -> list[Message]:
        _, counts = self._counts(self._hits[0], self._samples[0])
        return intervals.few_videos_warning(len(counts.boxes))

    def _against(self, method: int, best: int) -> Method:
        """Add a method's gap on the questions that both drew, and its p-value."""
        own = self._methods[method]
        leader = self._methods[best]
        sample = next(iter(in_order_of_size(self._samples[k] for k in (method, best))), None)
        targets, gains = self._counts(self._hits[method] - self._hits[best], sample)
        mean = self.metric.mean(targets)
        gap = own.score.mean - leader.score.mean
        shared = None
        if sample:
            counts = (self._counts(self._hits[k], sample)[1] for k in (method, best))
            ours, theirs = (
                float(mean(each.hits.sum(axis=0, dtype=float), each.boxes.sum(axis=0, dtype=float)))
                for each in counts
            )
            if not np.allclose([ours, theirs], [own.score.mean, leader.score.mean], 0, 1e-6):
                gap = ours - theirs
                shared = Shared(sample.size, ours, theirs)
        lead = Lead.of(intervals.on_random_halves(gains, targets, mean, self.resamples, self.seed))
        p_value = lead_with_runs(gap, lead, own.scores, leader.scores).p_value
        return replace(own, gap=gap, shared=shared, p_value_alone=p_value)

    def methods(self) -> list[Method]:
        """The methods in the order that they were added."""
        means = np.array([each.score.mean for each in self._methods])
        best = int(np.argmax(means))
        others = {k: self._against(k, best) for k in range(len(means)) if k != best}
        p_values = holm([each.p_value_alone or 0 for each in others.values()])
        for (k, each), p_value in zip(list(others.items()), p_values, strict=True):
            others[k] = replace(each, p_value=p_value, is_significant=p_value < LEVEL)
        return [
            replace(others.get(k, each), is_best=bool(means[k] == means[best]))
            for k, each in enumerate(self._methods)
        ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays within the level."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return list(map(float, stepped.clip(0, 1)[np.argsort(order)]))


def _doubts_about(run: Evaluation) -> list[str]:
    doubts = [_DOUBTS[run.overruled]] if run.overruled else []
    if any(each.kind == "points" for each in run.score.messages):
        doubts.append(_DOUBTS[mistakes.POINTS])
    return doubts


def _shortfalls(sample: Sample | None, is_estimate: bool, lacking: float, absent: int) -> list[str]:
    """Word what a method's runs lack, for its note in a table."""
    notes = []
    if sample:
        source = f"from {counted(sample.size, 'question')}"
        notes.append(f"estimate {source}" if is_estimate else source)
    if lacking:
        notes.append(f"incomplete: {max(lacking, 0.001):.1%} unanswered")
    if absent and not (sample and is_estimate):
        notes.append(f"lacks {counted(absent, 'video')}")
    return notes
