"""Which of two answers came first."""

from datetime import UTC, datetime

import numpy as np

from ycbb.core.arrays import Bools, Ints, present
from ycbb.core.grouping import factorize
from ycbb.core.tables import Answers

_WIDEST_ZONE_S = 14 * 3600


class Clock:
    """Each answer's time under two readings of its date: day first, and month first."""

    def __init__(self, answers: Answers) -> None:
        written = answers.cells("submitted_at_as_written")
        times = np.where(present(answers.submitted_at), answers.submitted_at, written)
        stated = zip(times, answers.cells("submitted_at_readings"), strict=True)
        code, distinct = factorize(
            tuple(map(str, both))
            if not time and isinstance(both, list) and len(both) == 2
            else (time, time)
            for time, both in stated
        )
        moments = [_moment(text) for readings in distinct for text in readings]
        self._seconds = np.array([_seconds(each) for each in moments]).reshape(-1, 2)[code]
        self._has_zone = np.array([bool(m and m.tzinfo) for m in moments[::2]], bool)[code]
        self._is_stated = np.array([bool(readings[0]) for readings in distinct], bool)[code]

    def compare(self, a: Ints, b: Ints) -> tuple[Ints, Bools]:
        """1 where `a` is later, -1 where earlier and else 0; and where the times leave it in doubt.

        They do where the readings differ, where one is no time, and where a missing zone decides.
        """
        gap = self._seconds[a] - self._seconds[b]
        sign = np.sign(gap)
        zone_decides = (self._has_zone[a] != self._has_zone[b]) & (
            np.abs(gap) < _WIDEST_ZONE_S
        ).any(axis=1)
        in_doubt = (
            self._is_stated[a] & self._is_stated[b] & ((sign[:, 0] != sign[:, 1]) | zone_decides)
        )
        return np.where(in_doubt, 0, np.nan_to_num(sign[:, 0])).astype(int), in_doubt

    def is_outdated(self, rows: Ints) -> Bools:
        """Whether another of these answers is known to be later."""
        later, _ = self.compare(np.tile(rows, len(rows)), np.repeat(rows, len(rows)))
        return np.asarray((later.reshape(len(rows), -1) > 0).any(axis=1))

    def in_order(self, rows: Ints, reading: int = 0) -> Ints:
        """Earliest first, after any without a time."""
        seconds = np.nan_to_num(self._seconds[rows, reading], nan=-np.inf)
        return np.asarray(rows[np.argsort(seconds, kind="stable")])


def _moment(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "")
    except ValueError:
        return None


def _seconds(moment: datetime | None) -> float:
    return np.nan if moment is None else moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
