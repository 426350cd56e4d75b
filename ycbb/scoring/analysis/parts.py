"""Everything that `ycbb score` can add to a score."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ycbb.scoring.accuracy import Score
from ycbb.scoring.analysis import published
from ycbb.scoring.evaluation import Evaluation


@dataclass(frozen=True)
class Request:
    resamples: int = 0
    seed: int = 0
    by: Sequence[str] = ()
    misses: bool = False
    ap: bool = False


@dataclass(frozen=True)
class Analysis:
    score: Score
    parts: dict[str, Any] = field(default_factory=dict)
    """By JSON key, as plain data."""
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return self.score.to_dict() | self.parts | {"warnings": self.warnings}


def analyse(
    evaluation: Evaluation, request: Request, training_phrases: Collection[str] = ()
) -> Analysis:
    """Each part is imported only when asked for, to keep a plain score quick."""
    outcomes = evaluation.outcomes
    analysis = Analysis(evaluation.score, warnings=list(evaluation.score.warnings))
    if outcomes.targets.best_possible < 1:
        analysis.parts["best_possible"] = outcomes.targets.best_possible
    if yardsticks := published.yardsticks(outcomes):
        analysis.parts["yardsticks"] = yardsticks
    if request.resamples:
        from ycbb.scoring.analysis import intervals

        counts = intervals.VideoCounts.of(outcomes)
        macro, micro = intervals.bootstrap(
            counts, outcomes.targets, request.resamples, request.seed
        )
        analysis.parts["interval"] = {
            **asdict(intervals.central_95(macro)),
            **{f"micro_{end}": value for end, value in asdict(intervals.central_95(micro)).items()},
            "resamples": request.resamples,
            "seed": request.seed,
        }
        analysis.warnings.extend(intervals.few_videos_warning(counts))
    if request.by:
        from ycbb.scoring.analysis.slices import slices

        analysis.parts["slices"] = {
            by: [asdict(part) for part in slices(outcomes, by, training_phrases)]
            for by in request.by
        }
    if request.misses:
        from ycbb.scoring.analysis.miss_kinds import accuracy_by_threshold, miss_kinds

        analysis.parts["misses"] = [asdict(kind) for kind in miss_kinds(outcomes)]
        analysis.parts["by_iou"] = {
            f"{t:g}": value for t, value in accuracy_by_threshold(outcomes).items()
        }
    if request.ap:
        from ycbb.scoring.analysis.average_precision import average_precision

        analysis.parts["average_precision"] = average_precision(evaluation.pairing)
    return analysis
