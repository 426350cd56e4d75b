"""Library loops announce their progress here, and the command line decides how to show it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from ycbb.core.messages import Level, Words, for_caller

Item = TypeVar("Item")
Display = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)
listener: ContextVar[Callable[[str, str], None] | None] = ContextVar("listener", default=None)


def announce(note: Words, kind: str = "note") -> None:
    """Tell the user now of something that ycbb chose, such as a file. Python gets it as a log."""
    if tell := listener.get():
        tell(kind, for_caller(note))
    else:
        import logging

        level = logging.WARNING if kind == Level.WARNING else logging.INFO
        logging.getLogger("ycbb").log(level, "%s", note)


@contextmanager
def following(on_note: Callable[[str, str], None], show: Display | None = None) -> Iterator[None]:
    """Follow the calls that are made in this block.

    `on_note` gets the kind and the text of each note. `show` may wrap each long loop, and is given
    its items, its description and its length.
    """
    listening = listener.set(on_note)
    showing = display.set(show)
    try:
        yield
    finally:
        listener.reset(listening)
        display.reset(showing)


def steps(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    show = display.get()
    return items if show is None else show(items, description, total)
