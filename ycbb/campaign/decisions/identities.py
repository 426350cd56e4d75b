"""Find the answer that each row of decisions.csv is about, however the files have changed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ycbb.core.dataset import Dataset
from ycbb.core.messages import option
from ycbb.core.tables import WORKER_ID
from ycbb.formats.parsing.sheet import Sheet
from ycbb.quality.roster import answer_ids, worker_names

Row = dict[str, Any]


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


def identities(work: Dataset) -> list[Identity]:
    answers = work.answers
    facts = answer_ids(work), answers.segment, worker_names(work)
    others = facts[0]
    if WORKER_ID in answers.extra:
        others = answer_ids(work.replace(answers=answers.replace(worker=answers.extra[WORKER_ID])))
    rows = zip(*facts, answers.batch, answers.assignment, answers.source, others, strict=True)
    return [Identity(id_, *work.segment_keys[segment], *rest) for id_, segment, *rest in rows]


def answers_of_rows(rows: list[Row], answers: Sequence[Identity], sheet: Sheet) -> list[int | None]:
    """Return the position of each row's answer, or None where the campaign does not have it."""
    index = _Index(answers, sheet)
    claims: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for number, row in enumerate(rows):
        claims[index.fitting(row, number)].append(number)

    found: list[int | None] = [None] * len(rows)
    for fitting, numbers in claims.items():
        numbers.sort(key=lambda number: rows[number]["answer"] or 0)
        chosen = _shared_out(fitting, [rows[number] for number in numbers])
        if chosen is None:
            raise sheet.source.error(
                f"this row has no answer_id, and fits {len(fitting)} answers by its worker",
                sheet.place(numbers[0]),
                "Run `ycbb workers` with "
                + option("decisions")
                + " on the files that it was made from, in their order then. That writes it "
                "anew, with ids.",
            )
        for number, answer in zip(numbers, chosen, strict=False):
            found[number] = answer
    return found


class _Index:
    def __init__(self, answers: Sequence[Identity], sheet: Sheet) -> None:
        self._answers = answers
        self._sheet = sheet
        self._workers = {answer.worker for answer in answers}
        self._by_id = defaultdict(list)
        self._by_video = defaultdict(list)
        for position, answer in enumerate(answers):
            for id_ in {answer.id, answer.id_by_number}:
                self._by_id[id_].append(position)
            self._by_video[answer.video].append(position)

    def fitting(self, row: Row, number: int) -> tuple[int, ...]:
        """Find the answers that this row could be about."""
        answers = self._answers
        fits = self._with_its_id(row, number) if row["answer_id"] else self._in_its_place(row)
        for name in ("assignment", "batch"):
            same = [k for k in fits if getattr(answers[k], name) == row[name]]
            fits = same or [k for k in fits if not (row[name] and getattr(answers[k], name))]
        return tuple(fits)

    def _with_its_id(self, row: Row, number: int) -> list[int]:
        fits = self._by_id[row["answer_id"]]
        own = [k for k in fits if self._answers[k].worker == row["worker"]]
        if fits and not own and row["worker"] in self._workers:
            cause = f"worker must be that of this answer, {self._answers[fits[0]].worker}"
            place = self._sheet.place(number)
            raise self._sheet.source.error(cause, place, "Edit only the decision.")
        return own or fits

    def _in_its_place(self, row: Row) -> list[int]:
        return [
            k
            for k in self._by_video[row["video"]]
            if row["segment"] in (None, self._answers[k].segment)
            and row["worker"] in (self._answers[k].worker, self._answers[k].source)
        ]


def _shared_out(fitting: tuple[int, ...], rows: list[Row]) -> list[int] | None:
    """Give an answer to each of the rows that fit the same ones. None means that it is unclear."""
    if len(fitting) == 1:
        return [fitting[0]] * len(rows)
    numbers = [row["answer"] for row in rows]
    has_ids = bool(rows[0]["answer_id"])
    if set(numbers) <= set(fitting) and (has_ids or len(rows) == len(fitting)):
        return numbers
    is_unanimous = len(rows) >= len(fitting) and len({row["decision"] for row in rows}) == 1
    if has_ids or is_unanimous:
        return list(fitting)
    matters = any(row["decided_by"] == "person" or row["decision"] == "reject" for row in rows)
    return None if fitting and matters else []
