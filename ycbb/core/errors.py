"""The one exception that bad input raises, and the phrases that messages share."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from os import PathLike
from typing import Self

from ycbb.core.messages import Level, Message, Words, join_words


class InputError(ValueError):
    """A stop. Its sentence gives the file, the place, the cause and a remedy.

    `message` is the same as a record, with its kind and the options that it names.
    """

    def __init__(
        self,
        cause: Words,
        *,
        file: str | PathLike[str] | None = None,
        place: str | None = None,
        remedy: Words | None = None,
        kind: str = "bad input",
    ) -> None:
        self.file = file
        self.place = place
        self.cause = str(cause)
        self.remedy = str(remedy) if remedy else None
        self.cause_words = cause
        self.remedy_words = remedy
        statement = join_words(": ", [str(file or ""), place, cause])
        self.message = Message(kind, join_words(". ", [statement, remedy]), Level.STOP)
        super().__init__(str(self.message))


class ContentError(InputError):
    """A known format with wrong content. `ycbb check` lists its (place, cause) faults."""

    faults: tuple[tuple[str, str], ...] = ()

    @classmethod
    def listing(cls, faults: Iterable[tuple[str, str]], file: str | None, remedy: Words) -> Self:
        """The error for the first fault, which carries them all."""
        every = tuple(faults)
        place, cause = every[0]
        error = cls(cause, file=file, place=place, remedy=remedy)
        error.faults = every
        return error


def counted(number: float, noun: str) -> str:
    """'1 box', '2,000 boxes'."""
    if number != 1 and noun.endswith(("ly", "py", "ry")):
        noun = noun[:-1] + "ies"
    elif number != 1:
        noun += "es" if noun.endswith(("x", "s", "ch")) else "s"
    return f"{int(number):,} {noun}"


def named(noun: str, name: object) -> str:
    """'video soup', but 'video007' for a name that already says what it is."""
    return str(name) if str(name).lower().startswith(noun) else f"{noun} {name}"


def in_words(items: Sequence[str], conjunction: str) -> str:
    """All of them, as "a, b or c"."""
    return f" {conjunction} ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def listed(items: Iterable[object], most: int = 3, between: str = ", ") -> str:
    """'a, b, c and 4 more'."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + rest


def quoted(value: object, most: int = 60) -> str:
    """A user's value, short enough to stand in a message."""
    text = repr(value)
    return text if len(text) <= most else text[: most - 3] + "..."


def runs(numbers: Iterable[int], most: int = 6) -> str:
    """'0-4, 7, 9-12', from whole numbers in rising order."""
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    found = ([number for _, number in group] for _, group in groups)
    return listed((f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in found), most)
