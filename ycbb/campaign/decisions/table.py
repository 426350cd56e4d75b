"""decisions.csv, which `ycbb workers` writes and a person edits.

Version 1 knew an answer by its row, and did not say who had decided. Version 2 adds `answer_id`,
`suggested` and `decided_by`, and a `checksum` that shows whether the reason was rewritten. In
version 3 the checksum also ends in what was suggested, which Replace All in an editor would
otherwise change along with the decision, and a decision can be `withdrawn`.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.limits import MAX_SEGMENT, check_version
from ycbb.core.messages import Message, option
from ycbb.core.storage.files import read_bytes
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.tables import WORKER_ID
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.sheet import Sheet, read_sheet
from ycbb.formats.parsing.source import Source
from ycbb.quality.evidence import ACCEPT, REJECT, Outcome, Standing
from ycbb.quality.roster import answer_ids, worker_names

VERSION = 3
NAME = "decisions.csv"
TOLD = "told_to_worker"
"""A column for a person's reason, which the worker's page repeats."""
COLUMNS = (
    "answer", "video", "segment", "worker", "batch", "assignment", "decision", "reason", "flags",
    "agreement", "suggested", "decided_by", "answer_id", "checksum", "version",
)  # fmt: skip
_VERSION_1_REASONS = {
    "accept": re.compile(
        r"passed the gold in this batch(, though on.*)?"
        r"|no gold was given, and nothing speaks against it"
    ),
    "review": re.compile(r"(its boxes |it took |it agrees |has no judged |failed .*too few to).*"),
    "reject": re.compile(r"(the requester has already|failed the gold in this batch).*"),
}
_VERSION_2_REASONS = {
    "accept": re.compile("passed the gold in this batch|no gold was given.*|.*which is over the.*"),
    "reject": re.compile("the requester has already.*|.*which is under the bar.*"),
    "review": re.compile(".*"),
}
_BY_GOLD = re.compile("gold in this batch|matched [0-9,]+ of [0-9,]+ gold box")
_CHOICES = "accept", "review", "reject"


@dataclass(frozen=True)
class Identity:
    """An answer of the campaign, as a row may refer to it."""

    id: str
    video: str
    segment: int
    worker: str
    batch: str | None
    assignment: str | None
    source: str | None
    id_by_number: str
    """Its id where an export has the worker's number in place of their name."""


@dataclass
class Decisions:
    """The mappings are by the answer's row in the campaign as it is now."""

    by_person: dict[int, str] = field(default_factory=dict)
    standings: dict[int, Standing] = field(default_factory=dict)
    """What the gold showed when the file was written, as far as its reasons tell."""
    withdrawn: set[int] = field(default_factory=set)
    notes: dict[int, dict[str, str]] = field(default_factory=dict)
    """The cells of columns that a person added."""
    strays: list[dict[str, Any]] = field(default_factory=list)
    """Edited rows whose answers are not in the campaign."""
    warnings: list[Message] = field(default_factory=list)

    def updated(self, later: "Decisions") -> "Decisions":
        notes = {row: self.notes.get(row, {}) | own for row, own in later.notes.items()}
        kept = {row: each for row, each in self.by_person.items() if row not in later.withdrawn}
        return Decisions(
            kept | later.by_person,
            self.standings | later.standings,
            set(),
            self.notes | notes,
            [*self.strays, *(row for row in later.strays if row not in self.strays)],
            [*self.warnings, *later.warnings],
        )


def identities(work: Dataset) -> list[Identity]:
    answers = work.answers
    facts = answer_ids(work), answers.segment, worker_names(work)
    others = facts[0]
    if WORKER_ID in answers.extra:
        others = answer_ids(work.replace(answers=answers.replace(worker=answers.extra[WORKER_ID])))
    rows = zip(*facts, answers.batch, answers.assignment, answers.source, others, strict=True)
    return [Identity(id_, *work.segment_keys[segment], *rest) for id_, segment, *rest in rows]


def decision_rows(
    decisions: Sequence[Mapping[str, Any]], ids: Sequence[str], earlier: Decisions
) -> list[dict[str, Any]]:
    """The rows to write, with all that a person put into the `earlier` file."""
    rows = [
        {
            **each,
            "flags": "; ".join(each["flags"]),
            "answer_id": ids[each["answer"]],
            "checksum": _checksum(each["reason"], each["suggested"]),
            "version": VERSION,
            **earlier.notes.get(each["answer"], {}),
        }
        for each in decisions
    ]
    return [*rows, *earlier.strays]


def decisions_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    return rows_to_csv(
        rows, list(dict.fromkeys([*COLUMNS, *(n for row in rows for n in row), TOLD]))
    )


def _checksum(reason: str | None, suggested: str = "") -> str:
    ending = f"-{_CHOICES.index(suggested)}" if suggested else ""
    return f"c{zlib.crc32(' '.join((reason or '').split()).encode()):08x}{ending}"


def read_decisions(path: Path, answers: Sequence[Identity], *, protect: bool = True) -> Decisions:
    source = Source(str(path), read_bytes(path, protect=protect))
    header = find_header(
        source,
        lambda keys: "decision" in keys and ("answerid" in keys or {"video", "worker"} <= keys),
    )
    if header is None:
        remedy = "Give the decisions.csv that `ycbb workers` writes."
        raise source.error("there is no header with video, worker and decision", remedy=remedy)
    sheet = read_sheet(source, header)
    check_version(int(sheet.whole("version", 1).max(initial=1)), VERSION, "list of decisions", path)
    rows = _rows(sheet)
    found = Decisions()
    lost = []
    for k, (row, answer) in enumerate(zip(rows, _answers_of(rows, answers, sheet), strict=True)):
        notes = {name: cell for name, cell in row.items() if name not in COLUMNS and cell}
        is_persons = row["decided_by"] == "person"
        if answer is None:
            found.strays += [row] * (is_persons or bool(notes))
            lost += [k] * (is_persons or row["decision"] == "reject")
            continue
        if notes:
            found.notes[answer] = found.notes.get(answer, {}) | notes
        if is_persons and found.by_person.setdefault(answer, row["decision"]) != row["decision"]:
            raise source.error(
                "an earlier row decides otherwise on this answer", sheet.place(k), "Keep one."
            )
        if row["decided_by"] == "withdrawn":
            found.withdrawn.add(answer)
        if standing := _standing_in(row):
            found.standings[answer] = standing
    if lost:
        found.warnings.append(
            Message(
                "stale decisions",
                f"{path}: {counted(len(lost), 'decision')} had no effect, such as that on "
                f"{sheet.place(lost[0])}: the answer was not given, or its boxes have changed "
                "since.",
            )
        )
    return found


def _standing_in(row: Mapping[str, Any]) -> Standing | None:
    reason = (row["reason"] or "").partition("; ")[0]
    if not _BY_GOLD.search(reason) or row["suggested"] not in _CHOICES:
        return None
    if row["suggested"] == ACCEPT:
        return Standing(Outcome.PASSED, ACCEPT, reason)
    has_failed = row["suggested"] == REJECT or reason.startswith("failed")
    return Standing(Outcome.FAILED if has_failed else Outcome.UNTESTED, row["suggested"], reason)


def _rows(sheet: Sheet) -> list[dict[str, Any]]:
    """Each row as the current version has it."""
    added = sheet.other_headings(COLUMNS)
    columns = {name: sheet.text(name).tolist() for name in (*COLUMNS, *added)}
    for name in ("decision", "suggested", "decided_by"):
        columns[name] = [(text or "").lower() for text in columns[name]]
    decision = np.array(columns["decision"], object)
    known = np.isin(decision, _CHOICES)
    sheet.source.refuse(~known, decision, "decision must be accept, review or reject", sheet.place)
    for name, allowed in (("suggested", _CHOICES), ("decided_by", ("ycbb", "person"))):
        odd = np.array([text not in ("", "withdrawn", *allowed) for text in columns[name]], bool)
        sheet.source.refuse(
            odd, columns[name], f"{name} must be {' or '.join(allowed)}", sheet.place
        )
    for name, high in (("segment", MAX_SEGMENT), ("answer", 2**31)):
        columns[name] = [None if n < 0 else n for n in sheet.whole(name, -1, high).tolist()]
    note = next((name for name in added if column_key(name) == "note"), "note")
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    for row in rows:
        reason = row["reason"] or ""
        if row["checksum"]:
            checksum, _, choice = row["checksum"].partition("-")
            is_ours = checksum == _checksum(reason)
            if choice in ("0", "1", "2"):
                row["suggested"] = _CHOICES[int(choice)]
            elif is_ours and reason:
                row["suggested"] = _meant_by(reason, _VERSION_2_REASONS)
        else:
            meant = _meant_by(reason, _VERSION_1_REASONS)
            row["suggested"] = row["suggested"] or meant
            is_ours = bool(meant)
        if reason and not is_ours:
            row[note] = "; ".join(filter(None, (row.get(note), reason)))
        is_changed = row["decision"] != row["suggested"]
        is_confirmed = row["decided_by"] == "person" and row["decision"] != "review"
        if is_changed or is_confirmed:
            row["decided_by"] = "person"
        elif row["decided_by"] != "withdrawn":
            row["decided_by"] = "ycbb"
        suggested = row["suggested"] if row["suggested"] in _CHOICES else ""
        row["checksum"] = _checksum(reason, suggested)
        row["version"] = VERSION
    return rows


def _meant_by(reason: str, wordings: Mapping[str, re.Pattern[str]]) -> str:
    return next((name for name, words in wordings.items() if words.fullmatch(reason)), "")


def _answers_of(
    rows: list[dict[str, Any]], answers: Sequence[Identity], sheet: Sheet
) -> list[int | None]:
    by_id = defaultdict(list)
    by_video = defaultdict(list)
    for k, answer in enumerate(answers):
        for id_ in {answer.id, answer.id_by_number}:
            by_id[id_].append(k)
        by_video[answer.video].append(k)
    workers = {answer.worker for answer in answers}
    claims: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for k, row in enumerate(rows):
        if row["answer_id"]:
            fits = by_id[row["answer_id"]]
            own = [a for a in fits if answers[a].worker == row["worker"]]
            if fits and not own and row["worker"] in workers:
                cause = f"worker must be that of this answer, {answers[fits[0]].worker}"
                raise sheet.source.error(cause, sheet.place(k), "Edit only the decision.")
            fits = own or fits
        else:
            fits = [
                a
                for a in by_video[row["video"]]
                if row["segment"] in (None, answers[a].segment)
                and row["worker"] in (answers[a].worker, answers[a].source)
            ]
        for name in ("assignment", "batch"):
            same = [a for a in fits if getattr(answers[a], name) == row[name]]
            fits = same or [a for a in fits if not (row[name] and getattr(answers[a], name))]
        claims[tuple(fits)].append(k)

    found: list[int | None] = [None] * len(rows)
    for fitting, own in claims.items():
        own.sort(key=lambda k: rows[k]["answer"] or 0)
        numbers = [rows[k]["answer"] for k in own]
        if len(fitting) == 1:
            chosen = [fitting[0]] * len(own)
        elif set(numbers) <= set(fitting) and (
            len(own) == len(fitting) or rows[own[0]]["answer_id"]
        ):
            chosen = numbers
        elif rows[own[0]]["answer_id"] or (
            len(own) >= len(fitting) and len({rows[k]["decision"] for k in own}) == 1
        ):
            chosen = list(fitting)  # The answers are alike, or else the decisions are.
        elif fitting and any(
            rows[k]["decided_by"] == "person" or rows[k]["decision"] == "reject" for k in own
        ):
            raise sheet.source.error(
                f"this row has no answer_id, and fits {len(fitting)} answers by its worker",
                sheet.place(own[0]),
                "Run `ycbb workers` with "
                + option("decisions")
                + " on the files that it was made from, in their order then. That writes it "
                "anew, with ids.",
            )
        else:
            chosen = []
        for k, row_now in zip(own, chosen, strict=False):
            found[k] = row_now
    return found
