"""How a front end follows a call while it runs. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ycbb.core import progress
from ycbb.core.files import declare_output as declare_output, declaring_outputs as declaring_outputs


@contextmanager
def following(
    listener: Callable[[str, str], None], display: progress.Display | None = None
) -> Iterator[None]:
    """`listener` gets each (kind, note); `display` wraps each (items, description, total)."""
    listening, showing = progress.listener.set(listener), progress.display.set(display)
    try:
        yield
    finally:
        progress.listener.reset(listening)
        progress.display.reset(showing)
