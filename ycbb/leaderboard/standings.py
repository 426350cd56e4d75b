"""Rank the entries, and write the site, Markdown and JSON."""

import json
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any
from urllib.parse import quote

from ycbb.leaderboard.board import Board, Entry
from ycbb.report.pages import page
from ycbb.report.tables import Table, markdown_text, percent
from ycbb.scoring.analysis.intervals import central_95
from ycbb.scoring.analysis.published import REPORTED

_METHOD = (
    "Ranked by macro box accuracy, with a 95% bootstrap interval over videos. "
    "≈ lists the ranks that an entry is statistically tied with: the 95% interval of their paired "
    "difference includes zero."
)
_REPORTED = "Reported by their authors on YC2-BB and not scored here, so they are not ranked."


@dataclass(frozen=True)
class Standing:
    rank: int
    entry: Entry
    tied_with: list[int]
    """Ranks."""

    @property
    def ties(self) -> str:
        return "≈ " + ", ".join(map(str, self.tied_with)) if self.tied_with else ""

    @property
    def interval(self) -> str:
        return " to ".join(map(percent, self.entry.interval))

    def to_dict(self) -> dict[str, Any]:
        entry = self.entry
        facts = entry.model_dump(
            include={"id", "sha256", "date", "signature", "interval", "per_class"}
        )
        method = entry.method.model_dump(exclude={"format_version"})
        return {"rank": self.rank, "tied_with": self.tied_with, **method, **entry.scores, **facts}


def standings(entries: list[Entry]) -> list[Standing]:
    entries = sorted(entries, key=lambda entry: (-entry.scores["box_accuracy"], entry.date))
    scores, samples = [e.scores["box_accuracy"] for e in entries], [e.samples for e in entries]
    ranks = [scores.index(score) + 1 for score in scores]

    def are_tied(a: int, b: int) -> bool:
        interval = central_95(samples[a] - samples[b])
        return a != b and interval.low <= 0 <= interval.high

    rows = range(len(entries))
    return [
        Standing(ranks[a], entries[a], sorted({ranks[b] for b in rows if are_tied(a, b)}))
        for a in rows
    ]


def standings_table(ranked: list[Standing]) -> Table:
    rows = [
        [
            str(s.rank),
            s.ties,
            m.name,
            m.authors,
            percent(s.entry.scores["box_accuracy"]),
            s.interval,
            m.supervision,
            m.proposals,
            s.entry.date[:10],
        ]
        for s in ranked
        for m in [s.entry.method]
    ]
    return Table(
        "Standings",
        [
            "Rank",
            "Tied",
            "Method",
            "Authors",
            "Box accuracy",
            "95% interval",
            "Supervision",
            "Proposals",
            "Date",
        ],
        rows,
    )


def _reported_tables() -> list[Table]:
    headings = ["Method", "Validation", "Test", "Proposals", "Source"]
    return [
        Table(
            f"Reported results, protocol: {protocol}",
            headings,
            [[r.name, f"{r.validation:g}%", f"{r.test:g}%", r.proposals, r.source] for r in rows],
        )
        for protocol, rows in groupby(REPORTED, key=lambda row: row.protocol)
    ]


def site_files(board: Board, ranked: list[Standing], with_published: bool) -> dict[str, str]:
    settings, reported = board.settings, _reported_tables() if with_published else []
    markdown = [
        f"# {markdown_text(settings.title)}\n",
        f"{_METHOD}\n",
        standings_table(ranked).markdown(),
    ]
    links = [(s.entry.method.name, s.entry.method.link) for s in ranked if s.entry.method.link]
    markdown += [
        "".join(
            f"- [{markdown_text(name)}]({quote(link, safe=':/?#&=%@+~,;')})\n"
            for name, link in links
        )
    ]
    markdown += [f"Signature: `{settings.signature}`\n"]
    markdown += [f"## {table.title}\n\n{_REPORTED}\n\n{table.markdown()}" for table in reported]
    data = {
        "format_version": 1,
        "title": settings.title,
        "signature": settings.signature,
        "entries": [standing.to_dict() for standing in ranked],
        "reported": [asdict(row) for row in REPORTED] if with_published else [],
    }
    context = {
        "ranked": ranked,
        "supervisions": sorted({standing.entry.method.supervision for standing in ranked}),
        "reported": reported,
        "reported_note": _REPORTED,
        "signature": settings.signature,
        "percent": percent,
    }
    return {
        "index.html": page(settings.title, _METHOD, template="leaderboard.html", **context),  # type: ignore[arg-type]
        "standings.md": "\n".join(filter(None, markdown)),
        "standings.json": json.dumps(data, indent=2) + "\n",
    }
