"""Keep several calls in flight, and stop when no more can succeed."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs
from PIL import Image

from ycbb.asking.client import CallResult, Model
from ycbb.core.errors import InputError, counted
from ycbb.core.progress import announce
from ycbb.formats.replies.answers import answer_in
from ycbb.formats.replies.families import family_named
from ycbb.formats.replies.log import CUT_OFF, FAILED

Row = dict[str, Any]
Question = tuple[str, int, int, str]
_READY = 8
"""Pictures that wait for a free call."""
_LONGER_TRIES = 2
_FAILURES_AT_FIRST = 5
_FAILURES_LATER = 25
"""So many in a row end the run, before any call has succeeded and after."""


def kind_of(row: Row) -> str:
    """Classify a stored reply, as far as that matters for asking again."""
    known = {
        "objects": row.get("count", 1),
        "may_be_silent": family_named(row["family"]).may_be_silent,
    }
    return answer_in(row["reply"], None, lambda _: None, row.get("finish_reason"), **known).kind


def key_of(row: Row) -> Question:
    return row["video"], row["segment"], row["frame"], row["label"]


@dataclass
class Calls:
    model: Model
    max_tokens: int
    keep: Callable[[Row], None]
    stop: threading.Event
    failed_before: set[Question] = field(default_factory=set)
    """A question that a server always refuses must not keep a run from the rest."""
    kinds: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    last_error: str | None = None
    _failures: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def make(self, questions: Iterable[tuple[Row, Image.Image]], in_flight: int) -> None:
        """Whatever ends it, the calls that are under way are waited for and kept."""
        running = set[Future[None]]()
        with ThreadPoolExecutor(in_flight) as pool:
            try:
                for row, picture in questions:
                    running.add(pool.submit(self._ask, row, self.model.packed(picture)))
                    while len(running) >= in_flight + _READY:
                        running = _less_the_finished(running)
                while running:
                    running = _less_the_finished(running)
            except KeyboardInterrupt:
                announce(
                    "Waiting for the calls that are under way. Press Ctrl-C again to drop them."
                )
                raise
            finally:
                self.stop.set()

    def _ask(self, row: Row, picture: object) -> None:
        try:
            if not self.stop.is_set():
                self._note(self._best_try(row, picture))
        except BaseException:
            self.stop.set()
            raise

    def _best_try(self, row: Row, picture: object) -> Row:
        """A reply that is cut off is asked for again, with twice the room."""
        best: dict[str, Any] = {}
        spent = Counter[str]()
        for longer in range(1 + _LONGER_TRIES):
            said: CallResult = self.model(
                picture, row["prompt"], limit := self.max_tokens << longer
            )
            spent.update(prompt_tokens=said.prompt_tokens, completion_tokens=said.completion_tokens)
            if said.error and best:
                self.last_error = said.error
                break
            best = row | structs.asdict(said) | {"max_tokens": limit}
            if said.finish_reason not in ("length", "abort") or kind_of(best) != CUT_OFF:
                break
        return best | spent

    def _note(self, row: Row) -> None:
        kind = kind_of(row)
        with self._lock:
            if row["error"] and self.stop.is_set():
                return
            self.keep(row)
            self.kinds[kind] += 1
            self.tokens.update({key: row[key] for key in ("prompt_tokens", "completion_tokens")})
            is_news = key_of(row) not in self.failed_before
            self._failures = self._failures + is_news if kind == FAILED else 0
            if kind == FAILED:
                self.last_error = (
                    row["error"] or row["reply"] or f"no text ({row['finish_reason']})"
                )
            is_first = self._failures == self.kinds.total()
            if self._failures >= (_FAILURES_AT_FIRST if is_first else _FAILURES_LATER):
                raise self.hopeless()

    def hopeless(self) -> InputError:
        calls = counted(self._failures or self.kinds[FAILED], "call")
        cause = f"{calls} in a row failed, the last with: {self.last_error}"
        return InputError(cause.rstrip("."), remedy="Put that right.")


def _less_the_finished(running: set[Future[None]]) -> set[Future[None]]:
    done, rest = wait(running, return_when=FIRST_COMPLETED)
    for future in done:
        future.result()
    return rest
