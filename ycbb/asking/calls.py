"""Keep several calls in flight, ask again what is cut off, and stop when no more can succeed."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from ycbb.asking.models import CallResult, Model
from ycbb.asking.rows import Earlier, Row, clip_of, kinds_of, questions_in
from ycbb.core.errors import InputError, counted, quoted
from ycbb.core.messages import option
from ycbb.core.progress import announce
from ycbb.formats.replies.families import family_named
from ycbb.formats.replies.log import CUT_OFF, FAILED, UNREADABLE

Call = tuple[Row, list[Any]]
"""The start of a reply's row, and its pictures as the model has packed them."""
_READY = 8
"""Calls that wait for a free thread."""
_LONGER_TRIES = 2
_TOKENS_A_BOX = 48
_BAD_AT_FIRST = 5
_FAILURES_LATER = 25
"""So many in a row end the run, before any call has succeeded and after."""


@dataclass
class Tally:
    """What has become of a run's calls. `kinds` counts questions, each once."""

    earlier: Earlier
    calls: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    last_error: str | None = None
    last_unreadable: str = ""
    _failures: int = 0
    _unreadable: int = 0
    _has_succeeded: bool = False

    def add(self, row: Row, kinds: list[str]) -> None:
        """Count a call, with the kinds of the questions that it has settled."""
        self.calls += 1
        self.kinds.update(kinds)
        self.tokens.update({key: row[key] for key in ("prompt_tokens", "completion_tokens")})
        if FAILED in kinds:
            self.last_error = row["error"] or row["reply"] or f"no text ({row['finish_reason']})"
            # A question that a server always refuses must not keep a run from the rest.
            self._failures += questions_in(row)[0] not in self.earlier.failed
        elif UNREADABLE in kinds:
            self.last_unreadable = row["reply"]
            self._unreadable += 1
            self._failures = 0
        else:
            self._has_succeeded = True
            self._failures = 0

    def refuse_hopeless(self, *, is_over: bool = False) -> None:
        is_first = not self._has_succeeded
        has_none = is_first and not self.earlier.has_answers
        if has_none and self._unreadable >= (1 if is_over else _BAD_AT_FIRST):
            raise InputError(
                f"none of the first {counted(self._unreadable, 'reply')} can be read, such as "
                + quoted(self.last_unreadable, 300),
                remedy="Choose a "
                + option("family")
                + " or a "
                + option("prompt")
                + " that suits this model, and ask into a new file.",
                kind=UNREADABLE,
            )
        is_in_vain = is_over and has_none and self.kinds[FAILED] > 0
        if is_in_vain or self._failures >= (_BAD_AT_FIRST if is_first else _FAILURES_LATER):
            calls = counted(self._failures or self.calls, "call")
            cause = f"{calls} in a row failed, the last with: {self.last_error}"
            raise InputError(cause.rstrip("."), remedy="Put that right.")


def row_with(row: Row, said: CallResult) -> Row:
    return row | structs.asdict(said) | {"family": said.family or row["family"]}


@dataclass
class Calls:
    model: Model
    max_tokens: int | None
    keep: Callable[[Row], None]
    stop: threading.Event
    tally: Tally
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def make(self, calls: Iterable[Call], in_flight: int) -> None:
        """Whatever ends it, the calls that are under way are waited for and kept."""
        running = set[Future[None]]()
        with ThreadPoolExecutor(in_flight) as pool:
            try:
                for row, pictures in calls:
                    running.add(pool.submit(self._ask, row, pictures))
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

    def _ask(self, row: Row, pictures: list[Any]) -> None:
        try:
            if self.stop.is_set():
                return
            if len(pictures) > 1:
                self._ask_about_clip(row, pictures)
            else:
                self._ask_with_more_room(row, pictures)
        except BaseException:
            self.stop.set()
            raise

    def _limit(self, row: Row, frames: int) -> int:
        usual = family_named(row["family"]).max_tokens
        room = _TOKENS_A_BOX * frames * row["count"] if frames > 1 else 0
        return self.max_tokens or usual + int(room)

    def _call(self, row: Row, pictures: list[Any], limit: int) -> Row:
        clip = clip_of(row)
        form = family_named(row["family"]).clips
        marks = clip.marks(form) if clip and form else []
        said = self.model(pictures, marks, row["prompt"], limit)
        return row_with(row, said) | {"max_tokens": limit}

    def _ask_with_more_room(self, row: Row, pictures: list[Any]) -> None:
        """Double the limit of a reply that is cut off, and never repeat one that was too low."""
        limits = [self._limit(row, 1) << longer for longer in range(1 + _LONGER_TRIES)]
        best: Row = {}
        spent = Counter[str]()
        for limit in (each for each in limits if each > self.tally.earlier.cut_off_at(row)):
            new = self._call(row, pictures, limit)
            spent.update({key: new[key] for key in ("prompt_tokens", "completion_tokens")})
            if new["error"] and best:
                self.tally.last_error = new["error"]
                break
            best = new
            if new["finish_reason"] not in ("length", "abort") or kinds_of(new) != [CUT_OFF]:
                break
        if best:
            self._note(best | spent, kinds_of(best))
        else:
            with self._lock:
                self.tally.kinds[CUT_OFF] += 1

    def _ask_about_clip(self, row: Row, pictures: list[Any]) -> None:
        """Keep what a cut-off reply has, and ask about the rest in halves."""
        limit = self._limit(row, len(pictures))
        settled = 0
        if limit > self.tally.earlier.cut_off_at(row):
            new = self._call(row, pictures, limit)
            kinds = [kind for kind in kinds_of(new) if kind != CUT_OFF]
            self._note(new, kinds)
            settled = len(kinds)
        middle = (settled + len(pictures) + 1) // 2
        for first, stop in ((settled, middle), (middle, len(pictures))):
            if first < stop:
                half = {
                    "clip_start": row["clip_start"] + first,
                    "clip_stop": row["clip_start"] + stop,
                }
                self._ask(row | half, pictures[first:stop])

    def _note(self, row: Row, kinds: list[str]) -> None:
        with self._lock:
            if row["error"] and self.stop.is_set():
                return
            self.keep(row)
            self.tally.add(row, kinds)
            self.tally.refuse_hopeless()


def _less_the_finished(running: set[Future[None]]) -> set[Future[None]]:
    done, rest = wait(running, return_when=FIRST_COMPLETED)
    for future in done:
        future.result()
    return rest
