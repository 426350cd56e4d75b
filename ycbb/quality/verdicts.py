"""Each worker's record, and a decision on each answer."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import NormalDist, median
from typing import NamedTuple

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, plain_number, present, ratio
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.grouping import factorize, group_mean, group_sum
from ycbb.core.messages import Message, option
from ycbb.core.tables import CANCELLED
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality import flags
from ycbb.quality.agreement import answer_agreement
from ycbb.quality.attempts import Attempt, GoldCheck
from ycbb.quality.copying import find_copies
from ycbb.quality.evidence import (
    ACCEPT,
    REVIEW,
    GoldScore,
    Standing,
)
from ycbb.quality.gate import Gate
from ycbb.quality.matching import Matching

COPIED = "copied"
NEVER_MOVED = "never-moved"
TOO_FAST = "too-fast"
UNTOUCHED = "untouched"
LOW_AGREEMENT = "low-agreement"
EMPTY = "empty"
_LOW_AGREEMENT_SHARE = 0.5
_ACCURATE_SHARE = 0.95
"""A verifier has at least this share of the median accuracy of the workers with accepted work."""


@dataclass(frozen=True)
class Decision:
    answer: int
    """Its row among the answers, as they are read."""
    video: str
    segment: int
    worker: str
    batch: str | None
    assignment: str | None
    decision: str
    reason: str
    flags: list[str]
    agreement: float | None
    suggested: str
    """What the evidence says, and `reason` explains. A person's decision overrules it."""
    decided_by: str

    @classmethod
    def on(
        cls,
        work: Dataset,
        row: int,
        worker: str,
        suggested: str,
        reason: str,
        decided: Mapping[int, str],
        first: int = 0,
    ) -> "Decision":
        """The decision on one answer. The rows of `work` are numbered from `first` in `decided`."""
        video, segment = work.segment_keys[work.answers.segment[row]]
        return cls(
            answer=first + row,
            video=video,
            segment=segment,
            worker=worker,
            batch=work.answers.batch[row],
            assignment=work.answers.assignment[row],
            decision=decided.get(first + row, suggested),
            reason=reason,
            flags=[],
            agreement=None,
            suggested=suggested,
            decided_by="person" if first + row in decided else "ycbb",
        )


@dataclass(frozen=True)
class Record:
    worker: str
    answers: int
    accepted_segments: int
    attempts_until_pass: dict[str, int | None]
    """By batch; None where no attempt passed."""
    gold_boxes: int
    gold_hit_rate: float | None
    gold_hit_rate_low: float | None
    gold_hit_rate_high: float | None
    mean_iou: float | None
    agreement: float | None
    seconds_per_box: float | None
    flags: list[str]
    gold_score: float | None
    gold_scores: dict[str, GoldScore]
    """The same for each batch, as the three counts that make it."""
    gold_verdicts: dict[str, str]
    """By batch: passed, failed or untested."""
    wrong_starting_boxes: int
    wrong_starting_boxes_left: int


@dataclass(frozen=True)
class Review:
    workers: list[Record]
    """Best agreement first."""
    decisions: list[Decision]
    warnings: list[Message]
    cancelled: int
    grounds: dict[int, tuple[Standing, tuple[str, ...]]]
    """By answer, its worker's standing and the signs against it, which `reason` puts in words."""
    barred: set[str]
    """The workers who cannot verify."""

    def verifiers(self, count: int) -> list[str]:
        """Choose the accurate, unsuspected workers who have the most accepted segments."""
        able = [record for record in self.workers if record.accepted_segments]
        fit = [r for r in able if not r.flags and r.worker not in self.barred]
        has_gold = any(record.gold_boxes for record in able)
        for measure in map(attrgetter, ("gold_score", "mean_iou") if has_gold else ("agreement",)):
            known = [measure(record) for record in able if measure(record) is not None]
            fit = [r for r in fit if (measure(r) or 0) >= _ACCURATE_SHARE * median(known or [0])]
        return [r.worker for r in sorted(fit, key=lambda r: -r.accepted_segments)[:count]]


def review(gate: Gate, vocabulary: Vocabulary, start: Dataset | None) -> Review:
    """Add the flags to the gate's verdicts, and sum up each worker."""
    given = gate.work
    check = gate.check
    rows = np.flatnonzero(given.answers.is_work)
    work = given if len(rows) == len(given.answers) else given.select(answers=given.answers.is_work)
    _require_workers(work, check)
    names = gate.names[rows]
    worker, _ = factorize(names)
    signs = _Signs(Matching(work, vocabulary, start), worker, ~gate.is_rejected[rows], check, rows)

    decisions = []
    grounds = {}
    for k, row in enumerate(rows.tolist()):
        standing = gate.grounds[row]
        doubts = signs.doubts(k, names[signs.copies.source[k]])
        grounds[row] = standing, tuple(doubts)
        if doubts and standing.verdict == ACCEPT:
            suggested = REVIEW
            reasons = [*doubts.values()]
        else:
            suggested = standing.verdict
            reasons = [standing.reason, *doubts.values()]
        decision = Decision.on(given, row, names[k], suggested, "; ".join(reasons), gate.decided)
        flagged = [flag for flag in doubts if flag not in (LOW_AGREEMENT, EMPTY)]
        decisions.append(
            replace(decision, flags=flagged, agreement=plain_number(signs.agreement[k]))
        )

    records = _records(decisions, worker, signs, gate)
    warnings = [*campaign_warnings(given, check), *signs.copies.warnings]
    if check and start is not None:
        warnings += _untouched_gold(check, signs.matching, rows)
    if idle := [record.worker for record in records if UNTOUCHED in record.flags]:
        text = (
            f"{counted(len(idle), 'worker')} left wrong starting boxes untouched: {listed(idle)}."
        )
        warnings.append(Message("idle workers", text))
    cancelled = int((given.answers.status == CANCELLED).sum())
    return Review(records, decisions, warnings, cancelled, grounds, gate.barred)


def _require_workers(work: Dataset, check: GoldCheck | None) -> None:
    if not len(work.answers):
        raise InputError("there is no answer by a worker", file=work.origin.file)
    if not present(work.answers.worker).any() and not work.is_campaign and not check:
        ways = option("manifest") + " or " + option("worker_folders", True)
        raise InputError(
            "no answer names its worker",
            file=work.origin.file,
            remedy="Import the answers with " + ways + ".",
        )


def _untouched_gold(check: GoldCheck, matching: Matching, rows: Ints) -> list[Message]:
    own_boxes = group_sum(matching.answer, ~matching.is_given, len(rows))
    tries = check.answer_attempt[rows[check.is_practice[rows] & (own_boxes == 0)]]
    if not (free := sum(check.attempts[each].qualifies for each in tries if each >= 0)):
        return []
    text = (
        f"{counted(free, 'attempt')} passed with the starting boxes as they were, which shows "
        "little. Choose gold clips on which the model makes mistakes."
    )
    return [Message("gold left untouched", text)]


class _Signs:
    """What speaks against each answer, apart from its worker's standing."""

    def __init__(
        self, matching: Matching, worker: Ints, is_peer: Bools, check: GoldCheck | None, rows: Ints
    ) -> None:
        self.matching = matching
        self.agreement = answer_agreement(matching, worker, is_peer)
        of_peers = self.agreement[is_peer & present(self.agreement)]
        self._usual = float(np.median(of_peers)) if len(of_peers) else np.nan
        self.copies = find_copies(matching, worker, is_peer)
        self.wrong = self.left = np.zeros(len(worker), int)
        if matching.starting:
            gold, least_iou = (check.gold, check.rule.iou) if check else (None, 0.5)
            self.wrong, self.left = matching.starting.wrong_ones(gold, is_peer, least_iou)
        # Where the gold has judged an answer, the other workers' opinion adds nothing.
        unjudged = ~check.is_practice[rows] & (check.answer_attempt[rows] < 0) if check else True
        self._marked = {
            COPIED: self.copies.source >= 0,
            NEVER_MOVED: flags.never_moved(matching, worker, is_peer),
            TOO_FAST: flags.too_fast(matching, worker),
            UNTOUCHED: flags.untouched(self.wrong, self.left, worker),
            LOW_AGREEMENT: (self.agreement < _LOW_AGREEMENT_SHARE * self._usual) & unjudged,
            EMPTY: flags.lone_empty(matching) & unjudged,
        }
        self._any = np.any(list(self._marked.values()), axis=0)

    def doubts(self, answer: int, source: str) -> dict[str, str]:
        if not self._any[answer]:
            return {}
        wrong = counted(self.wrong[answer], "wrong starting box")
        agreement = f"{self.agreement[answer]:.2f}; {self._usual:.2f} is usual"
        words = {
            COPIED: f"its boxes are those of {source}",
            NEVER_MOVED: "its boxes never move",
            TOO_FAST: f"it took only {self.matching.dataset.answers.work_time_s[answer]:g} s",
            UNTOUCHED: f"it leaves {self.left[answer]:,} of {wrong} untouched",
            LOW_AGREEMENT: f"it agrees little with the others ({agreement})",
            EMPTY: "it is empty",
        }
        return {sign: words[sign] for sign, marked in self._marked.items() if marked[answer]}

    def seconds_per_box(self, worker: Ints) -> Floats:
        seconds = self.matching.dataset.answers.work_time_s
        owner = self.matching.answer
        timed = present(seconds)
        count = int(worker.max()) + 1
        return ratio(
            group_sum(worker[timed], seconds[timed], count),
            group_sum(worker[owner], timed[owner], count),
        )


def campaign_warnings(work: Dataset, check: GoldCheck | None) -> list[Message]:
    warnings = list(check.warnings if check else work.origin.warnings)
    if check:
        tested = {batch for _, batch in check.by_batch}
        batches = work.answers.batch[work.answers.is_work]
        for batch, count in Counter(b or "(none)" for b in batches if b not in tested).items():
            text = (
                f"No attempt at a gold clip was judged in batch {batch}, so the gold says nothing "
                f"of its {counted(count, 'answer')}."
            )
            warnings.append(Message("batch without gold", text, examples=(batch,), noun="batch"))
    return warnings


def _records(
    decisions: list[Decision],
    worker: Ints,
    signs: _Signs,
    gate: Gate,
) -> list[Record]:
    check = gate.check
    outcomes = defaultdict[str, dict[str, str]](dict)
    for (name, batch), standing in gate.by_batch.items() if gate.has_gold else ():
        outcomes[name][batch or ""] = standing.outcome.value
    own = defaultdict(list)
    attempts = defaultdict(list)
    for decision in decisions:
        own[decision.worker].append(decision)
    for attempt in check.attempts if check else ():
        attempts[attempt.worker].append(attempt)
    agreement = group_mean(worker, signs.agreement, len(own))
    pace = signs.seconds_per_box(worker)
    wrong = np.bincount(worker, signs.wrong)
    left = np.bincount(worker, signs.left)
    records = []
    for k, (name, theirs) in enumerate(own.items()):
        tried = attempts[name]
        boxes, rate, low, high, mean_iou = _on_gold(tried)
        work = [each for each in theirs if not (check and check.is_practice[each.answer])]
        records.append(
            Record(
                worker=name,
                answers=len(theirs),
                accepted_segments=len({(d.video, d.segment) for d in work if d.decision == ACCEPT}),
                attempts_until_pass=_attempts_until_pass(tried),
                gold_boxes=boxes,
                gold_hit_rate=rate,
                gold_hit_rate_low=low,
                gold_hit_rate_high=high,
                mean_iou=mean_iou,
                agreement=plain_number(agreement[k]),
                seconds_per_box=plain_number(pace[k]),
                flags=sorted({flag for each in theirs for flag in each.flags}),
                gold_score=GoldScore.of(tried).value,
                gold_scores=scores_by_batch(tried),
                gold_verdicts=outcomes[name],
                wrong_starting_boxes=int(wrong[k]),
                wrong_starting_boxes_left=int(left[k]),
            )
        )
    return sorted(records, key=lambda r: (r.agreement is None, -(r.agreement or 0), r.worker))


class _OnGold(NamedTuple):
    boxes: int = 0
    hit_rate: float | None = None
    low: float | None = None
    high: float | None = None
    mean_iou: float | None = None


def _on_gold(attempts: list[Attempt]) -> _OnGold:
    if not (boxes := sum(each.gold_boxes for each in attempts)):
        return _OnGold()
    rate = sum(each.hits for each in attempts) / boxes
    # The frames of one object are hit or missed together, so objects are the trials.
    low, high = wilson_interval(rate, sum(each.gold_objects for each in attempts))
    summed_iou = sum((each.mean_iou or 0) * each.gold_boxes for each in attempts)
    return _OnGold(boxes, rate, low, high, summed_iou / boxes)


def scores_by_batch(attempts: Sequence[Attempt]) -> dict[str, GoldScore]:
    batches = dict.fromkeys(each.batch for each in attempts)
    return {
        batch or "": GoldScore.of([each for each in attempts if each.batch == batch])
        for batch in batches
    }


def _attempts_until_pass(attempts: list[Attempt]) -> dict[str, int | None]:
    until_pass: dict[str, int | None] = {}
    for batch in dict.fromkeys(attempt.batch for attempt in attempts):
        own = [attempt.qualifies for attempt in attempts if attempt.batch == batch]
        until_pass[batch or ""] = own.index(True) + 1 if any(own) else None
    return until_pass


def wilson_interval(rate: float, trials: int) -> tuple[float, float]:
    """95%. Written out because scipy's takes whole successes, and a share of objects is not."""
    pull = NormalDist().inv_cdf(0.975) ** 2 / trials
    centre = rate + pull / 2
    spread = (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5
    return max((centre - spread) / (1 + pull), 0.0), min((centre + spread) / (1 + pull), 1.0)
