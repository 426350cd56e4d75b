"""What ycbb tells its user, as records, and the one place that words them.

A message names a setting with `option`, and never spells it: `"Give " + option("fill", True)`
reads `fill=True` in Python and --fill on the command line. Nothing reads the finished sentence
again, so a user's own text in it stays as it is.
"""

from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from enum import StrEnum
from typing import Any, Self, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

_FLAGS = {"sources": "from", "compiled": "compile"}
"""The options whose flag is not their keyword."""


class Option(Struct, frozen=True):
    """A setting that a message names."""

    name: str
    """Its keyword in Python."""
    value: str | float | bool | None = None
    method: str | None = None
    """In a call that takes several methods, the one that it is for."""
    command: str | None = None
    """The command to give it to, where that is not the one that is running."""

    @property
    def keyword(self) -> str:
        """The option as a person writes it in Python."""
        if self.value is None:
            return f"`{self.name}=`"
        shown = f'"{self.value}"' if isinstance(self.value, str) else _shown(self.value)
        if self.method is not None and self.value is not False:
            shown = f'{{"{self.method}": {shown}}}'
        return f"`{self.name}={shown}`"

    @property
    def flag(self) -> str:
        """The option as a person types it, without its value."""
        dashed = _FLAGS.get(self.name, self.name).replace("_", "-")
        if self.value is False:
            return f"--no-{dashed}"
        is_for_one = self.value is True and self.method is not None
        return f"--{dashed}-for" if is_for_one else f"--{dashed}"

    @property
    def typed(self) -> str:
        """The option as a person types it after a command."""
        import shlex

        if self.value is None or self.value is False:
            return self.flag
        if self.value is True:
            return self.flag if self.method is None else f"{self.flag} {shlex.quote(self.method)}"
        name = "" if self.method is None else f"{self.method}="
        return f"{self.flag} {shlex.quote(name + _shown(self.value))}"


def _shown(value: str | float | bool) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


class Text:
    """Words with options among them. Add it to a string, or a string to it."""

    __slots__ = ("parts",)

    def __init__(self, *pieces: "Words | Option") -> None:
        parts: list[str | Option] = []
        for piece in pieces:
            parts += piece.parts if isinstance(piece, Text) else [piece]
        self.parts: tuple[str | Option, ...] = tuple(part for part in parts if part)

    def __add__(self, other: "Words") -> "Text":
        return Text(self, other)

    def __radd__(self, other: str) -> "Text":
        return Text(other, self)

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Text) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return f"Text({str(self)!r})"

    def __str__(self) -> str:
        return self.worded(lambda each: each.keyword)

    def worded(self, spell: Callable[[Option], str]) -> str:
        return "".join(part if isinstance(part, str) else spell(part) for part in self.parts)

    def with_options(self, change: Callable[[Option], Option]) -> "Text":
        return Text(*(part if isinstance(part, str) else change(part) for part in self.parts))


Words: TypeAlias = str | Text


def option(
    name: str, value: str | float | bool | None = None, *, command: str | None = None
) -> Text:
    return Text(Option(name, value, command=command))


def join_words(between: str, pieces: Iterable[Words | None]) -> Text:
    """Join as `str.join` does, without the pieces that are empty."""
    parts: list[Words] = []
    for piece in filter(None, pieces):
        parts += [between, piece]
    return Text(*parts[1:])


class Level(StrEnum):
    NOTE = "note"
    """ycbb chose something, and the result is right."""
    WARNING = "warning"
    """The result is right by the rules, and a careful reader would want to know more."""
    STOP = "stop"
    """There is evidence that the result is not what was meant, or would lose or leak something."""


class Message(Struct, frozen=True):
    """`str` gives its sentence for Python, and `as_flags` for the command line."""

    kind: str
    words: Words
    level: Level = Level.WARNING
    bears_on_result: bool = False
    count: int = 0
    """How many boxes, rows or replies it is about, or 0 where that is not counted."""
    examples: tuple[str, ...] = ()
    """The files, runs or places that it is about."""
    noun: str = ""
    """What the examples are, such as "file". Messages that have one are joined by their kind."""
    variety: Hashable = None
    """Keeps messages of one kind from being joined, such as those about different columns."""
    members: tuple["Message", ...] = ()
    """Those that it stands for, where it is a joined one."""

    def __str__(self) -> str:
        return str(self.words)

    @property
    def options(self) -> list[Option]:
        return [part for part in Text(self.words).parts if isinstance(part, Option)]

    def replace(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def with_options(self, change: Callable[[Option], Option]) -> Self:
        members = tuple(each.with_options(change) for each in self.members)
        return replace(self, words=Text(self.words).with_options(change), members=members)


command_for: ContextVar[Callable[[Option], str | None] | None] = ContextVar(
    "command_for", default=None
)
"""Set by the command line. It names the command that takes an option, unless that is running."""


def as_flags(said: Words | Message) -> str:
    """The sentence for the command line.

    A reader does not know which command is running, so it may name an option that this one lacks.
    Such an option is shown with a command that has it.
    """
    find_command = command_for.get()

    def spell(each: Option) -> str:
        command = find_command(each) if find_command else each.command
        return f"`ycbb {command} {each.typed}`" if command else each.typed

    return Text(said.words if isinstance(said, Message) else said).worded(spell)


def for_caller(said: Words | Message) -> str:
    """The sentence for whoever is calling: the command line, or a Python program."""
    return as_flags(said) if command_for.get() else str(said)
