"""Which answers take part in a merge, and which of those count."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.core.arrays import Bools, Ints, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed
from ycbb.core.grouping import factorize, group_rows, rank_by
from ycbb.core.messages import Message
from ycbb.core.tables import CANCELLED, GOLD, PREDICTION, REJECTED, WHOLE_SEGMENT
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality import flags
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.copying import Copies, find_copies
from ycbb.quality.gate import Gate
from ycbb.quality.matching import MOST_COMPARED, Matching
from ycbb.quality.merging.support import Support
from ycbb.quality.roster import worker_names
from ycbb.quality.starting_boxes import StartingBoxes
from ycbb.quality.times import Clock

UNQUALIFIED = "unqualified"
"""Why an answer is left out that is a poor attempt at a gold clip."""


@dataclass(frozen=True, eq=False)
class Selection:
    used: Bools
    matching: Matching
    """Of the answers that are used, as are `support` and `is_idle`."""
    support: Support
    is_idle: Bools
    """Whether an answer's worker leaves wrong starting boxes untouched."""
    left_out: dict[str, Bools]
    """By reason. Each answer is marked for one at most."""
    warnings: list[Message]

    def among_all(self, marks: Bools) -> Bools:
        """Turn marks on the answers that are used into marks on all."""
        spread = np.zeros(len(self.used), bool)
        spread[self.used] = marks
        return spread

    @cached_property
    def counts(self) -> Bools:
        return self.among_all(self.support.counts)


def select(
    gate: Gate, vocabulary: Vocabulary, start: Dataset | None, is_settled: Bools
) -> Selection:
    """An answer that a person accepted is used, unless they accepted a later one of it too.

    Those that are `is_settled` come from an earlier merge, and need no worker to vouch for them.
    """
    work = gate.work
    check = gate.check
    accepted = gate.is_vouched_for
    left_out = {name: work.answers.status == name for name in (GOLD, PREDICTION, CANCELLED)}
    left_out[REJECTED] = gate.is_rejected
    used = work.answers.is_work & ~gate.is_rejected
    if check:
        is_poor = np.array(
            [not each.passed and each.score < gate.bar.score for each in check.attempts], bool
        )
        is_poor_try = check.is_practice & take_or(is_poor, check.answer_attempt, False)
        left_out[UNQUALIFIED] = used & is_poor_try & ~accepted
        used = used & ~left_out[UNQUALIFIED]
    trust = accepted.astype(int) + gate.is_trusted - gate.has_failed
    left_out["superseded"], warnings = _superseded(work, used, trust)
    used = used & ~left_out["superseded"]

    worker, _ = factorize(gate.names)
    matching = Matching(work.select(answers=used), vocabulary, start)
    copies = find_copies(matching, worker[used], np.ones(used.sum(), bool))
    left_out["copied"] = _copied(np.flatnonzero(used), copies, gate)
    kept = used & ~left_out["copied"]
    if (is_spare := _spare(gate, matching, used, kept, trust)).any():
        left_out[f"beyond the {MOST_COMPARED} needed"] = is_spare
    if (used & (~kept | is_spare)).any():
        used = kept & ~is_spare
        matching = Matching(work.select(answers=used), vocabulary, start)
    warnings += copies.warnings

    is_idle = (_idle(work, vocabulary, check, start) & ~accepted)[used]
    if is_idle.any():
        text = (
            f"The starting boxes that {listed(sorted(set(gate.names[used][is_idle])))} left as "
            "they were count only where nobody else answered, since those workers left wrong "
            "ones too."
        )
        warnings.append(Message("idle workers", text))
    may_agree = ~gate.has_failed & (not gate.awaits_gold)
    support = Support.of(
        matching, worker[used], (gate.is_trusted | is_settled)[used], may_agree[used]
    )
    return Selection(used, matching, support, is_idle, left_out, warnings)


def _spare(gate: Gate, matching: Matching, used: Bools, kept: Bools, trust: Ints) -> Bools:
    """Mark a crowded scene's least trusted answers, so that the rest can all be compared.

    None need go where the gold's boxes will be taken anyway.
    """
    scene = np.full(len(used), -1)
    scene[used] = matching.whole_scene
    may_go = kept.copy()
    if check := gate.check:
        gold = check.gold.answers
        is_whole = (gold.start_frame == 0) & (gold.stop_frame == WHOLE_SEGMENT)
        is_taken = is_whole & ~check.is_contested[gold.segment]
        is_attempt = check.answer_attempt >= 0
        may_go &= ~(is_attempt & take_or(is_taken, check.compared.gold_answer, False))
    rank = rank_by(group_rows(np.where(may_go, scene, -1))[0], -trust)
    return np.asarray(may_go & (rank >= MOST_COMPARED))


def _copied(rows: Ints, copies: Copies, gate: Gate) -> Bools:
    """A copy is no second opinion. Of twins that nothing tells apart, one keeps its vote."""
    source = copies.source
    is_trusted = gate.is_trusted[rows]
    is_later = source < np.arange(len(source))
    gives_way = np.where(is_trusted == is_trusted[source], is_later, is_trusted[source])
    is_second = (source[source] < 0) | gives_way
    is_copy = (source >= 0) & is_second & ~gate.is_vouched_for[rows]
    # Whoever copied, a worker who failed adds nothing by having a trusted answer's very boxes.
    ours, theirs = copies.alike
    is_copy[ours[gate.has_failed[rows[ours]] & is_trusted[theirs] & ~is_copy[theirs]]] = True
    return np.isin(np.arange(len(gate.names)), rows[is_copy])


def _idle(
    work: Dataset, vocabulary: Vocabulary, check: GoldCheck | None, start: Dataset | None
) -> Bools:
    """The answers of the workers who get the flag `untouched`."""
    idle = np.zeros(len(work.answers), bool)
    is_work = work.answers.is_work
    if start is not None and is_work.any():
        work = work.select(answers=is_work)
        worker, _ = factorize(worker_names(work))
        gold, least_iou = (check.gold, check.rule.iou) if check else (None, 0.5)
        is_peer = work.answers.status != REJECTED
        counts = StartingBoxes(start, work, vocabulary).wrong_ones(gold, is_peer, least_iou)
        idle[is_work] = np.isin(worker, worker[flags.untouched(*counts, worker)])
    return idle


def _superseded(work: Dataset, used: Bools, trust: Ints) -> tuple[Bools, list[Message]]:
    """One vote each: of a worker's most trusted answers to the same frames, the latest stands."""
    answers = work.answers
    task, tasks = factorize(
        zip(answers.worker, answers.segment.tolist(), answers.start_frame.tolist(), strict=True)
    )
    repeated = used & (np.bincount(task, used)[task] > 1) & answers.worker.astype(bool)
    if not repeated.any():
        return repeated, []
    clock = Clock(answers)
    latest = np.full((2, len(tasks)), -1)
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
