"""Add to a score the parts of its analysis that are asked for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from msgspec import Struct, structs

from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.scoring.analysis import intervals, published
from ycbb.scoring.analysis.average_precision import average_precision, has_scores
from ycbb.scoring.analysis.metrics import Metric
from ycbb.scoring.analysis.miss_kinds import accuracy_by_threshold, miss_kinds
from ycbb.scoring.analysis.slices import slices
from ycbb.scoring.analysis.tubes import with_tubes
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.score import Intervals, Score, Slice

_REPORT_SLICES = ("size", "length", "place", "word", "class", "recipe")


class Request(Struct, frozen=True, kw_only=True):
    interval: bool
    resamples: int
    seed: int
    by: Sequence[str]
    misses: bool
    ap: bool
    tubes: bool
    training_phrases: Collection[str]
    recipe_names: Mapping[str, str]

    @property
    def details(self) -> list[str]:
        """The names of the further tables that it asks for."""
        return ["misses", "by_iou", *self.by] if self.misses else list(self.by)

    def for_report(self, evaluation: Evaluation) -> "Request":
        """Ask for all that a report shows."""
        targets = evaluation.outcomes.targets
        has_ap = (
            evaluation.every_box is not None
            and has_scores(evaluation.every_box.predictions)
            and targets.protocol.hit.has_overlap
            and not targets.sample
        )
        by = [*self.by, *_REPORT_SLICES]
        return structs.replace(self, interval=True, by=by, misses=True, ap=has_ap)


def analyse(evaluation: Evaluation, request: Request) -> Score:
    score = evaluation.score
    outcomes = evaluation.outcomes
    if (own := Metric.of(outcomes.targets)).is_micro:
        score = replace(score, metric=own.key)
    if score.is_estimate or not score.sample:
        score = replace(score, yardsticks=published.yardsticks(outcomes))
    if request.interval:
        score = _with_interval(score, outcomes, request)
    if request.by:
        score = replace(score, slices={by: _slices(outcomes, by, request) for by in request.by})
    if request.tubes:
        score = with_tubes(score, evaluation)
    if request.misses:
        curve = accuracy_by_threshold(outcomes) or None
        score = replace(score, misses=miss_kinds(outcomes), by_iou=curve)
    if request.ap:
        score = replace(score, average_precision=_average_precision(evaluation))
    return score


def _with_interval(score: Score, outcomes: Outcomes, request: Request) -> Score:
    counts = intervals.VideoCounts.of(outcomes)
    samples = intervals.bootstrap(counts, outcomes.targets, request.resamples, request.seed)
    macro, micro = map(intervals.central_95, samples)
    interval = Intervals(
        low=macro.low,
        high=macro.high,
        micro_low=micro.low,
        micro_high=micro.high,
        resamples=request.resamples,
        seed=request.seed,
    )
    warnings = [*score.messages, *intervals.few_videos_warning(len(counts.boxes))]
    return replace(score, interval=interval, messages=warnings)


def _slices(outcomes: Outcomes, by: str, request: Request) -> list[Slice]:
    parts = slices(outcomes, by, request.training_phrases)
    if by == "recipe" and request.recipe_names:
        for part in parts:
            part["title"] = request.recipe_names.get(part["name"], part["name"])
    return parts


def _average_precision(evaluation: Evaluation) -> dict[str, float]:
    targets = evaluation.outcomes.targets
    remedy = "Leave out " + option("ap", True) + "."
    if targets.sample:
        raise InputError("AP needs every box, and this is a sample", remedy=remedy)
    if not targets.protocol.hit.has_overlap:
        raise InputError("AP needs overlaps, and this protocol has none", remedy=remedy)
    if evaluation.every_box is None:
        raise InputError(
            "AP ranks all the boxes, and this table gives one object several in a frame",
            file=evaluation.written.origin.file,
            remedy="Remove the object column, so that each row is a detection. Or give "
            + option("top_score", True)
            + " for the AP of the best boxes.",
        )
    return average_precision(evaluation.every_box)
