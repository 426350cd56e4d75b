"""The page of `validate-worker`."""

from collections.abc import Mapping, Sequence

from ycbb.campaign.pages import drawings, tables
from ycbb.campaign.pages.pictures import Pictures
from ycbb.core.errors import counted
from ycbb.quality.evidence import UNTESTED, Bar, Standing
from ycbb.quality.gold import GoldCheck
from ycbb.report.pages import Section, page
from ycbb.report.tables import Table

_MOST_DRAWINGS = 5000


def gold_page(
    check: GoldCheck,
    standings: Mapping[tuple[str, str | None], Standing],
    bar: Bar,
    pictures: Pictures,
    warnings: Sequence[str],
) -> str:
    attempts = sorted(
        (each for each in check.attempts if each.feedback), key=lambda each: each.passed
    )
    share = max(_MOST_DRAWINGS // max(len(attempts), 1), 1)
    chosen = [drawings.by_frame(attempt.feedback, share) for attempt in attempts]
    loaded = pictures.load((place for frames in chosen for place in frames), drawings.SIDE_PX)
    painter, groups = drawings.Painter(check.sizes, loaded), []
    for attempt, frames in zip(attempts, chosen, strict=True):
        result = f"{tables.verdict(attempt)}, {counted(attempt.misses, 'miss')}"
        heading = f"{attempt.worker} on {attempt.clip}: {result}"
        note = drawings.omitted(attempt.feedback, frames)
        groups.append((heading, note, [painter.draw(*each) for each in frames.items()]))
    plain = tables.attempts_table(check.attempts)
    verdicts = (standings.get((a.worker, a.batch), UNTESTED).verdict for a in check.attempts)
    rows = [[*row, verdict] for row, verdict in zip(plain.rows, verdicts, strict=True)]
    table = Table(plain.title, [*plain.headings, "Verdict on the gold"], rows)
    note = (
        "The result is that of the pass rule. The verdict is the workers command's, on all of a "
        f"worker's uncontested gold in the batch, with a bar of {bar.score * 100:g}%."
    )
    return page(
        "Gold check",
        tables.qualification(check),
        [Section.of(table, note, wide=True)],
        [*warnings, *pictures.warnings],
        "misses.html",
        groups=groups,
        images=painter.images,
        drawer="Worker",
    )
