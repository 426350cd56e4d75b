"""The one exception that bad input raises, and the phrases that messages share.

A message names a setting as its keyword, in backticks: `split=`, `fill=True`, `device="cpu"`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from itertools import groupby
from os import PathLike
from typing import Self

_FLAGS = {"sources": "from", "compiled": "compile"}
other_command_with: ContextVar[Callable[[str], str | None] | None] = ContextVar(
    "other_command_with", default=None
)
"""Set by the command line: for a flag that the running command lacks, one that has it."""


class InputError(ValueError):
    """Input that ycbb cannot use. The message gives the file, the place, the cause and a remedy."""

    def __init__(
        self,
        cause: str,
        *,
        file: str | PathLike[str] | None = None,
        place: str | None = None,
        remedy: str | None = None,
    ) -> None:
        self.cause, self.file, self.place, self.remedy = cause, file, place, remedy
        message = ": ".join(str(part) for part in (file, place, cause) if part)
        super().__init__(f"{message}. {remedy}" if remedy else message)


class ContentError(InputError):
    """A known format with wrong content. `ycbb check` lists its (place, cause) faults."""

    faults: tuple[tuple[str, str], ...] = ()

    @classmethod
    def listing(cls, faults: Iterable[tuple[str, str]], file: str | None, remedy: str) -> Self:
        """The error for the first fault, which carries them all."""
        every = tuple(faults)
        place, cause = every[0]
        error = cls(cause, file=file, place=place, remedy=remedy)
        error.faults = every
        return error


def as_flags(message: str) -> str:
    """With each setting as the command line spells it.

    A reader does not know which command is running, so it may advise a setting that this command
    lacks. That one is described, with a command that has it.
    """

    def flag(setting: re.Match[str]) -> str:
        name = _FLAGS.get(setting[1], setting[1]).replace("_", "-")
        value = setting[2].replace('"', "")
        switches = {"": f"--{name}", "True": f"--{name}", "False": f"--no-{name}"}
        spelt, find = switches.get(value, f"--{name} {value}"), other_command_with.get()
        if find is None or (command := find(spelt.split()[0])) is None:
            return spelt
        opens_sentence = re.search(r"(\A|[.?] )\Z", message[: setting.start()])
        words = f"{'The' if opens_sentence else 'the'} {spelt.split()[0][2:]} option"
        return f"{words} of `ycbb {command}`" + f" (set to {value})" * (value not in switches)

    return str(re.sub(r"`([a-z_]+)=([^`]*)`", flag, message))


def counted(number: float, noun: str) -> str:
    """'1 box', '2,000 boxes'."""
    ending = "" if number == 1 else "es" if noun.endswith(("x", "s", "ch")) else "s"
    return f"{int(number):,} {noun}{ending}"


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
