"""The folder of `workers`: its tables, the overview, the review page and each worker's page."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from ycbb.campaign.decisions import COLUMNS
from ycbb.campaign.pages import drawings, tables
from ycbb.campaign.pages.pictures import Pictures
from ycbb.campaign.pages.review_page import review_page
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.names import safe_name
from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
from ycbb.quality.evidence import ACCEPT, REJECT, REVIEW, Bar
from ycbb.quality.feedback import Miss
from ycbb.quality.gold import GoldCheck
from ycbb.quality.verdicts import Decision, Review
from ycbb.report.pages import Section, page
from ycbb.report.tables import Table

_MOST_FRAMES_A_WORKER, _MOST_LISTED_ANSWERS = 60, 2000
_PAST = {ACCEPT: "accepted", REVIEW: "waiting for review", REJECT: "rejected"}


class Site:
    def __init__(
        self,
        work: Dataset,
        review: Review,
        check: GoldCheck | None,
        bar: Bar,
        pictures: Pictures,
        worker_pages: bool,
    ) -> None:
        self._work, self._review, self._check, self._bar = work, review, check, bar
        self._pictures = pictures
        self._pages = _page_names([r.worker for r in review.workers]) if worker_pages else {}
        self.warnings: list[str] = []

    def files(
        self, decisions: Sequence[Mapping[str, Any]], verifiers: list[str], warnings: Sequence[str]
    ) -> dict[str, str]:
        workers = [
            vars(record)
            | {
                "attempts_until_pass": tables.attempts_until_pass(record),
                "flags": "; ".join(record.flags),
                "gold_verdicts": tables.gold_verdicts(record),
                "verifier": record.worker in verifiers,
            }
            for record in self._review.workers
        ]
        headings = dict.fromkeys([*COLUMNS, *(name for row in decisions for name in row)])
        decisions_csv = rows_to_csv(decisions, list(headings))
        files = {"workers.csv": rows_to_csv(workers), "decisions.csv": decisions_csv}
        files["review.html"], self.warnings = review_page(
            self._work, self._review, decisions_csv, self._pictures
        )
        if self._pages:
            files |= self._worker_pages()
        if self._pages and self._check:
            self.warnings.append(
                "The workers' pages show the gold. Send each worker only their own, once that "
                "gold is no longer in use."
            )
        self.warnings += self._pictures.warnings
        return files | {"index.html": self._overview(verifiers, [*warnings, *self.warnings])}

    def _overview(self, verifiers: list[str], warnings: Sequence[str]) -> str:
        review, table = self._review, tables.workers_table(self._review.workers)
        sections = [Section.of(table, wide=True)]
        if doubtful := [each for each in review.decisions if each.decision != ACCEPT]:
            doubtful.sort(key=lambda each: each.decision != REVIEW)
            note = f"The first {_MOST_LISTED_ANSWERS:,}; decisions.csv has them all." * (
                len(doubtful) > _MOST_LISTED_ANSWERS
            )
            sections.append(
                Section.of(tables.decisions_table(doubtful[:_MOST_LISTED_ANSWERS]), note, wide=True)
            )
        lead = " ".join(tables.review_lines(review, self._bar if self._check else None, verifiers))
        flags = {flag for record in review.workers for flag in record.flags}
        terms = {
            name: text for name, text in tables.TERMS.items() if name in (*table.headings, *flags)
        }
        links = [quote(self._pages[r.worker]) for r in review.workers] if self._pages else []
        return page(
            "Workers", lead, (), warnings, "workers.html", tables=sections, terms=terms, links=links
        )

    def _worker_pages(self) -> dict[str, str]:
        own, misses = defaultdict[str, list[Decision]](list), defaultdict[str, list[Miss]](list)
        for decision in self._review.decisions:
            own[decision.worker].append(decision)
        for attempt in self._check.attempts if self._check else ():
            misses[attempt.worker] += attempt.feedback
        chosen = {name: drawings.by_frame(misses[name], _MOST_FRAMES_A_WORKER) for name in own}
        loaded = self._pictures.load(
            (place for frames in chosen.values() for place in frames), drawings.SIDE_PX
        )
        files = {}
        for name, frames in chosen.items():
            painter = drawings.Painter(self._check.sizes if self._check else {}, loaded)
            drawn = [painter.draw(*each) for each in frames.items()]
            counts = Counter(each.decision for each in own[name])
            summary = ", ".join(
                f"{counts[key]:,} {words}" for key, words in _PAST.items() if counts[key]
            )
            files[self._pages[name]] = page(
                f"Your work, {name}",
                f"{counted(len(own[name]), 'answer')}: {summary}.",
                self._explanation(own[name]),
                template="misses.html",
                groups=[
                    ("Where you and the gold differ", drawings.omitted(misses[name], frames), drawn)
                ]
                * bool(drawn),
                images=painter.images,
                drawer="Yours",
            )
        return files

    def _explanation(self, decisions: list[Decision]) -> list[Section]:
        places = defaultdict(list)
        for each in decisions:
            is_overruled = each.decided_by == "person" and each.decision != each.suggested
            reason = (
                "a person looked at it and decided so"
                if is_overruled
                else self._review.discreet_reasons[each.answer]
            )
            places[each.decision, reason].append(
                f"{each.video} ({each.segment})" if each.segment else each.video
            )
        rows = [
            [
                _PAST[decision].capitalize(),
                f"{len(own):,}",
                _addressed(reason),
                ", ".join(dict.fromkeys(own)),
            ]
            for (decision, reason), own in places.items()
        ]
        sections = [
            Section.of(Table("Verdict", ["Verdict", "Answers", "Why", "Tasks"], rows), wide=True)
        ]
        if self._check:
            text = (
                "Some tasks had known answers, called the gold. Your box matches a gold box if it "
                f"has the same label, and the two share at least {self._check.rule.iou:.0%} "
                "of what they cover together (their IoU). Your score falls with each gold box that "
                "you leave out, and with each box of yours that matches none."
            )
            sections.append(Section("How it was checked", text, wide=True))
        return sections


def _addressed(reason: str) -> str:
    """A reason about a worker, as it is said to them."""
    if reason.startswith(("matched ", "failed ", "passed ")):
        return f"You {reason}."
    if reason.startswith("has "):
        return f"You have {reason.removeprefix('has ')}."
    return f"{reason[0].upper()}{reason[1:]}."


def _page_names(workers: Sequence[str]) -> dict[str, str]:
    """Names that are long, or differ only in case, are told apart by a checksum."""
    stems = {name: safe_name(name)[:50] for name in workers}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {
        name: f"workers/{stem}"
        + f"-{zlib.crc32(name.encode()):08x}" * (uses[stem.casefold()] > 1)
        + ".html"
        for name, stem in stems.items()
    }
