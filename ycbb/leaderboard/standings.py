"""Rank the entries, and find those that cannot be told apart."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

from ycbb.core.errors import counted, listed
from ycbb.core.messages import Message
from ycbb.leaderboard.entries import omission
from ycbb.leaderboard.records import Entry
from ycbb.report.tables import Table, percent
from ycbb.scoring.analysis.intervals import Lead
from ycbb.scoring.protocols.standard import PooledMean, Protocol


@dataclass(frozen=True)
class Standing:
    rank: int | None
    """None for an entry that was scored on less, or by other rules, than the rest."""
    entry: Entry
    tied_with: list[int]
    """Ranks."""

    @property
    def ties(self) -> str:
        """The ranks that it cannot be told from. Many are given by their ends alone."""
        ranks = self.tied_with
        if len(ranks) > 2:
            return f"≈ {ranks[0]}–{ranks[-1]}"
        return "≈ " + ", ".join(map(str, ranks)) if ranks else ""

    @property
    def interval(self) -> str:
        return " to ".join(map(percent, self.entry.interval))

    @property
    def remark(self) -> str:
        if skipped := self.entry.skipped_segments:
            return f"{omission(skipped)}."
        if self.entry.is_current:
            return ""
        earlier = "Scored by the rules of an earlier release."
        return earlier if self.rank else f"Not ranked. {earlier}"

    def to_dict(self) -> dict[str, Any]:
        entry = self.entry
        facts = entry.model_dump(
            exclude={"format_version", "id_now", "method", "scores", "resampled"}
        )
        method = entry.method.model_dump(exclude={"format_version"})
        method["supervision_kind"] = entry.method.supervision_kind
        return {"rank": self.rank, "tied_with": self.tied_with, **method, **entry.scores, **facts}


def standings(entries: list[Entry]) -> list[Standing]:
    """Ties are by the test of `ycbb compare`, on the very draws that it makes by default."""
    entries = sorted(entries, key=lambda entry: (-entry.score, entry.date))
    is_mixed = any(entry.is_current for entry in entries)
    ranked = [e for e in entries if (e.is_current or not is_mixed) and not e.skipped_segments]
    scores = [each.score for each in ranked]
    samples = [each.samples for each in ranked]
    ranks = [scores.index(score) + 1 for score in scores]
    ties = [set[int]() for _ in ranked]
    for a, b in combinations(range(len(ranked)), 2):
        if not Lead.of(samples[a] - samples[b]).is_real:
            ties[a].add(ranks[b])
            ties[b].add(ranks[a])
    return [
        *map(Standing, ranks, ranked, map(sorted, ties)),
        *(Standing(None, entry, []) for entry in entries if entry not in ranked),
    ]


def figure_of(ranked: list[Standing], protocol: Protocol) -> tuple[str, str]:
    """What the ranking figure is called, and how it is averaged."""
    if any(each.entry.metric != "box_accuracy" for each in ranked if each.rank):
        return f"micro {protocol.hit.figure}", PooledMean.words
    return protocol.hit.figure, protocol.mean.words


def remarks(ranked: list[Standing]) -> list[str]:
    return [f"{each.entry.method.name}: {each.remark}" for each in ranked if each.remark]


def stale_warning(ranked: list[Standing]) -> list[Message]:
    if not (stale := [each for each in ranked if not each.entry.is_current]):
        return []
    names = listed(repr(each.entry.method.name) for each in stale)
    effect = "so no rank is given" if stale[0].rank is None else "so the figures may change"
    return [
        Message(
            "stale entries",
            f"An earlier ycbb scored {counted(len(stale), 'submission')} by other rules, {effect}: "
            f"{names}. ycbb scores them again once their zips are in private/submissions.",
        )
    ]


def standings_table(ranked: list[Standing], figure: str) -> Table:
    rows = [
        [
            str(s.rank or "–"),
            s.ties,
            m.name,
            m.authors,
            percent(s.entry.score),
            s.interval,
            percent(s.entry.coverage, 1),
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
            "Coverage",
            "Supervision",
            "Proposals",
            "Date",
        ],
        rows,
    )
