"""The page of `validate-worker`: the verdict, the rule, and each attempt's misses."""

from collections.abc import Sequence
from functools import partial

from ycbb.campaign.pages import drawings, tables
from ycbb.campaign.pages.pictures import Pictures
from ycbb.core.errors import counted
from ycbb.core.messages import Message
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import GoldScore
from ycbb.quality.feedback import HIT, NOT_COUNTED, Finding
from ycbb.quality.gate import Gate
from ycbb.report.pages import Section, page
from ycbb.report.tables import Table

_MOST_DRAWINGS = 5000
KEY = {
    "gold matched": "Gold, found",
    "gold unmatched": "Gold, missed",
    "worker matched": "Worker, right",
    "worker unmatched": "Worker, wrong",
    "gold uncounted": "Not counted",
}


def gold_page(
    check: GoldCheck, gate: Gate, rule: str, pictures: Pictures, warnings: Sequence[Message]
) -> str:
    """`rule` says in words what each box must do."""
    faulty = [k for k, each in enumerate(check.attempts) if each.feedback]
    faulty.sort(key=lambda k: check.attempts[k].passed)
    share = max(_MOST_DRAWINGS // max(len(faulty), 1), 1)
    chosen = {k: drawings.within(_in_faulty_frames(check.findings(k)), share) for k in faulty}
    places = (each.place for findings in chosen.values() for each in findings)
    painter = drawings.Painter(check.sizes, pictures.load(places, drawings.SIDE_PX))
    groups = []
    for k, findings in chosen.items():
        attempt = check.attempts[k]
        drawn = []
        for segment, own in drawings.by_segment(findings).items():
            layers = drawings.layers_of(own, partial(sentence_on, least_iou=check.rule.iou))
            for layer in layers:
                layer.title = "{}, segment {}, {}".format(*segment, layer.title)
            drawn.append(painter.draw(segment, layers))
        result = f"{tables.verdict(attempt, gate)}, {counted(attempt.misses, 'miss')}"
        note = "The pictures show the frames that have a miss."
        if (count := sum(each.is_miss for each in findings)) < len(attempt.feedback):
            note = f"{count:,} of these {len(attempt.feedback):,} mistakes are drawn."
        title = f"{attempt.worker} on {attempt.clip}: {result}"
        groups.append((Section(title, note, tables.feedback_table(attempt)), drawn))
    return page(
        "Gold check",
        f"The rule is that each box must {rule}.",
        [Section.of(_attempts_table(check, gate), wide=True)],
        [*warnings, *pictures.warnings],
        "misses.html",
        verdict=tables.qualification(gate),
        groups=groups,
        images=painter.images,
        key=KEY,
    )


def _in_faulty_frames(findings: list[Finding]) -> list[Finding]:
    faulty = {each.place for each in findings if each.is_miss}
    return [each for each in findings if each.place in faulty]


def _attempts_table(check: GoldCheck, gate: Gate) -> Table:
    plain = tables.attempts_table(check.attempts, gate)
    scores = {key: GoldScore.of(own).worked_out for key, own in check.by_batch.items()}
    keys = ((each.worker, each.batch) for each in check.attempts)
    rows = [
        [*row, scores[key], gate.by_batch[key].outcome.value]
        for row, key in zip(plain.rows, keys, strict=True)
    ]
    headings = [*plain.headings, "Gold score in the batch", "Verdict in the batch"]
    return Table(plain.title, headings, rows)


def sentence_on(finding: Finding, least_iou: float) -> str | None:
    if finding.outcome == NOT_COUNTED:
        return None
    label = finding.gold_label or finding.worker_label or "object"
    words = "right" if finding.outcome == HIT else finding.reason(least_iou)
    overlap = "" if finding.iou is None else f" (IoU {finding.iou:.3f})"
    return f"{label}: {words}{overlap}"
