"""A campaign as it stands, with all that follows from it. Each verdict is worked out once, here."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.campaign.bundles.starting_boxes import with_tracked_marks
from ycbb.campaign.decisions.gathering import gathered
from ycbb.campaign.decisions.identities import Identity, identities
from ycbb.campaign.decisions.table import Decisions, decision_rows
from ycbb.campaign.folder import Folder
from ycbb.campaign.pass_rule import PassRule
from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.messages import Message
from ycbb.core.names import Key
from ycbb.core.tables import GOLD_SHOWN, REJECTED
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import ACCEPT, REFUSED, REJECT, REVIEW
from ycbb.quality.gate import Gate
from ycbb.quality.gold import check_against_gold
from ycbb.quality.merging import consensus, queue
from ycbb.quality.merging.consensus import Consensus
from ycbb.quality.merging.soundness import with_mark
from ycbb.quality.roster import worker_names
from ycbb.quality.verdicts import Decision, Review, review

BY_BUILDER = "given_by_builder"
"""A column of verifiers' answers: true for those in a file that the builder gave."""
_ABOUT_CONTESTED_GOLD = {"contested", "missed", "no area", "lacking"}


@dataclass(frozen=True)
class DecisionSources:
    """Where a person's decisions are, from the weakest source to the strongest."""

    kept: Path | None
    given: Sequence[Path]
    found: Sequence[Path]
    accept: Sequence[str]
    reject: Sequence[str]
    """Workers, all of whose answers are decided so."""


@dataclass(frozen=True, eq=False)
class State:
    """Answers are numbered through the work, then the verifiers' and then the first boxes."""

    work: Dataset
    gold: Dataset | None
    start: Dataset | None
    classes: Vocabulary
    benchmark: Benchmark
    pass_rule: PassRule
    checks: Dataset | None
    """Verifiers' answers and the builder's corrections."""
    decision_files: DecisionSources
    shown_gold: frozenset[Key]
    verifiers: frozenset[str]
    """Those who may verify without having passed the gold."""
    copies: int
    """How many answers that count each segment needs."""
    folder: Folder | None = None
    first_boxes: Dataset | None = None
    to_keep: Sequence[tuple[Path, bytes]] = field(default_factory=list)
    """Corrections from outside the campaign's folder, as the files that would keep them there."""

    def require_answers(self) -> None:
        if self.folder and not (self.work.answers.is_work.any() or self.checks):
            remedy = f"`{self.folder.command('status')}` says what to do next."
            cause = "no worker's answer has come back yet"
            raise InputError(cause, file=self.folder.path, remedy=remedy)

    @cached_property
    def parts(self) -> list[Dataset]:
        return [each for each in (self.work, self.checks, self.first_boxes) if each is not None]

    @cached_property
    def identities(self) -> list[Identity]:
        return [each for part in self.parts for each in identities(part)]

    @cached_property
    def decided(self) -> Decisions:
        files = self.decision_files
        found = gathered(self.identities, kept=files.kept, given=files.given, found=files.found)
        if both := set(files.accept) & set(files.reject):
            raise InputError(f"{listed(sorted(both))} cannot be both accepted and rejected")
        for decision, workers in ((ACCEPT, files.accept), (REJECT, files.reject)):
            for worker in workers:
                found.by_person |= dict.fromkeys(self._answers_of(worker), decision)
        return found

    def _answers_of(self, worker: str) -> list[int]:
        if rows := [row for row, each in enumerate(self.identities) if each.worker == worker]:
            return rows
        names = sorted({each.worker for each in self.identities})
        guesses = get_close_matches(worker, names, 3) or names
        cause = f"no answer is by {quoted(worker)}"
        raise InputError(cause, remedy=f"The workers include {listed(map(quoted, guesses))}.")

    @cached_property
    def check(self) -> GoldCheck | None:
        if self.gold is None:
            return None
        return check_against_gold(
            self.work,
            self.gold,
            self.pass_rule.for_clips,
            self.classes,
            skip_contested=self.pass_rule.skip_contested,
            must_be_met=self.folder is None,
        )

    @cached_property
    def gate(self) -> Gate:
        count = len(self.work.answers)
        lacks_gold = self.gold is None
        remembered = self.decided.standings if lacks_gold and not self.folder else {}
        return Gate(
            self.work,
            self.check,
            self.pass_rule.for_images,
            decided={row: word for row, word in self.decided.by_person.items() if row < count},
            awaits_gold=lacks_gold and bool(self.folder and self.folder.gold_keys),
            remembered={row: each for row, each in remembered.items() if row < count},
        )

    @cached_property
    def review(self) -> Review:
        if not self.work.answers.is_work.any() and len(self.parts) > 1:
            return Review([], [], [], 0, {}, set())  # Only first boxes or corrections have come.
        return review(self.gate, self.classes, self.start)

    @cached_property
    def verifications(self) -> list[Decision]:
        """The decision on each of the verifiers' answers."""
        if self.checks is None:
            return []
        answers = self.checks.answers
        is_named = answers.cells(BY_BUILDER).astype(bool)
        is_named |= np.array([name in self.verifiers for name in answers.worker], bool)
        return self._outside_the_batches(self.checks, is_named.tolist(), len(self.work.answers))

    @cached_property
    def first_decisions(self) -> list[Decision]:
        """The decision on each answer to a round that asked for one box for each object."""
        if self.first_boxes is None:
            return []
        before = len(self.work.answers) + len(self.verifications)
        is_named = [name in self.verifiers for name in self.first_boxes.answers.worker]
        return self._outside_the_batches(self.first_boxes, is_named, before)

    def _outside_the_batches(
        self, answers: Dataset, is_named: list[bool], first: int
    ) -> list[Decision]:
        decisions = []
        by_person = self.decided.by_person
        for row, name in enumerate(worker_names(answers)):
            standing = self.gate.outside_the_batches(name, is_named=is_named[row])
            if answers.answers.status[row] == REJECTED:
                standing = REFUSED
            decisions.append(
                Decision.on(answers, row, name, standing.verdict, standing.reason, by_person, first)
            )
        return decisions

    @property
    def decisions(self) -> list[Decision]:
        """The decision on every answer."""
        return [*self.review.decisions, *self.verifications, *self.first_decisions]

    def decision_rows(self, folder: Path) -> list[dict[str, Any]]:
        """Return the rows of the decisions.csv that is to be written in this folder."""
        ids = [each.id for each in self.identities]
        return decision_rows(list(map(vars, self.decisions)), ids, self.decided, folder)

    @property
    def rule_in_words(self) -> str:
        on_images = bool(self.check and all(each.pooled for each in self.check.attempts))
        return self.pass_rule.in_words(on_images=on_images)

    @cached_property
    def accepted_checks(self) -> Dataset | None:
        is_accepted = np.array([each.decision == ACCEPT for each in self.verifications], bool)
        return None if self.checks is None else self.checks.select(answers=is_accepted)

    def merged(self, *, worker_ids: bool = False, without_batch: str | None = None) -> Consensus:
        """Merge the answers. `without_batch` leaves out the corrections of that batch."""
        checks = self.accepted_checks
        if checks is not None and without_batch:
            checks = checks.select(answers=checks.answers.batch != without_batch)
        found = consensus.merge(
            self.gate,
            self.classes,
            start=self.start,
            checks=checks,
            worker_ids=worker_ids,
            copies=self.copies,
        )
        tracked_start = self.folder.start if self.folder and self.folder.start else self.start
        dataset = with_tracked_marks(found.dataset, tracked_start)
        dataset = with_shown_gold(dataset, self.shown_gold)
        warnings = [*found.warnings, *self.decided.warnings, *self._unapplied()]
        if self.pass_rule.skip_contested and not any(
            t.doubt == queue.CONTESTED for t in found.queue
        ):
            # Verifiers have settled it.
            warnings = [each for each in warnings if each.kind not in _ABOUT_CONTESTED_GOLD]
        return replace(found, dataset=dataset, warnings=warnings)

    def _unapplied(self) -> list[Message]:
        waiting = [each.worker for each in self.verifications if each.decision == REVIEW]
        if not waiting:
            return []
        names = sorted(set(waiting))
        text = (
            f"Did not apply {counted(len(waiting), 'answer')} by {listed(names)}. Only a named "
            "verifier or a worker who passed can verify, and nobody who failed. To apply them all "
            "the same, accept them in decisions.csv."
        )
        return [on_result("unapplied verification", text)]

    def way_to_accept(self, segments: Sequence[Key]) -> str:
        """Name the step that accepts the answers to these segments which are left to a person."""
        wanted = set(segments)
        gate = self.gate
        work = self.work
        is_open = work.answers.is_work & ~gate.is_trusted & ~gate.is_rejected & ~gate.has_failed
        rows = np.flatnonzero(is_open).tolist()
        names = {
            gate.names[r] for r in rows if work.segment_keys[work.answers.segment[r]] in wanted
        }
        if not names or self.folder is None:
            return ""
        options = [word for name in sorted(names)[:3] for word in ("--accept", name)]
        command = self.folder.command("workers", *options)
        return f"To vouch for an untested worker, such as yourself, run `{command}`."


def with_shown_gold(dataset: Dataset, shown: Set[Key]) -> Dataset:
    """Mark the segments whose gold a worker's page has shown."""
    is_shown = dataset.segments.cells(GOLD_SHOWN).astype(bool)
    is_shown |= np.array([key in shown for key in dataset.segment_keys], bool)
    return dataset.replace(segments=with_mark(dataset.segments, GOLD_SHOWN, is_shown))
