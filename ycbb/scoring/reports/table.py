"""From the runs of several methods to a paper's table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message, option
from ycbb.core.progress import steps
from ycbb.report.results import Result, data_frame, result
from ycbb.report.tables import Block
from ycbb.scoring.accuracy import summarise
from ycbb.scoring.analysis import published
from ycbb.scoring.analysis.metrics import KEYS, Metric
from ycbb.scoring.analysis.ranking import Method, Ranking
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.methods import advice_for, of_method
from ycbb.scoring.outcomes import judge_fixed_box
from ycbb.scoring.reports.method_tables import method_blocks, method_rows

if TYPE_CHECKING:
    import pandas as pd


@result
class MethodTable(Result):
    methods: list[Method]
    known: list[dict[str, Any]]
    """The rows that were not scored from predictions: the blind box and the published results."""
    metrics: dict[str, str]
    """The field and the name of each figure that is shown."""

    def _blocks(self) -> Iterable[Block]:
        return method_blocks(self.methods, self.known, self.metrics)

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(method_rows(self.methods, self.known, self.metrics))


def tabulated(
    ranking: Ranking,
    runs: Mapping[str, Sequence[Any]],
    evaluate: Callable[[str, Any], Evaluation],
    metrics: Sequence[Metric],
    *,
    with_published: bool,
    with_floor: bool,
) -> MethodTable:
    warnings: list[Message] = []
    known: list[dict[str, Any]] = []

    def evaluations(name: str) -> Iterator[Evaluation]:
        for run in steps(runs[name], f"Scoring {name}"):
            with advice_for(name):
                found = evaluate(name, run)
            file = found.pairing.predictions.origin.file or "in memory"
            warnings.extend(of_method(text, name, file) for text in found.score.messages)
            yield found
            del found

    for name in runs:
        ranking.add(name, evaluations(name))
    methods = ranking.methods()
    for each in methods:
        if each.runs > 1 and each.box_accuracy.std == 0 and each.micro_box_accuracy.std == 0:
            warnings.append(
                Message(
                    "identical runs",
                    f"{each.name}: its {counted(each.runs, 'run')} score exactly alike.",
                )
            )
    if with_floor:
        blind = ranking.targets.protocol.hit.blind_guess
        known.append({"name": f"{blind} (blind)", **_floor(ranking)})
    if with_published:
        known += _published(ranking, metrics)
    return MethodTable(
        methods=methods,
        known=known,
        metrics={each.key: each.figure(ranking.targets) for each in metrics},
        messages=warnings + ranking.warnings,
    )


def _floor(ranking: Ranking) -> dict[str, float]:
    targets = ranking.targets
    targets.reference.require_sizes(
        option("floor", True), "Add them to the reference.", targets.segment
    )
    score = summarise(judge_fixed_box(targets))
    return {key: getattr(score, key) for key in KEYS}


def _published(ranking: Ranking, metrics: Sequence[Metric]) -> list[dict[str, Any]]:
    rows = published.comparable_rows(ranking.targets)
    if not rows or not ranking.is_whole or Metric("box_accuracy") not in metrics:
        raise InputError(
            "published figures compare only with macro box accuracy on the official "
            "validation split, or its estimate from a sample, at IoU 0.5 and with the usual "
            "vocabulary",
            remedy="Leave out " + option("published", True) + ".",
        )
    return rows
