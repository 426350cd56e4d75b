"""What the rows of a file of replies have settled."""

from dataclasses import dataclass, field
from typing import Any

from ycbb.formats.replies.answers import answer_in
from ycbb.formats.replies.clips import COLUMNS, Clip
from ycbb.formats.replies.families import family_named
from ycbb.formats.replies.log import CUT_OFF, FAILED, UNREADABLE

Row = dict[str, Any]
Question = tuple[str, int, int, str]
"""A video, a segment, a frame and a label."""


def clip_of(row: Row) -> Clip | None:
    return Clip(*(row[name] for name in COLUMNS)) if COLUMNS[0] in row else None


def questions_in(row: Row) -> list[Question]:
    clip = clip_of(row)
    frames = range(clip.start, clip.stop) if clip else [row["frame"]]
    return [(row["video"], row["segment"], frame, row["label"]) for frame in frames]


def kinds_of(row: Row) -> list[str]:
    """Classify the answer to each of a row's questions, as far as that matters for asking again."""
    family = family_named(row["family"])
    clip = clip_of(row)
    count = row.get("count", 1)
    answer = answer_in(
        row["reply"],
        None,
        lambda _: None,
        row.get("finish_reason"),
        clip is not None,
        objects=count,
        may_be_silent=family.may_be_silent,
    )
    answers = clip.by_frame(answer, family, count).values() if clip else [answer]
    return [each.kind for each in answers]


@dataclass
class Earlier:
    """What went wrong in a file's earlier runs."""

    failed: set[Question] = field(default_factory=set)
    has_answers: bool = False
    _too_low: dict[tuple[Question, int], int] = field(default_factory=dict)

    def add(self, row: Row, kinds: list[str]) -> None:
        first = questions_in(row)[0]
        if FAILED in kinds:
            self.failed.add(first)
        if CUT_OFF in kinds and row.get("finish_reason") == "length":
            limit = max(self.cut_off_at(row), row.get("max_tokens", 0))
            self._too_low[first, len(kinds)] = limit
        self.has_answers |= not {FAILED, CUT_OFF, UNREADABLE}.issuperset(kinds)

    def cut_off_at(self, row: Row) -> int:
        """Return the highest limit of tokens at which this very call was cut off, or 0."""
        questions = questions_in(row)
        return self._too_low.get((questions[0], len(questions)), 0)
