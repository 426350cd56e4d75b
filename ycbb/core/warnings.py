"""Warnings as values, and the one place that joins and orders them.

Any sentence is a warning. A `Notice` is one that also knows its kind, so that a hundred of them can
become one line, and whether it bears on the result, so that it can be shown first.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import Self

from ycbb.core.errors import counted, in_words, listed

_MOST_EXAMPLES = 4
FRACTIONS = "fractions"
"""The kind of a reader's warning that no longer holds once the coordinates are converted."""


class Notice(str):
    kind: Hashable
    subject: tuple[str, str] | None
    """What it is about, as a noun and a name: ("file", "a.xml")."""
    changes_result: bool
    cases: int
    """How many boxes, rows or replies it is about, or 0. The worst of a kind is the example."""
    members: tuple["Notice", ...]
    """Those that it stands for, where it is a joined one."""

    def __new__(
        cls,
        text: str,
        kind: Hashable = None,
        subject: tuple[str, str] | None = None,
        *,
        changes_result: bool = False,
        cases: int = 0,
    ) -> Self:
        notice = super().__new__(cls, text)
        notice.kind, notice.subject = kind or str(text), subject
        notice.changes_result, notice.cases, notice.members = changes_result, int(cases), ()
        return notice


def on_result(kind: Hashable, text: str) -> Notice:
    """A warning that the number, or the boxes written, may not be what the user meant."""
    return Notice(text, kind, changes_result=True)


def on_file(
    file: object, kind: Hashable, text: str, *, changes_result: bool = False, cases: int = 0
) -> Notice:
    subject = "file", str(file)
    return Notice(f"{file}: {text}", kind, subject, changes_result=changes_result, cases=cases)


def without_effect(reason: str, **is_given: object) -> list[Notice]:
    """Names the settings that were given in vain. `reason` is such as "without `out=`"."""
    names = [f"`{name}=`" for name, given in is_given.items() if given]
    if not names:
        return []
    words = in_words(names, "and")
    return [Notice(f"{words} {'has' if len(names) == 1 else 'have'} no effect {reason}.")]


def kind_of(warning: str) -> Hashable:
    return warning.kind if isinstance(warning, Notice) else warning


def reworded(
    warning: str, text: str, subject: tuple[str, str] | None = None, *, group: Hashable = None
) -> Notice:
    """The same warning about one `subject` of several. Only those of one `group` are joined."""
    is_first = isinstance(warning, Notice) and warning.changes_result
    return Notice(text, (group, kind_of(warning)), subject, changes_result=is_first)


def joined(warnings: Iterable[str]) -> list[str]:
    """One line for each kind, with those that change the result first."""
    kinds: dict[Hashable, dict[str, Notice]] = {}
    for notice in _singly(warnings):
        kinds.setdefault(notice.kind, {}).setdefault(notice, notice)
    lines = [_one_line(tuple(own.values())) for own in kinds.values()]
    return [*sorted(lines, key=lambda line: not line.changes_result)]


def _singly(warnings: Iterable[str]) -> Iterator[Notice]:
    for warning in warnings:
        notice = warning if isinstance(warning, Notice) else Notice(warning)
        yield from notice.members or [notice]


def _one_line(members: tuple[Notice, ...]) -> Notice:
    members = tuple(sorted(members, key=lambda each: -each.cases))
    first, cases = members[0], sum(each.cases for each in members)
    if len(members) == 1:
        return first
    subjects = list(dict.fromkeys(each.subject for each in members if each.subject))
    total = f"There are {len(members):,} warnings like this one."
    if len(subjects) > 1:
        names = [name for _, name in subjects[1:]]
        others = listed(names, _MOST_EXAMPLES, "; " if "," in "".join(names) else ", ")
        extent = counted(len(subjects), subjects[0][0]) + f", with {cases:,} in all" * bool(cases)
        total = f"This warning is for {extent}: also {others}."
    line = Notice(f"{first} {total}", first.kind, changes_result=first.changes_result)
    line.members = members
    return line
