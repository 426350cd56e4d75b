"""The folder of `workers`: its tables, the overview and each worker's page."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ycbb.campaign.decisions.log import TOLD
from ycbb.campaign.decisions.table import NAME, decisions_csv
from ycbb.campaign.pages import drawings, tables
from ycbb.campaign.pages.pictures import Pictures
from ycbb.campaign.pages.worker_page import WorkerPage
from ycbb.campaign.payroll import Earnings
from ycbb.core.errors import counted, listed
from ycbb.core.messages import Message, Words, option
from ycbb.core.names import safe_name
from ycbb.core.storage.files import write_folder
from ycbb.core.storage.guard import (
    Guard,
)
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import ACCEPT, REVIEW, Bar
from ycbb.quality.verdicts import Decision, Review
from ycbb.report.pages import Section, page

_MOST_LISTED_ANSWERS = 2000
_PAGES = "workers"


class Site:
    def __init__(
        self,
        review: Review,
        check: GoldCheck | None,
        bar: Bar,
        pictures: Pictures,
        worker_pages: bool,
    ) -> None:
        self._review = review
        self._check = check
        self._bar = bar
        self._pictures = pictures
        self._pages = _page_names([r.worker for r in review.workers]) if worker_pages else {}
        self.warnings: list[Message] = []
        self.shown_gold: set[tuple[str, int]] = set()

    def _sheet(self, pay: Sequence[Earnings], verifiers: list[str]) -> str:
        """The columns to pay from come first. A verifier who did no task has only those."""
        rows = {each.worker: dict(vars(each)) for each in pay}
        for record in self._review.workers:
            rows[record.worker] |= vars(record) | {
                "attempts_until_pass": tables.attempts_until_pass(record),
                "flags": "; ".join(record.flags),
                "gold_verdicts": tables.gold_verdicts(record),
                "gold_scores": tables.gold_scores(record, with_sums=True),
                "verifier": record.worker in verifiers,
            }
        order = dict.fromkeys([*(record.worker for record in self._review.workers), *rows])
        columns = list(dict.fromkeys(name for worker in order for name in rows[worker]))
        return rows_to_csv([rows[worker] for worker in order], columns)

    def _overview(self, lead: str, warnings: Sequence[Message]) -> str:
        review = self._review
        table = tables.workers_table(review.workers, with_sums=True)
        sections = [Section.of(table, wide=True)]
        if doubtful := [each for each in review.decisions if each.decision != ACCEPT]:
            doubtful.sort(key=lambda each: each.decision != REVIEW)
            note = (
                f"The first {_MOST_LISTED_ANSWERS:,}; decisions.csv has them all."
                if len(doubtful) > _MOST_LISTED_ANSWERS
                else ""
            )
            sections.append(
                Section.of(tables.decisions_table(doubtful[:_MOST_LISTED_ANSWERS]), note, wide=True)
            )
        flags = {flag for record in review.workers for flag in record.flags}
        terms = {
            name: text for name, text in tables.TERMS.items() if name in (*table.headings, *flags)
        }
        links = (
            [quote(f"{_PAGES}/{self._pages[r.worker]}") for r in review.workers]
            if self._pages
            else []
        )
        return page(
            "Workers", lead, (), warnings, "workers.html", tables=sections, terms=terms, links=links
        )

    def _worker_pages(self, told: Mapping[int, str]) -> dict[str, bytes]:
        own = defaultdict[str, list[Decision]](list)
        for decision in self._review.decisions:
            own[decision.worker].append(decision)
        attempts = defaultdict(list)
        for k, attempt in enumerate(self._check.attempts if self._check else ()):
            attempts[attempt.worker].append(k)
        pages = [WorkerPage(theirs, self._check, attempts[name]) for name, theirs in own.items()]
        places = [place for each in pages for place in each.places]
        self.shown_gold = {place[:2] for place in places}
        loaded = self._pictures.load(places, drawings.SIDE_PX)
        return {
            self._pages[each.name]: each.html(self._review, self._bar, told, loaded).encode()
            for each in pages
        }

    def write(
        self,
        folder: Path,
        decisions: Sequence[Mapping[str, Any]],
        pay: Sequence[Earnings],
        verifiers: list[str],
        lines: Sequence[str],
        warnings: Sequence[Message],
        before_showing: Callable[[set[tuple[str, int]]], None],
    ) -> None:
        """`before_showing` is told the gold segments that the workers' pages will show."""
        told = {row["answer"]: row[TOLD] for row in decisions if row.get(TOLD)}
        pages = self._worker_pages(told) if self._pages else {}
        if self.shown_gold:
            self.warnings.append(
                Message(
                    "gold is shown",
                    "The workers' pages show the gold. Send each worker only their own, once that "
                    "gold is no longer in use.",
                )
            )
        guard = Guard.of_folder(folder / _PAGES, "page")
        stale = self._stale_pages(guard, pages)
        guarded = guard.with_record(pages) if pages else []
        self.warnings += self._pictures.warnings
        files: dict[str, bytes | str] = {
            **{str(path.relative_to(folder)): data for path, data in guarded},
            "workers.csv": self._sheet(pay, verifiers),
            NAME: decisions_csv(decisions),
            "index.html": self._overview(" ".join(lines), [*warnings, *self.warnings]),
        }
        before_showing(self.shown_gold)
        write_folder(folder, files)
        for path in stale:
            path.unlink()

    def _stale_pages(self, guard: Guard, pages: Mapping[str, bytes]) -> list[Path]:
        """An earlier run's pages would tell of verdicts that may have changed."""
        old = [path for path in sorted(guard.folder.glob("[!.]*.html")) if path.name not in pages]
        stale = [path for path in old if not guard.is_edited(path.name)]
        if stale:
            words: Words = (
                f"Removed {counted(len(stale), 'page')} of an earlier run from {guard.folder}."
            )
            if not pages:
                words += " " + option("worker_pages", True) + " writes new ones."
            self.warnings.append(Message("pages removed", words))
        if edited := [path.name for path in old if path not in stale]:
            self.warnings.append(
                Message(
                    "edited pages",
                    f"Kept {listed(edited)} in {guard.folder}, which someone edited. What they say "
                    "may be out of date.",
                )
            )
        return stale


def _page_names(workers: Sequence[str]) -> dict[str, str]:
    """Names that are long, or differ only in case, are told apart by a checksum."""
    stems = {name: safe_name(name)[:50] for name in workers}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {
        name: stem
        + (f"-{zlib.crc32(name.encode()):08x}" if uses[stem.casefold()] > 1 else "")
        + ".html"
        for name, stem in stems.items()
    }
