"""Keep several calls in flight, and stop when no more can succeed."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs
from PIL import Image

from ycbb.chat.client import Model, Said
from ycbb.chat.replies import answer_in
from ycbb.core.errors import InputError, counted
from ycbb.core.reply_log import CUT_OFF, FAILED

Row = dict[str, Any]
_READY = 8
"""Pictures that wait for a free call."""
_LONGER_TRIES = 2
_FAILURES_AT_FIRST, _FAILURES_LATER = 5, 25
"""So many in a row end the run, before any call has succeeded and after."""


def kind_of(row: Row) -> str:
    """As far as that matters for asking again."""
    return answer_in(row["reply"], None, lambda _: None, row.get("finish_reason")).kind


@dataclass
class Calls:
    model: Model
    max_tokens: int
    keep: Callable[[Row], None]
    stop: threading.Event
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
                    running.add(pool.submit(self._ask, row, picture))
                    while len(running) >= in_flight + _READY:
                        running = _less_the_finished(running)
                while running:
                    running = _less_the_finished(running)
            finally:
                self.stop.set()

    def _ask(self, row: Row, picture: Image.Image) -> None:
        try:
            if not self.stop.is_set():
                self._note(row | self._best_try(row["prompt"], picture))
        except BaseException:
            self.stop.set()
            raise

    def _best_try(self, prompt: str, picture: Image.Image) -> Row:
        """A reply that is cut off is asked for again, with twice the room."""
        best, spent = dict[str, Any](), Counter[str]()
        for longer in range(1 + _LONGER_TRIES):
            said: Said = self.model(picture, prompt, limit := self.max_tokens << longer)
            spent.update(prompt_tokens=said.prompt_tokens, completion_tokens=said.completion_tokens)
            if said.error and best:
                break
            best = structs.asdict(said) | {"max_tokens": limit}
            if said.finish_reason != "length" or kind_of(best) != CUT_OFF:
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
            self._failures = self._failures + 1 if kind == FAILED else 0
            if kind == FAILED:
                self.last_error = (
                    row["error"] or row["reply"] or f"no text ({row['finish_reason']})"
                )
            is_first = self._failures == self.kinds.total()
            if self._failures >= (_FAILURES_AT_FIRST if is_first else _FAILURES_LATER):
                raise self.hopeless()

    def hopeless(self) -> InputError:
        cause = (
            f"{counted(self._failures, 'call')} in a row failed, the last with: {self.last_error}"
        )
        return InputError(cause.rstrip("."), remedy="Mend that.")


def _less_the_finished(running: set[Future[None]]) -> set[Future[None]]:
    done, rest = wait(running, return_when=FIRST_COMPLETED)
    for future in done:
        future.result()
    return rest
