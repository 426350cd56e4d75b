"""The one verdict on each worker and each answer, which every command reads.

A worker's boxes count only after they have passed their batch's gold. Fairness decides who is
rejected, and not what is trusted: the work of those who failed narrowly, or were never tested, is
left to a person. A person's decision beats all of this.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ycbb.core.arrays import Bools, Objects, objects
from ycbb.core.dataset import Dataset
from ycbb.core.tables import REJECTED
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import (
    ACCEPT,
    NO_GOLD,
    REFUSED,
    REJECT,
    REVIEW,
    UNTESTED,
    Bar,
    Outcome,
    Standing,
    WorkerBatch,
    standings,
)
from ycbb.quality.roster import worker_names

_TRUSTED = Standing(Outcome.UNTESTED, ACCEPT, "you named this verifier, or gave their file")
_PROVEN = Standing(Outcome.PASSED, ACCEPT, "passed the gold in this campaign")
_BARRED = Standing(Outcome.FAILED, REVIEW, "their own work failed the gold, or was rejected")
_STRANGER = Standing(Outcome.UNTESTED, REVIEW, "untested: has passed no gold in this campaign")


@dataclass(frozen=True, eq=False)
class Gate:
    """The arrays and lists run over the answers of `work`."""

    work: Dataset
    check: GoldCheck | None
    bar: Bar
    decided: Mapping[int, str]
    """A person's decision on some answers, by row."""
    awaits_gold: bool = False
    """Whether gold was planned and none of it has been drawn, so that nothing is vouched for."""
    remembered: Mapping[int, Standing] = field(default_factory=dict)
    """Standings from a check whose gold is no longer to hand, by row."""

    @property
    def has_gold(self) -> bool:
        """False only where nobody was ever meant to be checked."""
        return self.check is not None or self.awaits_gold or bool(self.remembered)

    @cached_property
    def names(self) -> Objects:
        return objects(worker_names(self.work))

    @cached_property
    def by_batch(self) -> dict[WorkerBatch, Standing]:
        """The standing of each worker in each batch that they worked on."""
        tested = standings(self.check, self.bar) if self.check else {}
        tested |= {self._key(row): each for row, each in self.remembered.items()}
        otherwise = UNTESTED if self.has_gold else NO_GOLD
        keys = map(self._key, np.flatnonzero(self.work.answers.is_work).tolist())
        return {key: tested.get(key, otherwise) for key in keys}

    def _key(self, row: int) -> WorkerBatch:
        return self.names[row], self.work.answers.batch[row]

    @cached_property
    def grounds(self) -> list[Standing]:
        """What decides each answer, unless a person does."""
        is_refused = self.work.answers.status == REJECTED
        return [
            REFUSED if refused else self.by_batch.get(self._key(row), UNTESTED)
            for row, refused in enumerate(is_refused.tolist())
        ]

    @cached_property
    def _decisions(self) -> Objects:
        """The decisions before any flag, which sends an answer to review but leaves it counting."""
        return objects(self.decided.get(row, each.verdict) for row, each in enumerate(self.grounds))

    @cached_property
    def is_vouched_for(self) -> Bools:
        """The answers that a person accepted."""
        rows = [row for row, decision in self.decided.items() if decision == ACCEPT]
        return np.isin(np.arange(len(self.names)), rows)

    @cached_property
    def is_rejected(self) -> Bools:
        return np.asarray((self._decisions == REJECT) & self.work.answers.is_work)

    @cached_property
    def is_trusted(self) -> Bools:
        """The answers that count by themselves."""
        return np.asarray((self._decisions == ACCEPT) & self.work.answers.is_work)

    @cached_property
    def has_failed(self) -> Bools:
        """Someone who met no gold in a batch is known by their other batches."""
        failed = [
            each.outcome == Outcome.FAILED
            or (each.outcome == Outcome.UNTESTED and name in self._only_failed)
            for each, name in zip(self.grounds, self.names, strict=True)
        ]
        return np.asarray(np.array(failed, bool) & ~self.is_trusted)

    @property
    def all_passed(self) -> bool:
        outcomes = {each.outcome for each in self.by_batch.values()}
        return outcomes == {Outcome.PASSED}

    def workers_who(self, outcome: Outcome) -> set[str]:
        """Name the workers who have this outcome in any batch."""
        return {name for (name, _), each in self.by_batch.items() if each.outcome == outcome}

    @cached_property
    def _only_failed(self) -> set[str]:
        return self.workers_who(Outcome.FAILED) - self.workers_who(Outcome.PASSED)

    @cached_property
    def barred(self) -> set[str]:
        """The workers whose word must not overrule others'."""
        is_work = self.work.answers.is_work
        all_rejected = set(self.names[is_work]) - set(self.names[is_work & ~self.is_rejected])
        clearly_bad = {name for (name, _), each in self.by_batch.items() if each.verdict == REJECT}
        by_gold = (self._only_failed | clearly_bad) - set(self.names[self.is_vouched_for])
        return by_gold | all_rejected

    @cached_property
    def _passed(self) -> set[str]:
        return self.workers_who(Outcome.PASSED)

    def outside_the_batches(self, worker: str, *, is_named: bool) -> Standing:
        """The standing of someone whose task had no gold: verifying, or drawing first boxes."""
        if worker in self.barred:
            return _BARRED
        if is_named:
            return _TRUSTED
        return _PROVEN if worker in self._passed else _STRANGER
