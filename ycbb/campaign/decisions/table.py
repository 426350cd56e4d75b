"""decisions.csv, which `ycbb workers` writes and a person edits.

Each row's `checksum` shows whether its reason was rewritten. It ends in what ycbb suggested, which
Replace All in an editor would otherwise change along with the decision.
"""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.campaign.decisions import log
from ycbb.campaign.decisions.earlier_versions import suggested_by
from ycbb.campaign.decisions.identities import Identity, answers_of_rows
from ycbb.campaign.decisions.log import TOLD
from ycbb.core.errors import counted
from ycbb.core.limits import MAX_SEGMENT, check_version
from ycbb.core.messages import Message
from ycbb.core.storage.files import read_bytes
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.warnings import on_result
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.sheet import Sheet, read_sheet
from ycbb.formats.parsing.source import Source
from ycbb.quality.evidence import ACCEPT, REJECT, Outcome, Standing

VERSION = 4
NAME = "decisions.csv"
LAST_STEP = "last_review_step"
"""A column since version 4, which names the last step of the review's log that the file has."""
COLUMNS = (
    "answer", "video", "segment", "worker", "batch", "assignment", "decision", "reason", "flags",
    "agreement", "suggested", "decided_by", "answer_id", "checksum", "version", LAST_STEP,
)  # fmt: skip
_BY_GOLD = re.compile("gold in this batch|matched [0-9,]+ of [0-9,]+ gold box")
_CHOICES = "accept", "review", "reject"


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
    reviewed: set[int] = field(default_factory=set)
    """The answers that were ever decided on the review page."""
    last_steps: dict[Path, str] = field(default_factory=dict)
    """For each folder that was read, the last step of its review's log."""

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
            self.reviewed | later.reviewed,
            self.last_steps | later.last_steps,
        )

    def without(self, answers: set[int]) -> "Decisions":
        return replace(
            self,
            by_person={row: each for row, each in self.by_person.items() if row not in answers},
            withdrawn=self.withdrawn - answers,
            notes={
                row: {
                    name: cell for name, cell in own.items() if name != TOLD or row not in answers
                }
                for row, own in self.notes.items()
            },
        )


def decision_rows(
    decisions: Sequence[Mapping[str, Any]], ids: Sequence[str], earlier: Decisions, folder: Path
) -> list[dict[str, Any]]:
    """Return the rows to write in `folder`, with all that a person put into `earlier` files."""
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
    step = {LAST_STEP: earlier.last_steps.get(folder.resolve())}
    return [row | step for row in (*rows, *earlier.strays)]


def decisions_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    return rows_to_csv(
        rows, list(dict.fromkeys([*COLUMNS, *(n for row in rows for n in row), TOLD]))
    )


def _checksum(reason: str | None, suggested: str = "") -> str:
    ending = f"-{_CHOICES.index(suggested)}" if suggested else ""
    return f"c{zlib.crc32(' '.join((reason or '').split()).encode()):08x}{ending}"


def exists(path: Path) -> bool:
    """Whether there are decisions to read at this path, if only in the review's log."""
    return path.is_file() or (path.name == NAME and path.with_name(log.NAME).is_file())


class DecisionFile:
    """The rows of a decisions.csv, with the later steps of the review's log applied to them."""

    def __init__(self, path: Path, *, protect: bool = True) -> None:
        self.steps = log.read(path.parent) if path.name == NAME else []
        if exists(path) and not path.is_file():
            source = Source(str(path), decisions_csv([]).encode())
        else:
            source = Source(str(path), read_bytes(path, protect=protect))
        header = find_header(
            source,
            lambda keys: "decision" in keys and ("answerid" in keys or {"video", "worker"} <= keys),
        )
        if header is None:
            remedy = "Give the decisions.csv that `ycbb workers` writes."
            raise source.error("there is no header with video, worker and decision", remedy=remedy)
        self.sheet = read_sheet(source, header)
        version = int(self.sheet.whole("version", 1).max(initial=1))
        check_version(version, VERSION, "list of decisions", path)
        self.rows = _rows(self.sheet)
        self.new_steps = log.after(self.steps, {row[LAST_STEP] for row in self.rows})
        self.edited_too = log.replay(self.rows, self.new_steps)

    def place(self, row: int) -> str:
        return self.sheet.place(row) if row < len(self.sheet) else f"a line of {log.NAME}"

    def encode(self) -> bytes:
        step = {LAST_STEP: self.steps[-1].id if self.steps else None}
        return decisions_csv([row | step for row in self.rows]).encode()


def read_decisions(path: Path, answers: Sequence[Identity], *, protect: bool = True) -> Decisions:
    file = DecisionFile(path, protect=protect)
    rows = file.rows
    sheet = file.sheet
    found = Decisions()
    lost = []
    for k, (row, answer) in enumerate(
        zip(rows, answers_of_rows(rows, answers, sheet), strict=True)
    ):
        notes = {name: cell for name, cell in row.items() if name not in COLUMNS and cell}
        is_persons = row["decided_by"] == "person"
        if answer is None:
            if is_persons or bool(notes):
                found.strays.append(row)
            if is_persons or row["decision"] == "reject":
                lost.append(k)
            continue
        if notes:
            found.notes[answer] = found.notes.get(answer, {}) | notes
        if is_persons and found.by_person.setdefault(answer, row["decision"]) != row["decision"]:
            raise sheet.source.error(
                "an earlier row decides otherwise on this answer", file.place(k), "Keep one."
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
                f"{file.place(lost[0])}: the answer was not given, or its boxes have changed "
                "since.",
            )
        )
    return _with_log(found, file, path, answers)


def _with_log(
    found: Decisions, file: DecisionFile, path: Path, answers: Sequence[Identity]
) -> Decisions:
    if not file.steps:
        return found
    ids = {step.row["answer_id"] for step in file.steps}
    found.reviewed = {row for row, each in enumerate(answers) if each.id in ids}
    found.last_steps[path.parent.resolve()] = file.steps[-1].id
    for row in file.edited_too[:1]:
        text = (
            f"{path} was edited by hand on {counted(len(file.edited_too), 'answer')} that the "
            f"review page decided otherwise, such as that of {row['worker']} to video "
            f"{row['video']}. The edit stands."
        )
        found.warnings.append(on_result("decided twice", text))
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
        _restore_suggestion(row, note)
        _name_the_decider(row)
    return rows


def _restore_suggestion(row: dict[str, Any], note: str) -> None:
    """Put back what ycbb suggested, and move a reason that a person wrote to the column `note`."""
    reason = row["reason"] or ""
    if row["checksum"]:
        checksum, _, choice = row["checksum"].partition("-")
        is_ours = checksum == _checksum(reason)
        if choice in ("0", "1", "2"):
            row["suggested"] = _CHOICES[int(choice)]
        elif is_ours and reason:
            row["suggested"] = suggested_by(reason, version=2)
    else:
        meant = suggested_by(reason, version=1)
        row["suggested"] = row["suggested"] or meant
        is_ours = bool(meant)
    if reason and not is_ours:
        row[note] = "; ".join(filter(None, (row.get(note), reason)))
    row["checksum"] = _checksum(reason, row["suggested"] if row["suggested"] in _CHOICES else "")
    row["version"] = VERSION


def _name_the_decider(row: dict[str, Any]) -> None:
    is_changed = row["decision"] != row["suggested"]
    is_confirmed = row["decided_by"] == "person" and row["decision"] != "review"
    if is_changed or is_confirmed:
        row["decided_by"] = "person"
    elif row["decided_by"] != "withdrawn":
        row["decided_by"] = "ycbb"
