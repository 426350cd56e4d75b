"""Add to a score the parts of its analysis that are asked for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct, structs
from msgspec.structs import asdict

from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.scoring.accuracy import Accuracy
from ycbb.scoring.analysis import intervals, published
from ycbb.scoring.analysis.average_precision import average_precision, has_scores
from ycbb.scoring.analysis.metrics import Metric
from ycbb.scoring.analysis.miss_kinds import accuracy_by_threshold, miss_kinds
from ycbb.scoring.analysis.slices import slices
from ycbb.scoring.evaluation import Evaluation

_REPORT_SLICES = ("size", "length", "place", "word", "class", "recipe")


class Request(Struct, frozen=True):
    resamples: int
    seed: int
    by: Sequence[str]
    misses: bool
    ap: bool
    training_phrases: Collection[str]
    tubes: bool
    recipe_names: Mapping[str, str]

    def in_full(self, evaluation: Evaluation, resamples: int) -> "Request":
        """All that a report shows."""
        by, every_box = [*self.by, *_REPORT_SLICES], evaluation.every_box
        targets = evaluation.outcomes.targets
        ap = every_box is not None and has_scores(every_box.predictions)
        ap &= targets.protocol.hit.has_overlap and not targets.sample
        return structs.replace(self, resamples=resamples, by=by, misses=True, ap=ap)


def analyse(
    evaluation: Evaluation, request: Request, known: Mapping[str, Any] | None = None
) -> Accuracy:
    """The slow parts are taken from `known`, where that has them."""
    score, outcomes = evaluation.score, evaluation.outcomes
    parts, warnings = {**score.analysis, **(known or {})}, score.messages
    if (own := Metric.of(outcomes.targets)).is_micro:
        parts["metric"] = own.key
    is_partial = "sample" in parts and not score.is_estimate
    if not is_partial and (yardsticks := published.yardsticks(outcomes)):
        parts["yardsticks"] = yardsticks
    if request.resamples:
        counts = intervals.VideoCounts.of(outcomes)
        warnings += tuple(intervals.few_videos_warning(len(counts.boxes)))
        if "interval" not in parts:
            draws = {"resamples": request.resamples, "seed": request.seed}
            samples = intervals.bootstrap(counts, outcomes.targets, **draws)
            macro, micro = (asdict(intervals.central_95(each)) for each in samples)
            parts["interval"] = macro | {f"micro_{end}": micro[end] for end in micro} | draws
    if request.by:
        parts["slices"] = {
            by: list(map(asdict, slices(outcomes, by, request.training_phrases)))
            for by in request.by
        }
        for part in parts["slices"].get("recipe", ()) if request.recipe_names else ():
            part["title"] = request.recipe_names.get(part["name"], part["name"])
    if request.tubes and "tube_iou" not in parts:
        from ycbb.scoring.analysis.tubes import tube_iou

        parts |= tube_iou(evaluation)
    if request.misses:
        parts["misses"] = list(map(asdict, miss_kinds(outcomes)))
        if curve := accuracy_by_threshold(outcomes):
            parts["by_iou"] = curve
    if request.ap and outcomes.targets.sample:
        raise InputError(
            "AP needs every box, and this is a sample",
            remedy="Leave out " + option("ap", True) + ".",
        )
    if request.ap and "average_precision" not in parts:
        if not outcomes.targets.protocol.hit.has_overlap:
            cause = "AP needs overlaps, and this protocol has none"
            raise InputError(cause, remedy="Leave out " + option("ap", True) + ".")
        if evaluation.every_box is None:
            raise InputError(
                "AP ranks all the boxes, and this table gives one object several in a frame",
                file=evaluation.written.origin.file,
                remedy="Remove the object column, so that each row is a detection. Or give "
                + option("top_score", True)
                + " for the AP of the best boxes.",
            )
        parts["average_precision"] = average_precision(evaluation.every_box)
    return replace(score, analysis=parts, messages=warnings)
