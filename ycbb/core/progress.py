"""Library loops announce their progress here, and the command line decides how to show it."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Display = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)
listener: ContextVar[Callable[[str, str], None] | None] = ContextVar("listener", default=None)


def announce(note: str, kind: str = "note") -> None:
    """Something that a person at a terminal should hear now, such as which file was chosen."""
    if tell := listener.get():
        tell(kind, note)


def steps(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    show = display.get()
    return items if show is None else show(items, description, total)
