"""Which answers take part in a merge, and which of those are sound."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Ints, Objects, objects, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed
from ycbb.core.grouping import factorize, group_mean, group_rows, join
from ycbb.core.messages import Message
from ycbb.core.tables import CANCELLED, GOLD, PREDICTION, REJECTED
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality import flags
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.clustering import SAME_OBJECT_IOU
from ycbb.quality.copying import find_copies
from ycbb.quality.evidence import ACCEPT, REJECT, UNTESTED, Bar, standings
from ycbb.quality.matching import Matching
from ycbb.quality.roster import worker_names
from ycbb.quality.starting_boxes import StartingBoxes
from ycbb.quality.times import Clock

UNQUALIFIED = "unqualified"
_LEAST_SHARE_ON_OBJECTS = 0.3


@dataclass(frozen=True, eq=False)
class Selection:
    used: Bools
    sound: Bools
    """Those used, unless their worker failed the gold and no person accepted them."""
    matching: Matching
    """Of the answers that are used."""
    left_out: dict[str, Bools]
    """By reason. Each answer is marked for one at most."""
    barred: set[str]
    """Workers whose word must not overrule others', so that they cannot verify."""
    warnings: list[Message]
    is_idle: Bools
    """For each answer that is used, whether its worker leaves wrong starting boxes untouched."""


def select(
    work: Dataset,
    vocabulary: Vocabulary,
    check: GoldCheck | None,
    bar: Bar,
    start: Dataset | None,
    decided: Mapping[int, str],
) -> Selection:
    """An answer that a person accepted is used, unless they accepted a later one of it too."""
    status, names = work.answers.status, objects(worker_names(work))
    accepted, rejected = (
        np.isin(np.arange(len(names)), [row for row in decided if decided[row] == wanted])
        for wanted in (ACCEPT, REJECT)
    )
    left_out = {name: status == name for name in (GOLD, PREDICTION, CANCELLED)}
    left_out[REJECTED] = (((status == REJECTED) & ~accepted) | rejected) & work.answers.is_work
    used = ~np.any(list(left_out.values()), axis=0)
    by_gold = _Standings(work, names, check, bar)
    failed = by_gold.failed & ~accepted
    if check:
        left_out[UNQUALIFIED] = used & ~accepted & by_gold.worthless
        used = used & ~left_out[UNQUALIFIED]
    left_out["superseded"], warnings = _superseded(work, used, accepted * 1 - failed)
    used = used & ~left_out["superseded"]
    if check:
        trusted = used & ~failed & (accepted | ~by_gold.has_slipped)
        outnumbered = _outnumbered(work, used & failed & by_gold.misleads, trusted)
        left_out[UNQUALIFIED], used = left_out[UNQUALIFIED] | outnumbered, used & ~outnumbered

    matching = Matching(work.select(answers=used), vocabulary, start)
    if (
        check
        and (
            against := _contradicting(matching, (failed & by_gold.misleads)[used], trusted[used])
        ).any()
    ):
        left_out[UNQUALIFIED][np.flatnonzero(used)[against]] = True
        used = used & ~left_out[UNQUALIFIED]
        matching = Matching(work.select(answers=used), vocabulary, start)
    rows = np.flatnonzero(used)
    copies = find_copies(matching, factorize(names)[0][rows], np.ones(len(rows), bool))
    # A copy is no second opinion. Of twins that nothing tells apart, one keeps its vote.
    source, vouched = copies.source, accepted[rows]
    is_second = (source[source] < 0) | (source < np.arange(len(source)))
    left_out["copied"] = np.isin(np.arange(len(names)), rows[(source >= 0) & is_second & ~vouched])
    if left_out["copied"].any():
        used = used & ~left_out["copied"]
        matching = Matching(work.select(answers=used), vocabulary, start)
    if check and (untested := int((used & ~accepted & ~failed & ~by_gold.tested).sum())):
        warnings.append(
            Message(
                "untested workers",
                f"Merged {counted(untested, 'answer')} by workers who met no gold in their batch. "
                "They are weighed by their agreement with the others.",
            )
        )
    unfit = failed | left_out[REJECTED]
    barred = set(names[unfit]) - set(names[work.answers.is_work & ~unfit])
    barred = (barred | set(names[by_gold.rejected])) - set(names[accepted])
    is_idle = (_idle(work, vocabulary, check, start) & ~accepted)[used]
    warnings += copies.warnings
    if is_idle.any():
        warnings.append(
            Message(
                "idle workers",
                f"The starting boxes that {listed(sorted(set(names[used][is_idle])))} left as "
                "they were count only where nobody else answered, since those workers left wrong "
                "ones too.",
            )
        )
    return Selection(used, used & ~failed, matching, left_out, barred, warnings, is_idle)


def _idle(
    work: Dataset, vocabulary: Vocabulary, check: GoldCheck | None, start: Dataset | None
) -> Bools:
    """The answers of the workers who get the flag `untouched`."""
    idle, is_work = np.zeros(len(work.answers), bool), work.answers.is_work
    if start is not None and is_work.any():
        work = work.select(answers=is_work)
        worker, _ = factorize(worker_names(work))
        gold, least_iou = (check.gold, check.rule.iou) if check else (None, 0.5)
        is_peer = work.answers.status != REJECTED
        counts = StartingBoxes(start, work, vocabulary).wrong_ones(gold, is_peer, least_iou)
        idle[is_work] = np.isin(worker, worker[flags.untouched(*counts, worker)])
    return idle


class _Standings:
    """What the gold shows about each answer's worker, in the answer's batch."""

    def __init__(self, work: Dataset, names: Objects, check: GoldCheck | None, bar: Bar) -> None:
        by_batch = standings(check, bar) if check else {}
        group, keys = factorize(zip(names, work.answers.batch, strict=True))
        # Someone who met no gold in a batch is known by their other batches.
        elsewhere = {worker for (worker, _), each in by_batch.items() if each.failed}
        elsewhere -= {worker for (worker, _), each in by_batch.items() if each.verdict == ACCEPT}
        failed = [by_batch[key].failed if key in by_batch else key[0] in elsewhere for key in keys]
        rejected = [by_batch.get(key, UNTESTED).verdict == REJECT for key in keys]
        attempts = check.attempts if check else []
        slipped = {each.worker for each in attempts if not (each.passed or each.pooled)}
        self.tested, self.failed, self.rejected, self.has_slipped = (
            np.array(marks, bool)[group]
            for marks in (
                [key in by_batch for key in keys],
                failed,
                rejected,
                [worker in slipped for worker, _ in keys],
            )
        )
        if check is None:
            return
        overlap = check.track_iou
        is_near = np.where(np.isnan(overlap), np.nan, overlap >= SAME_OBJECT_IOU)
        on_objects = group_mean(group[work.tracks.answer], is_near, len(keys))[group]
        is_poor = np.array([not each.passed and each.score < bar.score for each in attempts], bool)
        poor_try = check.is_practice & take_or(is_poor, check.answer_attempt, False)
        self.worthless = (self.rejected & (on_objects < _LEAST_SHARE_ON_OBJECTS)) | poor_try
        """Someone who is only imprecise, or who omits objects, still helps."""
        self.misleads = self.has_slipped | (on_objects < 0.5)
        """An image that lacks some objects takes nothing from the rest. A clip may."""


def _outnumbered(work: Dataset, doubtful: Bools, trusted: Bools) -> Bools:
    """Beside as many trusted answers, doubtful ones add little, and could tip an even vote."""
    answers = work.answers
    task, _ = group_rows(answers.segment, answers.start_frame, answers.stop_frame)
    return np.asarray(doubtful & (np.bincount(task, trusted) >= np.bincount(task, doubtful))[task])


def _contradicting(matching: Matching, doubtful: Bools, trusted: Bools) -> Bools:
    """Doubtful answers that lack a trusted one's object, and have one of its class elsewhere."""
    dataset, cluster = matching.dataset, matching.cluster
    answer = dataset.tracks.answer
    kind, _ = group_rows(dataset.track_segment, matching.track_class)
    vouched = np.flatnonzero(trusted[answer])
    lone = np.flatnonzero(doubtful[answer] & ~np.isin(cluster, cluster[vouched]))
    own, other = join(kind[lone], kind[vouched])
    author, width = answer[lone[own]], len(cluster) + 1
    has_it_too = np.isin(author * width + cluster[vouched[other]], answer * width + cluster)
    return np.isin(np.arange(len(doubtful)), author[~has_it_too])


def _superseded(work: Dataset, used: Bools, trust: Ints) -> tuple[Bools, list[Message]]:
    """One vote each: of a worker's most trusted answers to the same frames, the latest stands."""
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
        for row in rows[np.argsort(trust[rows], kind="stable")].tolist():
            latest[reading, task[row]] = row
    warnings = []
    if len(unsure := latest[0, latest[0] != latest[1]]):
        warnings.append(
            Message(
                "unclear order",
                f"In {counted(len(unsure), 'segment')}, such as "
                f"{work.segment_place(answers.segment[unsure[0]])}, which of a worker's answers "
                "is the latest depends on how the dates are read. The day was taken to come first.",
            )
        )
    return repeated & ~np.isin(np.arange(len(task)), latest[0]), warnings
