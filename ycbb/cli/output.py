"""Results go to standard output; progress and warnings go to standard error."""

import json
import os
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from datetime import timedelta
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ycbb.core.messages import as_flags, option
from ycbb.core.options import Help, Section
from ycbb.core.progress import following
from ycbb.core.warnings import without_effect

if TYPE_CHECKING:
    from ycbb.report.results import Result


class TableStyle(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


Json = Annotated[bool, Help("Print the result as JSON.", Section.OUTPUT)]
Style = Annotated[TableStyle, Help("How to print tables.", Section.OUTPUT)]
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_DAY_S = 86_400
_QUIET_S = 1.5
_LOG_EVERY_S = 30


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def report(kind: str, message: str) -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr)


def finish(result: "Result", as_json: bool, style: str = "text") -> None:
    """Print a result's warnings, and then itself as JSON or for a person. Exit 1 if not ok."""
    if os.environ.get("RANK", "0") != "0" and "torch" in sys.modules:
        return  # Under torchrun every process has the result.
    _clear_progress()
    unused = without_effect("with " + option("json", True), table=as_json and style != "text")
    for warning in (*result.messages, *unused):
        report("warning", as_flags(warning))
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        print(printable(result.to_text(style).replace("\r\n", "\n")), end="")
    if not result.ok:
        sys.exit(1)


def name_written(*paths: Path | None) -> None:
    """Say which files were written, beside a table that may be piped elsewhere."""
    if names := [str(path) for path in paths if path]:
        report("note", f"wrote {' and '.join(names)}")


class _Bars:
    """The outermost running loop: as a bar on a terminal, and elsewhere as a line now and then."""

    def __init__(self) -> None:
        self.loops: list[tuple[str, int | None, list[int]]] = []
        self.finished = threading.Event()
        self.painter = threading.Thread(
            target=self._paint if sys.stderr.isatty() else self._log, daemon=True
        )

    def follow(self, items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        done = [0]
        loop = description, len(items) if isinstance(items, Sized) else total, done
        self.loops.append(loop)
        try:
            for item in items:
                yield item
                done[0] += 1
        finally:
            self.loops = [each for each in self.loops if each is not loop]

    def _log(self) -> None:
        started = time.monotonic()
        while not self.finished.wait(_LOG_EVERY_S):
            for description, total, done in self.loops[:1]:
                count = f"{done[0]:,}" + (f" of {total:,}" if total else "")
                elapsed = timedelta(seconds=round(time.monotonic() - started))
                report("progress", f"{description}: {count}, at {elapsed}")

    def _paint(self) -> None:
        """Redraw the bar. Its own thread keeps it moving while a library parses a file."""
        if self.finished.wait(_QUIET_S):
            return
        from rich.console import Console
        from rich.progress import Progress

        # By default the time left is told from the last 30 seconds, and an epoch may take longer.
        bar = Progress(
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=_DAY_S,
        )
        with bar:
            task = bar.add_task("Working", total=None)
            shown = None
            while not self.finished.wait(0.1):
                description, total, done = next(iter(self.loops), ("Working", None, [0]))
                if shown != (description, total):
                    bar.remove_task(task)
                    task = bar.add_task(description, total=total)
                    shown = (description, total)
                bar.update(task, completed=done[0])

    def stop(self) -> None:
        self.finished.set()
        self.painter.join()


_bars: list[_Bars] = []


def _clear_progress() -> None:
    while _bars:
        _bars.pop().stop()


@contextmanager
def showing_progress() -> Iterator[None]:
    _bars.append(_Bars())
    _bars[-1].painter.start()
    try:
        # A note, such as which file was chosen, is worth saying once.
        with following(cache(report), _bars[-1].follow):
            yield
    finally:
        _clear_progress()
