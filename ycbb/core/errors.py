"""The one exception that bad input raises, and the phrases that messages share.

A message names a setting as its keyword, in backticks: `split=`, `fill=True`, `device="cpu"`.
"""

import re
from collections.abc import Iterable
from os import PathLike
from typing import Self

_FLAGS = {"sources": "from"}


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
    """With each setting as the command line spells it."""

    def flag(setting: re.Match[str]) -> str:
        name, value = (
            _FLAGS.get(setting[1], setting[1]).replace("_", "-"),
            setting[2].replace('"', ""),
        )
        switches = {"": f"--{name}", "True": f"--{name}", "False": f"--no-{name}"}
        return switches.get(value, f"--{name} {value}")

    return re.sub(r"`([a-z_]+)=([^`]*)`", flag, message)


def counted(number: float, noun: str) -> str:
    """'1 box', '2,000 boxes'."""
    ending = "" if number == 1 else "es" if noun.endswith(("x", "s", "ch")) else "s"
    return f"{int(number):,} {noun}{ending}"


def named(noun: str, name: object) -> str:
    """'video soup', but 'video007' for a name that already says what it is."""
    return str(name) if str(name).lower().startswith(noun) else f"{noun} {name}"


def listed(items: Iterable[object], most: int = 3) -> str:
    """'a, b, c and 4 more'."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def quoted(value: object, most: int = 60) -> str:
    """A user's value, short enough to stand in a message."""
    text = repr(value)
    return text if len(text) <= most else text[: most - 3] + "..."
