"""The usual kinds of warning, and the one place that joins, orders and raises them."""

import sys
import warnings
from collections.abc import Hashable, Iterable
from pathlib import Path

from ycbb.core.errors import counted, listed
from ycbb.core.messages import Message, Text, Words, command_for, join_words, option

_MOST_EXAMPLES = 4
FRACTIONS = "fractions"
"""The kind of a reader's warning that no longer holds once the coordinates are converted."""
NO_SEGMENTS = "no segments"
NO_STARTS = "no starts"
"""The kind of a reader's warning that rows have times, and their segments have none."""
NUMBERED_BY_TIME = "no segment column"
"""The kind of a reader's warning that it has numbered the segments itself."""


class ResultWarning(UserWarning):
    """The result is right by the rules, but something bears on it that its reader should know."""


def on_result(kind: str, words: Words, count: int = 0) -> Message:
    """A warning that bears on the number, or on the boxes that are written."""
    return Message(kind, words, bears_on_result=True, count=int(count))


def on_file(
    file: object,
    kind: str,
    words: Words,
    *,
    bears_on_result: bool = False,
    count: int = 0,
    variety: Hashable = None,
) -> Message:
    """A warning about one file. Those of one kind and variety are joined into a line."""
    return Message(
        kind,
        f"{file or 'the data'}: " + words,
        bears_on_result=bears_on_result,
        count=int(count),
        examples=(str(file),),
        noun="file",
        variety=variety,
    )


def all_of(names: list[str]) -> Text:
    """These options, as "a, b and c"."""
    *others, last = map(option, names)
    return join_words(" and ", [join_words(", ", others), last])


def without_effect(reason: Words, **is_given: object) -> list[Message]:
    """Name the settings that were given in vain. `reason` is such as "without a reference"."""
    names = [name for name, given in is_given.items() if given]
    if not names:
        return []
    verb = "has" if len(names) == 1 else "have"
    return [Message("no effect", all_of(names) + f" {verb} no effect " + reason + ".")]


def about_one(message: Message, noun: str, name: str) -> Message:
    """The same message as it concerns one of several runs or methods, which it then names."""
    return message.replace(
        words=f"{name}: " + message.words,
        count=0,
        examples=(name,),
        noun=noun,
        members=(),
    )


def joined(messages: Iterable[Message]) -> list[Message]:
    """One line for each kind, with those that bear on the result first."""
    groups: dict[Hashable, dict[str, Message]] = {}
    for message in messages:
        for each in message.members or [message]:
            key = (each.kind, each.noun, each.variety) if each.noun else str(each)
            groups.setdefault(key, {}).setdefault(str(each), each)
    lines = [_one_line(list(group.values())) for group in groups.values()]
    return sorted(lines, key=lambda line: not line.bears_on_result)


def _one_line(members: list[Message]) -> Message:
    """The worst of them is the example."""
    members = sorted(members, key=lambda each: -each.count)
    worst = members[0]
    if len(members) == 1:
        return worst
    count = sum(each.count for each in members)
    examples = tuple(dict.fromkeys(name for each in members for name in each.examples))
    total = f"There are {len(members):,} warnings like this one."
    if len(examples) > 1:
        between = "; " if any("," in name for name in examples[1:]) else ", "
        extent = counted(len(examples), worst.noun)
        if count:
            extent += f", with {count:,} in all"
        total = (
            f"This warning is for {extent}: also {listed(examples[1:], _MOST_EXAMPLES, between)}."
        )
    return worst.replace(
        words=worst.words + f" {total}", count=count, examples=examples, members=tuple(members)
    )


def warn_in_python(messages: Iterable[Message]) -> None:
    """Raise those that bear on the result as Python's warnings, at the user's own line."""
    if command_for.get():
        return  # The command prints them.
    for message in messages:
        if message.bears_on_result:
            warnings.warn(str(message), ResultWarning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    """The `stacklevel` of the code that made the outermost call into ycbb."""
    package = str(Path(__file__).parents[1] / "_")[:-1]
    depth = outermost = 0
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        depth += 1
        if frame.f_code.co_filename.startswith(package):
            outermost = depth
    return outermost + 1
