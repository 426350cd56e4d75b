"""Attempts, workers and decisions as tables."""

from collections.abc import Sequence

from ycbb.core.errors import counted
from ycbb.quality.gold import Attempt, GoldCheck
from ycbb.quality.merging.consensus import Consensus
from ycbb.quality.verdicts import Decision, Record
from ycbb.report.tables import Block, Table, number, percent

_FULL_FEEDBACK_ATTEMPTS = 3


def verdict(attempt: Attempt) -> str:
    return ("passed" if attempt.passed else "failed") + " (inconclusive)" * attempt.inconclusive


def qualification(check: GoldCheck) -> str:
    workers = {worker for worker, _ in check.by_batch}
    failed = {worker for worker, batch in check.by_batch if not check.qualified(worker, batch)}
    passes = sum(attempt.passed for attempt in check.attempts)
    return (
        f"{'FAILED' if failed else 'PASSED'}: {passes:,} of {len(check.attempts):,} attempts "
        f"passed, and {len(workers) - len(failed):,} of {len(workers):,} workers qualified in "
        "every batch they tried."
    )


def attempts_table(attempts: Sequence[Attempt]) -> Table:
    rows = [
        [a.worker, a.batch or "–", a.clip, f"{a.gold_boxes:,}", f"{a.misses:,}", verdict(a)]
        for a in attempts
    ]
    return Table("Attempts", ["Worker", "Batch", "Clip", "Gold boxes", "Misses", "Result"], rows)


def feedback_table(attempt: Attempt) -> Table:
    rows = [
        [
            f"{m.video}, segment {m.segment}",
            f"{'added' if m.object is None else m.object} ({m.label})",
            str(m.frame),
            number(m.iou, 3),
            m.reason,
        ]
        for m in attempt.feedback
    ]
    return Table(
        f"Misses of {attempt.worker} on {attempt.clip}",
        ["Video", "Object", "Frame", "IoU", "Reason"],
        rows,
    )


def gold_blocks(check: GoldCheck) -> list[Block]:
    """Of many attempts, only those of workers who did not qualify have their misses listed."""
    shown = [attempt for attempt in check.attempts if attempt.feedback]
    if len(check.attempts) > _FULL_FEEDBACK_ATTEMPTS:
        shown = [each for each in shown if not check.qualified(each.worker, each.batch)]
    blocks: list[Block] = [attempts_table(check.attempts)]
    for feedback in map(feedback_table, shown):
        blocks += [f"{feedback.title}:", feedback]
    return [*blocks, qualification(check)]


def merge_lines(
    result: Consensus, is_campaign: bool, out: object, queue: object, public: object
) -> list[str]:
    counts = result.dataset.counts()
    left_out = ", ".join(f"{count:,} {name}" for name, count in result.left_out.items() if count)
    nouns = {"segments": "segment", "tracks": "track", "boxes": "box"}
    size = ", ".join(counted(counts[key], noun) for key, noun in nouns.items())
    rates = f"{result.miss_rate:.0%} of objects, and {result.invention_rate:.0%}"
    lines = (
        f"Merged {counted(result.answers_used, 'answer')}"
        + (f", leaving out {left_out}." if left_out else "."),
        is_campaign and f"Workers miss about {rates} of what they draw is invented.",
        f"Wrote {out}: {size}." if out else f"The reference has {size}.",
        queue and f"Wrote the review queue to {queue}.",
        public and f"Wrote the public copy to {public}.",
    )
    return [str(line) for line in lines if line]


def attempts_until_pass(record: Record) -> str:
    counts = record.attempts_until_pass.items()
    return "; ".join(f"{batch}: {count or 'never'}".removeprefix(": ") for batch, count in counts)


def workers_table(records: Sequence[Record]) -> Table:
    has_gold = any(record.gold_boxes for record in records)
    headings = ["Attempts until a pass", "Gold hit rate (95% interval)", "Mean IoU"] * has_gold
    rows = []
    for r in records:
        rate = (
            f"{percent(r.gold_hit_rate, 0)} ({percent(r.gold_hit_rate_low, 0)} to "
            f"{percent(r.gold_hit_rate_high, 0)})"
        )
        gold = [
            attempts_until_pass(r) or "–",
            rate if r.gold_boxes else "–",
            number(r.mean_iou),
        ] * has_gold
        counts = f"{r.answers:,}", f"{r.accepted_segments:,}"
        rows.append(
            [
                r.worker,
                *counts,
                *gold,
                number(r.agreement),
                number(r.seconds_per_box, 1),
                ", ".join(r.flags),
            ]
        )
    return Table(
        "Workers",
        [
            "Worker",
            "Answers",
            "Accepted segments",
            *headings,
            "Agreement",
            "Seconds a box",
            "Flags",
        ],
        rows,
    )


def decisions_table(decisions: Sequence[Decision]) -> Table:
    rows = [[d.worker, d.video, str(d.segment), d.decision, d.reason] for d in decisions]
    return Table("Answers not accepted", ["Worker", "Video", "Segment", "Decision", "Reason"], rows)
