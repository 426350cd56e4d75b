"""Attempts, workers and decisions as tables."""

from collections import Counter
from collections.abc import Callable, Sequence

from ycbb.core.errors import counted, listed, runs
from ycbb.core.messages import option
from ycbb.quality.attempts import Attempt
from ycbb.quality.evidence import ACCEPT, REJECT, REVIEW, Bar, Outcome
from ycbb.quality.feedback import Miss
from ycbb.quality.gate import Gate
from ycbb.quality.verdicts import Decision, Record, Review
from ycbb.report.tables import Block, Table, number, percent

_FULL_FEEDBACK_ATTEMPTS = 3
_MOST_LISTED_ATTEMPTS = 5
_MOST_RUNS = 8
TERMS = {
    "Accepted segments": "Segments with an accepted answer, not counting gold clips.",
    "Verdict on the gold": "By batch. A worker passed if they passed a gold clip, or if their "
    "score on gold images is surely over the bar. They are untested if they met no gold, or too "
    "little to tell. Of those who failed, only the clearly bad are rejected.",
    "Gold score": "F1: twice the matched boxes, over the gold's boxes plus the worker's. The best "
    "try at each clip counts, and the percentage is rounded down.",
    "Attempts until a pass": "How many tries the worker needed at each batch's gold clip. Where "
    "the gold is still images, the gold score decides the verdict instead.",
    "Gold hit rate (95% interval)": "The share of gold boxes that were matched, in all tries.",
    "Mean IoU": (
        "The area that a gold box and the worker's box share, divided by the area "
        "that they cover together."
    ),
    "Agreement": "With other workers' answers to the same frames, from 0 for nothing in common to "
    "1 for the same boxes. Rejected answers are nobody's peers.",
    "Seconds a box": "The time spent, divided by the number of boxes drawn.",
    "Wrong starting boxes left": (
        "How many wrong starting boxes the worker left untouched, of those that they were shown."
    ),
    "Flags": "Signs for a person to weigh. A flag by itself never rejects any work.",
    "copied": "An answer is the same as an earlier one by another worker, to the pixel.",
    "never-moved": "Boxes stand still while others' move, or one box recurs on many images.",
    "too-fast": "Far quicker than boxes can be drawn.",
    "untouched": "Wrong starting boxes were mostly left as they were.",
}


def verdict(attempt: Attempt, gate: Gate) -> str:
    """A clip is passed or failed by the rule, and images by the worker's score on them all."""
    if attempt.pooled:
        return gate.by_batch[attempt.worker, attempt.batch].outcome.value
    if attempt.inconclusive and attempt.passed:
        return "too little gold to tell"
    return "passed" if attempt.passed else "failed"


def qualification(gate: Gate) -> str:
    """Each worker counts once, by their worst batch."""
    failed = gate.workers_who(Outcome.FAILED)
    untested = gate.workers_who(Outcome.UNTESTED) - failed
    passed = gate.workers_who(Outcome.PASSED) - failed - untested
    heading = "FAILED" if failed else "UNTESTED" if untested else "PASSED"
    everyone = counted(len(passed | failed | untested), "worker")
    text = f"{heading}: of {everyone}, {len(passed):,} passed"
    if failed:
        text += f"; {len(failed):,} failed ({listed(sorted(failed))})"
    if untested:
        text += f"; {len(untested):,} untested ({listed(sorted(untested))})"
    return f"{text}."


def attempts_table(attempts: Sequence[Attempt], gate: Gate) -> Table:
    rows = [
        [a.worker, a.batch or "–", a.clip, f"{a.gold_boxes:,}", f"{a.misses:,}", verdict(a, gate)]
        for a in attempts
    ]
    return Table("Attempts", ["Worker", "Batch", "Clip", "Gold boxes", "Misses", "Result"], rows)


def feedback_table(attempt: Attempt) -> Table:
    """A row for each object and reason, with the frames as runs."""
    alike: dict[tuple[str, str, str], list[Miss]] = {}
    for miss in attempt.feedback:
        name = f"{'added' if miss.object is None else miss.object} ({miss.label})"
        place = f"{miss.video}, segment {miss.segment}"
        alike.setdefault((place, name, miss.reason), []).append(miss)
    rows = [
        [place, name, runs(sorted({m.frame for m in own}), _MOST_RUNS), _overlaps(own), reason]
        for (place, name, reason), own in alike.items()
    ]
    return Table(
        f"Misses of {attempt.worker} on {attempt.clip}",
        ["Video", "Object", "Frames", "IoU", "Reason"],
        rows,
    )


def _overlaps(misses: Sequence[Miss]) -> str:
    known = [miss.iou for miss in misses if miss.iou is not None]
    ends = (number(end(known, default=None), 3) for end in (min, max))
    return " to ".join(dict.fromkeys(ends))


def gold_blocks(attempts: Sequence[Attempt], gate: Gate) -> list[Block]:
    """Of many attempts, only those of workers who did not pass have their misses listed."""
    shown = [attempt for attempt in attempts if attempt.feedback]
    if len(attempts) > _FULL_FEEDBACK_ATTEMPTS:
        shown = [
            each
            for each in shown
            if gate.by_batch[each.worker, each.batch].outcome != Outcome.PASSED
        ]
    blocks: list[Block] = [attempts_table(attempts, gate)]
    for feedback in map(feedback_table, shown[:_MOST_LISTED_ATTEMPTS]):
        blocks += [f"{feedback.title}:", feedback]
    if others := len(shown[_MOST_LISTED_ATTEMPTS:]):
        blocks.append(
            f"The misses of {counted(others, 'more attempt')} are not listed. The page that "
            + option("out")
            + " writes shows them, and the JSON result has them all."
        )
    return [*blocks, qualification(gate)]


def attempts_until_pass(record: Record) -> str:
    counts = record.attempts_until_pass.items()
    return "; ".join(f"{batch}: {count or 'never'}".removeprefix(": ") for batch, count in counts)


def gold_verdicts(record: Record) -> str:
    verdicts = record.gold_verdicts
    if len(set(verdicts.values())) == 1:
        return next(iter(verdicts.values()))
    return "; ".join(f"{batch}: {each}".removeprefix(": ") for batch, each in verdicts.items())


def decision_counts(decisions: Sequence[Decision]) -> dict[str, int]:
    counts = Counter(each.decision for each in decisions)
    return {name: counts[name] for name in (ACCEPT, REVIEW, REJECT)}


def review_lines(
    decisions: Sequence[Decision], review: Review, bar: Bar | None, verifiers: Sequence[str]
) -> list[str]:
    counts = "{:,} accepted, {:,} to review, {:,} rejected".format(
        *decision_counts(decisions).values()
    )
    by_person = sum(each.decided_by == "person" for each in decisions)
    lines = (
        f"Answers: {counts}.",
        bar
        and f"The bar is a gold score of {bar.score * 100:g}%, "
        f"with {bar.confidence * 100:g}% confidence.",
        by_person and f"Kept {counted(by_person, 'decision')} that a person made.",
        review.cancelled and f"Left out {counted(review.cancelled, 'cancelled answer')}.",
        verifiers and f"Verifiers: {', '.join(verifiers)}",
    )
    return [str(line) for line in lines if line]


def gold_scores(record: Record, with_sums: bool) -> str:
    """Give the score of each batch, on which its verdict rests."""
    texts = {
        batch: score.worked_out if with_sums else score.percent
        for batch, score in record.gold_scores.items()
    }
    if len(texts) == 1:
        return next(iter(texts.values()))
    return "; ".join(f"{batch}: {text}" for batch, text in texts.items()) or "–"


def workers_table(records: Sequence[Record], *, with_sums: bool = False) -> Table:
    columns: dict[str, Callable[[Record], str]] = {
        "Worker": lambda r: r.worker,
        "Answers": lambda r: f"{r.answers:,}",
        "Accepted segments": lambda r: f"{r.accepted_segments:,}",
    }
    if any(record.gold_verdicts for record in records):
        columns["Verdict on the gold"] = gold_verdicts
    if any(record.gold_boxes for record in records):
        columns |= {
            "Gold score": lambda r: gold_scores(r, with_sums),
            "Attempts until a pass": lambda r: attempts_until_pass(r) or "–",
            "Gold hit rate (95% interval)": _hit_rate,
            "Mean IoU": lambda r: number(r.mean_iou),
        }
    columns["Agreement"] = lambda r: number(r.agreement)
    if any(record.seconds_per_box is not None for record in records):
        columns["Seconds a box"] = lambda r: number(r.seconds_per_box, 1)
    if any(record.wrong_starting_boxes for record in records):
        columns["Wrong starting boxes left"] = lambda r: (
            f"{r.wrong_starting_boxes_left:,} of {r.wrong_starting_boxes:,}"
        )
    columns["Flags"] = lambda r: ", ".join(r.flags)
    return Table(
        "Workers", list(columns), [[cell(r) for cell in columns.values()] for r in records]
    )


def _hit_rate(record: Record) -> str:
    rate, low, high = (
        percent(value, 0)
        for value in (record.gold_hit_rate, record.gold_hit_rate_low, record.gold_hit_rate_high)
    )
    return f"{rate} ({low} to {high})" if record.gold_boxes else "–"


def decisions_table(decisions: Sequence[Decision]) -> Table:
    rows = [
        [d.worker, d.video, str(d.segment), d.decision, d.decided_by, d.reason] for d in decisions
    ]
    return Table(
        "Answers not accepted",
        ["Worker", "Video", "Segment", "Decision", "Decided by", "Reason"],
        rows,
    )
