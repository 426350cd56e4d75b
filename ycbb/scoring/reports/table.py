"""From the runs of several methods to a paper's table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message, option
from ycbb.core.progress import steps
from ycbb.report.results import Result
from ycbb.scoring.accuracy import summarise
from ycbb.scoring.analysis import published
from ycbb.scoring.analysis.ranking import Ranking
from ycbb.scoring.evaluation import Evaluation
from ycbb.scoring.methods import advice_for, of_method
from ycbb.scoring.outcomes import judge_fixed_box
from ycbb.scoring.reports.method_tables import method_blocks, method_rows


def tabulated(
    ranking: Ranking,
    runs: Mapping[str, Sequence[Any]],
    evaluate: Callable[[str, Any], Evaluation],
    with_published: bool,
    with_floor: bool,
) -> Result:
    warnings, known = list[Message](), list[dict[str, Any]]()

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
        known.append({"name": f"{blind} (blind)", "box_accuracy": _floor(ranking)})
    known += _published(ranking) if with_published else []
    return Result(
        {"methods": methods, "known": known, "warnings": warnings + ranking.warnings},
        method_blocks(methods, known),
        table=method_rows(methods, known),
    )


def _floor(ranking: Ranking) -> float | None:
    targets = ranking.targets
    targets.reference.require_sizes(
        option("floor", True), "Add them to the reference.", targets.segment
    )
    return float(getattr(summarise(judge_fixed_box(targets)), ranking.metric.key))


def _published(ranking: Ranking) -> list[dict[str, Any]]:
    rows = published.comparable_rows(ranking.targets)
    if not rows or not ranking.is_whole or ranking.metric.key != "box_accuracy":
        raise InputError(
            "published figures compare only with macro box accuracy on the official "
            "validation split, or its estimate from a sample, at IoU 0.5 and with the usual "
            "vocabulary",
            remedy="Leave out " + option("published", True) + ".",
        )
    return rows
