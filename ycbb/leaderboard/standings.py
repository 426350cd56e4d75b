"""Rank the entries, and find those that cannot be told apart."""

from dataclasses import dataclass
from typing import Any

from ycbb.core.errors import counted, listed
from ycbb.leaderboard.records import Entry
from ycbb.report.tables import Table, percent
from ycbb.scoring.analysis.intervals import central_95


@dataclass(frozen=True)
class Standing:
    rank: int | None
    """None for an entry that was scored by other rules than the rest."""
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
            exclude={"format_version", "id_now", "method", "scores", "resampled"}
        )
        method = entry.method.model_dump(exclude={"format_version"})
        method["supervision_kind"] = entry.method.supervision_kind
        return {"rank": self.rank, "tied_with": self.tied_with, **method, **entry.scores, **facts}


def standings(entries: list[Entry]) -> list[Standing]:
    entries = sorted(entries, key=lambda entry: (-entry.scores["box_accuracy"], entry.date))
    is_mixed = any(entry.is_current for entry in entries)
    apart = [Standing(None, entry, []) for entry in entries if is_mixed and not entry.is_current]
    entries = [entry for entry in entries if entry.is_current or not is_mixed]
    scores, samples = [e.scores["box_accuracy"] for e in entries], [e.samples for e in entries]
    ranks = [scores.index(score) + 1 for score in scores]

    def are_tied(a: int, b: int) -> bool:
        interval = central_95(samples[a] - samples[b])
        return a != b and interval.low <= 0 <= interval.high

    rows = range(len(entries))
    return [
        Standing(ranks[a], entries[a], sorted({ranks[b] for b in rows if are_tied(a, b)}))
        for a in rows
    ] + apart


def stale_warning(ranked: list[Standing]) -> list[str]:
    if not (stale := [each for each in ranked if not each.entry.is_current]):
        return []
    names = listed(repr(each.entry.method.name) for each in stale)
    effect = "so no rank is given" if stale[0].rank is None else "so the figures may change"
    return [
        f"An earlier ycbb scored {counted(len(stale), 'submission')} by other rules, {effect}: "
        f"{names}. ycbb scores them again once their zips are in private/submissions."
    ]


def standings_table(ranked: list[Standing], figure: str) -> Table:
    rows = [
        [
            str(s.rank or "–"),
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
            figure.capitalize(),
            "95% interval",
            "Supervision",
            "Proposals",
            "Date",
        ],
        rows,
    )
