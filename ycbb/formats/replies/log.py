"""How each of a chat model's replies ended, and the warnings about those without a box."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Self

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Bools
from ycbb.core.dataset import Dataset
from ycbb.core.errors import named, quoted
from ycbb.core.messages import Message
from ycbb.core.origin import Detail
from ycbb.core.warnings import on_file

BOXES = "boxes"
POINTS = "points"
ABSENT = "absent"
CUT_OFF = "cut_off"
FAILED = "failed"
UNREADABLE = "unreadable"
KINDS = BOXES, POINTS, ABSENT, CUT_OFF, FAILED, UNREADABLE
TO_ASK_AGAIN = CUT_OFF, FAILED
VERSION = 2
"""Of the rows that `ask` writes. Version 2 adds clips, and records the request."""
_ASK_AGAIN = "What they lack is missed until a later row answers it. `ycbb ask` repeats just those."
_WORDS = {
    FAILED: ("are failed calls", _ASK_AGAIN),
    CUT_OFF: ("were cut off before their answer", _ASK_AGAIN),
    UNREADABLE: ("have no box that ycbb can read", "They count as misses."),
    ABSENT: (
        "say that the object is absent, or box only other things",
        "That is a miss wherever it is visible.",
    ),
}
_MOST_SHOWN = 3


class Reply(Struct, frozen=True, gc=False):
    video: str
    segment: int
    frame: int
    """-1 where the row does not say, as for the segment."""
    name: str | None
    """The class that was asked about."""
    object: str | None
    kind: str
    text: str | None
    """The start of one that has no box."""

    @property
    def question(self) -> tuple[str, int, int, str | None]:
        return self.video, self.segment, self.frame, self.name


class ReplyLog(Detail, frozen=True):
    replies: tuple[Reply, ...]
    families: tuple[str, ...]
    """The model families by which they were read."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        replies = tuple(reply for each in parts for reply in each.replies)
        return cls(replies, tuple(sorted({name for each in parts for name in each.families})))


class BoxKey(Detail, frozen=True):
    """A key that a model's boxes stand under, and the coordinates that usually go with it."""

    key: str
    coordinates: str

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return parts[0]


def replies_in(dataset: Dataset) -> tuple[Reply, ...]:
    log = dataset.origin.detail(ReplyLog)
    return log.replies if log else ()


def families_in(dataset: Dataset) -> tuple[str, ...]:
    log = dataset.origin.detail(ReplyLog)
    return log.families if log else ()


def standing(replies: Sequence[Reply]) -> Bools:
    """Mark the rows that count. A failed or cut-off one gives way to any later or better one."""
    counts = np.array([each.kind not in TO_ASK_AGAIN for each in replies], bool)
    unfinished = np.flatnonzero(~counts).tolist()
    last = {(replies[row].question, replies[row].object): row for row in unfinished}
    for each in compress(replies, counts) if last else ():
        last.pop((each.question, each.object), None)
    counts[list(last.values())] = True
    return counts


def counts_of(replies: Sequence[Reply]) -> dict[str, int]:
    found = Counter(each.kind for each in replies)
    totals = {"read": len(replies), "without_box": len(replies) - found[BOXES] - found[POINTS]}
    return totals | {kind: found[kind] for kind in KINDS}


def warnings_about(replies: Sequence[Reply], file: str | None) -> Iterator[Message]:
    for kind, (what, effect) in _WORDS.items():
        if own := [each for each in replies if each.kind == kind]:
            shown = "; ".join(map(_example, own[:_MOST_SHOWN]))
            text = f"{len(own):,} of {len(replies):,} replies {what} ({shown}). {effect}"
            yield on_file(file, kind, text, bears_on_result=kind != ABSENT, count=len(own))


def without_warnings_about_replies(warnings: Iterable[Message]) -> list[Message]:
    """A reader warns of all its rows, and a score only of those that it judges."""
    return [each for each in warnings if each.kind not in _WORDS]


def _example(reply: Reply) -> str:
    place = named("video", reply.video) + (
        f", segment {reply.segment}" if reply.segment > 0 else ""
    )
    if reply.frame > 0:
        place += f", frame {reply.frame}"
    return f"{place}: {quoted(reply.text, 80) if reply.text else 'no text'}"
