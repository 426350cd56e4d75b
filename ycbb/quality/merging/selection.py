"""Which answers take part in a merge."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median

import numpy as np

from ycbb.core.arrays import Bools, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.grouping import factorize
from ycbb.core.tables import CANCELLED, GOLD, PREDICTION, REJECTED
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality.copying import find_copies
from ycbb.quality.evidence import ACCEPT, REJECT, Bar, standings
from ycbb.quality.gold import GoldCheck
from ycbb.quality.matching import Matching
from ycbb.quality.roster import worker_names
from ycbb.quality.times import Clock

_LEAST_PRECISION_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Selection:
    used: Bools
    matching: Matching
    """Of the answers that are used."""
    left_out: dict[str, Bools]
    """By reason. Each answer is marked for one at most."""
    warnings: list[str]


def select(
    work: Dataset,
    vocabulary: Vocabulary,
    check: GoldCheck | None,
    bar: Bar,
    start: Dataset | None,
    decided: Mapping[int, str],
) -> Selection:
    """An answer that a person accepted is used, unless they accepted a later one of it too."""
    status, names = work.answers.status, worker_names(work)
    accepted, rejected = (
        np.isin(np.arange(len(names)), [row for row in decided if decided[row] == wanted])
        for wanted in (ACCEPT, REJECT)
    )
    left_out = {name: status == name for name in (GOLD, PREDICTION, CANCELLED)}
    left_out[REJECTED] = ((status == REJECTED) & ~accepted) | rejected
    used = ~np.any(list(left_out.values()), axis=0)
    left_out[REJECTED] &= ~(left_out[GOLD] | left_out[PREDICTION] | left_out[CANCELLED])
    if check:
        left_out["unqualified"] = used & ~accepted & _unqualified(work, names, check, bar)
        used = used & ~left_out["unqualified"]
    left_out["superseded"], warnings = _superseded(work, used, accepted)
    used = used & ~left_out["superseded"]

    matching, rows = Matching(work.select(answers=used), vocabulary, start), np.flatnonzero(used)
    copies = find_copies(matching, factorize(names)[0][rows], np.ones(len(rows), bool))
    # A copy is no second opinion. Of twins that nothing tells apart, one keeps its vote.
    source, vouched = copies.source, accepted[rows]
    is_second = (source[source] < 0) | (source < np.arange(len(source)))
    left_out["copied"] = np.isin(np.arange(len(names)), rows[(source >= 0) & is_second & ~vouched])
    if left_out["copied"].any():
        used = used & ~left_out["copied"]
        matching = Matching(work.select(answers=used), vocabulary)
    if check:
        tested = [key in check.by_batch for key in zip(names, work.answers.batch, strict=True)]
        if untested := int((used & ~accepted & ~np.array(tested, bool)).sum()):
            warnings.append(
                f"Merged {counted(untested, 'answer')} by workers who met no gold in their batch. "
                "They are weighed by their agreement with the others."
            )
    return Selection(used, matching, left_out, [*warnings, *copies.warnings])


def _unqualified(work: Dataset, names: list[str], check: GoldCheck, bar: Bar) -> Bools:
    """Work by those whose boxes the gold shows to be bad, and poor tries at a clip.

    Boxes are bad if they are mostly wrong, or if their worker failed the clips and is also much
    less often right than the others who tried. Someone who only omits objects still helps.
    """
    by_batch = standings(check, bar)
    precision = {
        key: sum(each.hits for each in tried) / max(sum(each.drawn_boxes for each in tried), 1)
        for key, tried in check.by_batch.items()
    }
    in_batch = defaultdict(list)
    for (_, batch), value in precision.items():
        in_batch[batch].append(value)
    usual = {batch: median(values) for batch, values in in_batch.items()}
    bad = {
        key
        for key, tried in check.by_batch.items()
        if by_batch[key].draws_wrongly
        or (
            by_batch[key].verdict != ACCEPT
            and not any(each.pooled or each.passed for each in tried)
            and precision[key] < _LEAST_PRECISION_SHARE * usual[key[1]]
        )
    }
    is_poor = [not attempt.passed and attempt.score < bar.score for attempt in check.attempts]
    poor_try = check.is_practice & take_or(np.array(is_poor, bool), check.answer_attempt, False)
    is_bad = [key in bad for key in zip(names, work.answers.batch, strict=True)]
    return np.asarray(np.array(is_bad, bool) | poor_try)


def _superseded(work: Dataset, used: Bools, accepted: Bools) -> tuple[Bools, list[str]]:
    """One vote each: a worker's latest answer to the same frames stands."""
    answers = work.answers
    task, tasks = factorize(
        zip(answers.worker, answers.segment.tolist(), answers.start_frame.tolist(), strict=True)
    )
    repeated = used & (np.bincount(task, used)[task] > 1) & answers.worker.astype(bool)
    if not repeated.any():
        return repeated, []
    clock, latest = Clock(answers), np.full((2, len(tasks)), -1)
    for reading in (0, 1):
        rows = clock.in_order(np.flatnonzero(repeated), reading)
        for row in rows[np.argsort(accepted[rows], kind="stable")].tolist():
            latest[reading, task[row]] = row
    warnings = []
    if len(unsure := latest[0, latest[0] != latest[1]]):
        warnings.append(
            f"In {counted(len(unsure), 'segment')}, such as "
            f"{work.segment_place(answers.segment[unsure[0]])}, which of a worker's answers is the "
            "latest depends on how the dates are read. The day was taken to come first."
        )
    return repeated & ~np.isin(np.arange(len(task)), latest[0]), warnings
