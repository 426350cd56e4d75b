"""The decisions of a review as they are on disk, where others may change them at any time."""

import secrets
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import Literal

import msgspec

from ycbb.campaign.decisions import log
from ycbb.campaign.decisions.gathering import gathered
from ycbb.campaign.decisions.log import TOLD
from ycbb.campaign.decisions.table import NAME, DecisionFile, Decisions
from ycbb.campaign.state import State
from ycbb.core.errors import InputError
from ycbb.core.storage.files import new_file
from ycbb.core.storage.locks import one_writer

OUT_OF_DATE = "out of date"
"""The kind of error for a change that was made on a page which did not show the latest state."""


class Choice(msgspec.Struct, frozen=True):
    decision: Literal["accept", "reject", "review"] | None = None
    """None leaves the answer to ycbb."""
    told: str = ""


class Change(msgspec.Struct, frozen=True):
    key: str
    was: Choice
    """What the page showed."""
    now: Choice


def out_of_date(cause: str) -> InputError:
    remedy = "Nothing was saved. The page now shows how things stand."
    return InputError(cause, remedy=remedy, kind=OUT_OF_DATE)


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """Return what changes whenever the file does."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_size, facts.st_mtime_ns, facts.st_ino


class Ledger:
    """An answer goes by a key that stays the same when others are added."""

    def __init__(self, state: State, folder: Path) -> None:
        self._state = state
        self._folder = folder
        self._lock = RLock()
        uses = Counter[str]()
        self.rows: dict[str, log.Row] = {}
        for row in state.decision_rows(folder)[: len(state.decisions)]:
            uses[row["answer_id"]] += 1
            self.rows[f"{row['answer_id']}-{uses[row['answer_id']]}"] = row
        self._choices: dict[int, Choice] = {}
        self._known: tuple[object, int] | None = None
        self.revision = ""
        """It changes with any decision, whoever made it."""

    def choice(self, key: str) -> Choice:
        return self._choices.get(self.rows[key]["answer"], Choice())

    def _on_disk(self) -> tuple[object, int]:
        logged = stamp_of(self._folder / log.NAME)
        return stamp_of(self._folder / NAME), logged[0] if logged else 0

    def refresh(self) -> None:
        """Read the decisions again, if someone else has changed them."""
        with self._lock:
            if (now := self._on_disk()) == self._known:
                return
            found = self._state.decision_files.found
            self.adopt(gathered(self._state.identities, kept=self._folder / NAME, found=found), now)

    def adopt(self, decided: Decisions, stamps: tuple[object, int] | None = None) -> None:
        """Take these as the decisions that are on disk."""
        choices = {}
        for row in decided.by_person.keys() | decided.notes.keys():
            told = decided.notes.get(row, {}).get(TOLD, "")
            fields = {"decision": decided.by_person.get(row), "told": told}
            if (choice := msgspec.convert(fields, Choice)) != Choice():
                choices[row] = choice
        if choices != self._choices or not self.revision:
            self.revision = secrets.token_hex(8)
        self._choices = choices
        self._known = stamps or self._on_disk()

    def decide(self, changes: Sequence[Change]) -> None:
        """Put all of these changes on disk, or none."""
        with self._lock:
            self.refresh()
            steps = list(map(self._step_for, changes))
            assert self._known
            table, logged = self._known
            self._known = table, logged + log.append(self._folder, steps)
            for change in changes:
                self._choices[self.rows[change.key]["answer"]] = change.now
                if change.now == Choice():
                    del self._choices[self.rows[change.key]["answer"]]
            self.revision = secrets.token_hex(8)

    def _step_for(self, change: Change) -> log.Step:
        if (row := self.rows.get(change.key)) is None:
            raise out_of_date("this answer is no longer in the campaign")
        if self.choice(change.key) not in (change.was, change.now):
            raise out_of_date(f"someone else has changed the decision on {row['worker']}'s answer")
        decision = change.now.decision
        decided = {
            "decision": decision or row["suggested"],
            "decided_by": "person" if decision else "withdrawn",
            TOLD: change.now.told or None,
        }
        # The letter keeps a spreadsheet from reading the id as a number.
        return log.Step(f"s{secrets.token_hex(6)}", now(), change.was.decision, row | decided)

    def rewrite_table(self) -> None:
        """Bring decisions.csv up to date with the log. Decisions do not wait for this."""
        path = self._folder / NAME
        with one_writer(self._folder):
            before = stamp_of(path)
            file = DecisionFile(path, protect=False)
            if not file.new_steps:
                return
            content = file.encode()
            with self._lock:
                with new_file(path) as scratch:
                    scratch.write_bytes(content)
                    if stamp_of(path) != before:
                        raise out_of_date("the file was edited meanwhile")
                if self._known and self._known[0] == before:
                    self._known = stamp_of(path), self._known[1]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
