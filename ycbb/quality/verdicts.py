"""Each worker's record, and a decision on each answer."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ycbb.core.arrays import plain_number, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.grouping import factorize, group_mean, group_sum
from ycbb.core.tables import GOLD, REJECTED
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality import flags
from ycbb.quality.agreement import answer_agreement
from ycbb.quality.gold import Attempt, GoldCheck, worker_names
from ycbb.quality.matching import Matching

ACCEPT, REVIEW, REJECT = "accept", "review", "reject"
NO_PASS, COPIED, NEVER_MOVED, TOO_FAST = "no-pass", "copied", "never-moved", "too-fast"
_LEAST_GOLD_TO_REJECT = 5
_LOW_AGREEMENT_SHARE = 0.5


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


@dataclass(frozen=True)
class Review:
    workers: list[Record]
    """Best agreement first."""
    decisions: list[Decision]
    warnings: list[str]

    @property
    def decision_counts(self) -> dict[str, int]:
        counts = Counter(each.decision for each in self.decisions)
        return {name: counts[name] for name in (ACCEPT, REVIEW, REJECT)}

    def verifiers(self, count: int) -> list[str]:
        """The paper's rule: the workers with the most accepted segments. Agreement breaks ties."""
        ranked = sorted(self.workers, key=lambda record: -record.accepted_segments)
        return [record.worker for record in ranked[:count] if record.accepted_segments]


def review(work: Dataset, check: GoldCheck | None, vocabulary: Vocabulary) -> Review:
    answers = work.answers
    if not present(answers.worker).any() and not work.is_campaign:
        remedy = "Import the answers with `manifest=` or `worker_folders=True`."
        raise InputError("no answer names its worker", file=work.origin.file, remedy=remedy)
    names = worker_names(work)
    worker, roster = factorize(names)
    matching = Matching(work, vocabulary)
    agreement = answer_agreement(matching, worker)
    usual = float(np.nanmedian(agreement)) if present(agreement).any() else np.nan
    source = flags.copied_from(matching, worker)
    signs = {
        COPIED: source >= 0,
        NEVER_MOVED: flags.never_moved(matching, worker),
        TOO_FAST: flags.too_fast(matching, worker),
    }

    decisions = []
    for row in np.flatnonzero(answers.status != GOLD).tolist():
        reasons = {
            COPIED: f"its boxes are those of {names[source[row]]}",
            NEVER_MOVED: "its boxes never move",
            TOO_FAST: f"it took only {answers.work_time_s[row]:g} s",
        }
        raised = [flag for flag, marked in signs.items() if marked[row]]
        doubts = [reasons[flag] for flag in raised]
        if agreement[row] < _LOW_AGREEMENT_SHARE * usual and not (check and check.is_practice[row]):
            doubts.append(
                f"it agrees little with the others ({agreement[row]:.2f}; {usual:.2f} is usual)"
            )
        verdict, reason = ACCEPT, "no gold was given, and nothing speaks against it"
        if check:
            verdict, reason = _by_gold(check.by_batch.get((names[row], answers.batch[row]), []))
            if verdict != ACCEPT and not check.is_practice[row]:
                raised.insert(0, NO_PASS)
        if answers.status[row] == REJECTED:
            verdict, reason = REJECT, "the requester has already rejected it"
        if doubts:
            reason = "; ".join(doubts if verdict == ACCEPT else [reason, *doubts])
            verdict = REVIEW if verdict == ACCEPT else verdict
        video, number = work.segment_keys[answers.segment[row]]
        facts = names[row], answers.batch[row], answers.assignment[row]
        decisions.append(
            Decision(
                row, video, number, *facts, verdict, reason, raised, plain_number(agreement[row])
            )
        )

    timed = present(answers.work_time_s)
    seconds = group_sum(worker[timed], answers.work_time_s[timed], len(roster))
    boxes = group_sum(worker[matching.answer], timed[matching.answer], len(roster))
    mean_agreement = group_mean(worker, agreement, len(roster))
    own, attempts = defaultdict(list), defaultdict(list)
    for decision in decisions:
        own[decision.worker].append(decision)
    for attempt in check.attempts if check else ():
        attempts[attempt.worker].append(attempt)
    records = [
        _record(
            own[name],
            attempts[name],
            check,
            mean_agreement[k],
            seconds[k] / boxes[k] if boxes[k] else np.nan,
        )
        for k, name in enumerate(roster)
        if own[name]
    ]
    records.sort(
        key=lambda record: (record.agreement is None, -(record.agreement or 0), record.worker)
    )
    return Review(records, decisions, campaign_warnings(work, check))


def campaign_warnings(work: Dataset, check: GoldCheck | None) -> list[str]:
    warnings = list(check.warnings if check else work.origin.warnings)
    if work.is_campaign and not present(work.answers.worker).any():
        warnings.append(
            "No answer names its worker, so each file counts as one. Import the answers with "
            "`worker_folders=True` or `manifest=`."
        )
    if check:
        tested = {batch for _, batch in check.by_batch}
        batches = work.answers.batch[work.answers.status != GOLD]
        warnings += [
            f"No attempt at a gold clip was judged in batch {batch or '(none)'}, so none of its "
            f"{counted(count, 'answer')} is qualified."
            for batch, count in Counter(b for b in batches if b not in tested).items()
        ]
    return warnings


def _by_gold(attempts: list[Attempt]) -> tuple[str, str]:
    if passes := [attempt for attempt in attempts if attempt.passed]:
        thin = all(attempt.inconclusive for attempt in passes)
        return (
            ACCEPT,
            "passed the gold in this batch" + ", though on too few boxes to tell much" * thin,
        )
    if not attempts:
        return REVIEW, "has no judged attempt at the gold in this batch"
    best = min(attempts, key=lambda attempt: attempt.misses)
    failure = (
        f"failed the gold in this batch, at best with {counted(best.misses, 'miss')} on "
        f"{counted(best.gold_boxes, 'gold box')}"
    )
    if (
        sum(attempt.gold_boxes for attempt in attempts if not attempt.inconclusive)
        < _LEAST_GOLD_TO_REJECT
    ):
        return REVIEW, f"{failure}, too few to reject on"
    return REJECT, failure


def _record(
    decisions: list[Decision],
    attempts: list[Attempt],
    check: GoldCheck | None,
    agreement: float,
    pace: float,
) -> Record:
    until_pass: dict[str, int | None] = {}
    for batch in dict.fromkeys(attempt.batch for attempt in attempts):
        own = [attempt.passed for attempt in attempts if attempt.batch == batch]
        until_pass[batch or ""] = own.index(True) + 1 if any(own) else None
    boxes = sum(attempt.gold_boxes for attempt in attempts)
    rate = sum(attempt.hits for attempt in attempts) / boxes if boxes else None
    # The frames of one object are hit or missed together, so objects are the independent trials.
    low, high = (
        (None, None)
        if rate is None
        else wilson_interval(rate, sum(a.gold_objects for a in attempts))
    )
    work = [each for each in decisions if not (check and check.is_practice[each.answer])]
    return Record(
        worker=decisions[0].worker,
        answers=len(decisions),
        accepted_segments=len(
            {(each.video, each.segment) for each in work if each.decision == ACCEPT}
        ),
        attempts_until_pass=until_pass,
        gold_boxes=boxes,
        gold_hit_rate=rate,
        gold_hit_rate_low=low,
        gold_hit_rate_high=high,
        mean_iou=sum((a.mean_iou or 0) * a.gold_boxes for a in attempts) / boxes if boxes else None,
        agreement=plain_number(agreement),
        seconds_per_box=plain_number(pace),
        flags=sorted({flag for each in decisions for flag in each.flags}),
    )


def wilson_interval(rate: float, trials: int) -> tuple[float, float]:
    """95%. Written out because scipy's takes whole successes, and a share of objects is not."""
    pull = NormalDist().inv_cdf(0.975) ** 2 / trials
    centre, spread = rate + pull / 2, (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5
    return max((centre - spread) / (1 + pull), 0.0), min((centre + spread) / (1 + pull), 1.0)
