"""The page of `validate-worker`."""

from collections.abc import Sequence

from ycbb.campaign.pages import drawings, tables
from ycbb.campaign.pages.pictures import Pictures
from ycbb.core.errors import counted
from ycbb.core.messages import Message
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.feedback import Miss
from ycbb.quality.gate import Gate
from ycbb.report.pages import Section, page
from ycbb.report.tables import Table

_MOST_DRAWINGS = 5000


def gold_page(
    check: GoldCheck,
    gate: Gate,
    pictures: Pictures,
    warnings: Sequence[Message],
) -> str:
    faulty = sorted(
        (k for k, each in enumerate(check.attempts) if each.feedback),
        key=lambda k: check.attempts[k].passed,
    )
    share = max(_MOST_DRAWINGS // max(len(faulty), 1), 1)
    chosen = {k: drawings.by_frame(check.findings(k, only_misses=True), share) for k in faulty}
    loaded = pictures.load((at for frames in chosen.values() for at in frames), drawings.SIDE_PX)
    painter = drawings.Painter(check.sizes, loaded)
    groups = []
    for k, frames in chosen.items():
        attempt = check.attempts[k]
        result = f"{tables.verdict(attempt, gate)}, {counted(attempt.misses, 'miss')}"
        count = sum(map(len, frames.values()))
        total = len(attempt.feedback)
        drawn = [
            painter.draw(
                place,
                own,
                [_caption(each.as_miss(check.rule.iou)) for each in own],
                "{}, segment {}, frame {}".format(*place),
            )
            for place, own in frames.items()
        ]
        note = f"{count:,} of these {total:,} mistakes are drawn." if count < total else ""
        groups.append((f"{attempt.worker} on {attempt.clip}: {result}", note, drawn))
    plain = tables.attempts_table(check.attempts, gate)
    verdicts = (gate.by_batch[each.worker, each.batch].outcome.value for each in check.attempts)
    rows = [[*row, verdict] for row, verdict in zip(plain.rows, verdicts, strict=True)]
    table = Table(plain.title, [*plain.headings, "Verdict on the gold"], rows)
    note = "The result is that of one attempt, and the verdict is the worker's in the whole batch."
    return page(
        "Gold check",
        tables.qualification(gate),
        [Section.of(table, note, wide=True)],
        [*warnings, *pictures.warnings],
        "misses.html",
        groups=groups,
        images=painter.images,
        key={"gold": "Gold", "worker unmatched": "Worker"},
    )


def _caption(miss: Miss) -> str:
    return f"{miss.label}: {miss.reason}" + ("" if miss.iou is None else f" (IoU {miss.iou:.3f})")
