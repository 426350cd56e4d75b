"""Where a campaign stands: who has done what, what it lacks, and what to run next."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ycbb.campaign import folder as layout
from ycbb.campaign.bundles import review_queue
from ycbb.campaign.bundles.batches import key_of
from ycbb.campaign.folder import Folder, Round
from ycbb.campaign.label_studio.projects import unsent
from ycbb.campaign.state import State
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.names import Key, hash_of
from ycbb.core.tables import CANCELLED, GOLD
from ycbb.formats import loading
from ycbb.formats.yc2bb.writer import encode
from ycbb.publishing.details import DETAILS
from ycbb.publishing.public_copy import in_order_of_id, publishable
from ycbb.quality.evidence import ACCEPT
from ycbb.quality.merging import queue
from ycbb.quality.merging.consensus import Consensus
from ycbb.report.results import Result, data_frame, not_in_json, result
from ycbb.report.tables import Block, Table

if TYPE_CHECKING:
    import pandas as pd

_MOST_LISTED = 10


@dataclass(frozen=True)
class Worker:
    worker: str
    answers: int
    sound_answers: int
    skipped: int
    verified: int
    batches: dict[str, int]
    """How many of each one's tasks they have answered."""
    gold: dict[str, str]
    """By batch: passed, failed or untested."""


def checksum(dataset: Dataset) -> str:
    """Hash what would be published."""
    return hash_of(encode(in_order_of_id(publishable(dataset, withhold=False))))[:16]


@dataclass(frozen=True)
class Status:
    state: State
    folder: Folder
    consensus: Consensus

    @cached_property
    def _checksum(self) -> str | None:
        dataset = self.consensus.dataset
        return checksum(self.state.benchmark.stated_in(dataset)) if len(dataset.boxes) else None

    @cached_property
    def segments(self) -> list[Key]:
        rounds = (each for each in self.folder.rounds if not each.is_review)
        return list(dict.fromkeys(key_of(row) for each in rounds for row in each.rows))

    @cached_property
    def _needs(self) -> dict[Key, int]:
        known = self.consensus.sound_answers
        copies = self.folder.record.copies
        open_ = (key for key in self.segments if key not in self.consensus.settled)
        return {key: need for key in open_ if (need := copies - known.get(key, 0)) > 0}

    @cached_property
    def lacking(self) -> dict[Key, int]:
        """How many more answers that count each task needs."""
        gold = set(self.folder.gold_keys)
        return {key: need for key, need in self._needs.items() if key not in gold}

    @cached_property
    def awaited_gold(self) -> list[Key]:
        """The gold that is not drawn, of batches that are not done without it."""
        drawn = set(self.state.gold.segment_keys if self.state.gold else ())
        rows = [row for each in self.folder.rounds if not each.is_withdrawn for row in each.rows]
        undrawn = [row for row in rows if row.get("gold") and key_of(row) not in drawn]
        needed = self._needs.keys() - drawn
        open_batches = {row["batch"] for row in rows if key_of(row) in needed}
        return list(dict.fromkeys(key_of(row) for row in undrawn if row["batch"] in open_batches))

    @cached_property
    def gold_in_use(self) -> set[Key]:
        """The gold of each batch that the annotation tool still offers to workers."""
        work = self.state.work
        answered = Counter(work.segment_keys[s] for s in work.answers.segment[work.answers.is_work])
        unfilled = {key for key in self.lacking if answered[key] < self.folder.record.copies}
        rows = [row for each in self.folder.rounds if not each.is_withdrawn for row in each.rows]
        open_batches = {row["batch"] for row in rows if key_of(row) in unfilled}
        return {key_of(row) for row in rows if row.get("gold") and row["batch"] in open_batches}

    @cached_property
    def to_verify(self) -> list[queue.Task]:
        """What more workers would not settle."""
        urgent = queue.DISPUTED, queue.EMPTIED, queue.CONTESTED
        return [
            task
            for task in self.consensus.queue
            if task.doubt in urgent
            or (task.doubt and (task.video, task.segment) not in self.lacking)
            if (task.video, task.segment) not in self.awaited_gold
        ]

    @property
    def segments_done(self) -> int:
        open_ = {*self.lacking, *self.awaited_gold, *((t.video, t.segment) for t in self.to_verify)}
        return sum(key not in open_ for key in self.segments)

    @cached_property
    def begun(self) -> set[str]:
        """The batches in which someone has answered or skipped a task."""
        batches = set()
        for part in self.state.parts:
            answers = part.answers
            batches.update(answers.batch[answers.is_work | (answers.status == CANCELLED)])
        return batches

    @cached_property
    def waiting(self) -> dict[str, Round]:
        """The batches that are needed and that nobody has begun, each with its round.

        Verifiers need not finish, so a round of review waits only until one of them begins.
        """
        needed = self.lacking.keys() | {(task.video, task.segment) for task in self.consensus.queue}
        found = {}
        for each in self.folder.rounds:
            if each.is_withdrawn or (each.is_review and not self.begun.isdisjoint(each.batches)):
                continue
            for row in each.rows:
                is_needed = key_of(row) in (needed if each.is_review else self._needs)
                if is_needed and row["batch"] not in self.begun:
                    found[row["batch"]] = each
        return found

    @cached_property
    def wanted(self) -> dict[Key, int]:
        """What is lacking, and not waiting for its first answers."""
        out = {key_of(row) for row in self.folder.tasks if row["batch"] in self.waiting}
        return {key: need for key, need in self.lacking.items() if key not in out}

    @cached_property
    def sound_workers(self) -> dict[Key, set[str]]:
        work = self.state.work
        names = self.state.gate.names
        found = defaultdict(set)
        for row in np.flatnonzero(self.consensus.selection.counts).tolist():
            found[work.segment_keys[work.answers.segment[row]]].add(names[row])
        return dict(found)

    @cached_property
    def workers(self) -> list[Worker]:
        answers = self.state.work.answers
        own = defaultdict(list)
        for row in np.flatnonzero(answers.is_work | (answers.status == CANCELLED)).tolist():
            own[self.state.gate.names[row]].append(row)
        checks = self.state.checks
        verifiers = set(filter(None, checks.answers.worker)) if checks else set()
        applied = Counter(d.worker for d in self.state.verifications if d.decision == ACCEPT)
        return [
            self._worker(name, np.array(own[name], int), applied[name])
            for name in sorted({*own, *verifiers})
        ]

    def _worker(self, name: str, rows: np.ndarray, verified: int) -> Worker:
        answers = self.state.work.answers
        by_batch = self.state.gate.by_batch
        done = rows[answers.status[rows] != CANCELLED]
        tasks = set(zip(answers.batch[done], answers.segment[done].tolist(), strict=True))
        batches = dict(sorted(Counter(batch or "" for batch, _ in tasks).items()))
        gold = {batch: by_batch[name, batch or None].outcome.value for batch in batches}
        counting = int(self.consensus.selection.counts[done].sum())
        return Worker(name, len(done), counting, len(rows) - len(done), verified, batches, gold)

    @cached_property
    def untracked(self) -> list[Key]:
        """The segments that are to go out again, and whose first boxes no tracker has followed."""
        first, tracked = (
            _with_boxes(each) for each in (self.state.first_boxes, self.folder.tracked)
        )
        return [key for key in self.wanted if key in first and key not in tracked]

    @cached_property
    def next_step(self) -> tuple[str, str | None]:
        """What to do next, in words and as a command."""
        folder = self.folder
        connects = folder.record.tool == "label-studio"
        exports = folder.path / layout.EXPORTS
        fetch = folder.command("sync" if connects else "status")
        then = "fetch the answers" if connects else f"put the exports in {exports} and look again"
        unsent_batches = (b for each in self.waiting.values() for b in unsent(folder, each))
        if connects and (new := list(dict.fromkeys(unsent_batches))):
            return f"Send {listed(new)} to Label Studio", fetch
        if self.awaited_gold and any(GOLD in each.homes for each in folder.rounds):
            return f"Annotate the batch named {GOLD} yourself. Then {then}", fetch
        if self.waiting:
            return f"Let workers answer {listed(self.waiting)}. Then {then}", fetch
        if self.awaited_gold:
            words = "Give the file of gold that this bundle was made with, in place of GOLD_FILE"
            return words, folder.command("workers", "--gold", "GOLD_FILE")
        if self.untracked:
            return "Once the workers have stopped, track their boxes", folder.command("track")
        if self.lacking:
            return "Once the workers have stopped, make a round of what is lacking", folder.command(
                "tasks"
            )
        if not self._is_merged:
            return "Merge the answers", folder.command("merge")
        if self.to_verify:
            file = folder.path / review_queue.name_beside(layout.DATASET)
            words = f"Have a verifier settle {counted(len(self.to_verify), 'segment')}"
            return words, folder.command("tasks", "--queue", file)
        if self._checksum not in (None, folder.record.released):
            again = "Release the changes" if folder.record.released else "Write the release"
            return again, folder.command("release")
        return (
            f"The boxes are released. If the card has gaps, answer them in {folder.path / DETAILS} "
            f"and release again. Corrections go in {folder.path / layout.CORRECTIONS}"
        ), None

    @property
    def _is_merged(self) -> bool:
        try:
            saved = self.folder.path / layout.DATASET
            return not self._checksum or checksum(loading.load(saved)) == self._checksum
        except InputError:
            return False

    def blocks(self) -> Iterator[Block]:
        folder = self.folder
        copies = self.folder.record.copies
        yield (
            f"{folder.title}: {self.segments_done:,} of {counted(len(self.segments), 'segment')} "
            f"done, after {counted(len(folder.rounds), 'round')}. A segment needs "
            f"{counted(copies, 'answer')} that can be trusted, a verifier's answer, or the gold."
        )
        first_boxes = self.state.first_boxes
        if first_boxes and (seeded := len(np.unique(first_boxes.answers.segment))):
            yield f"First boxes have come for {counted(seeded, 'segment')}."
        if self.workers:
            yield self._workers_table()
        if any(each.sound_answers < each.answers for each in self.workers):
            yield (
                f"`{folder.command('workers')}` says why some answers do not count, and lets you "
                f"overrule that. {self.state.way_to_accept(self.consensus.doubtful)}"
            ).strip()
        if self.lacking and self.workers:
            worst = sorted(self.lacking, key=lambda key: -self.lacking[key])[:_MOST_LISTED]
            rows = [[v, str(n), f"{copies - self.lacking[v, n]} of {copies}"] for v, n in worst]
            more = (
                f" These are the first {_MOST_LISTED}." if len(self.lacking) > _MOST_LISTED else ""
            )
            yield f"Answers are lacking for {counted(len(self.lacking), 'segment')}.{more}"
            yield Table("Lacking", ["Video", "Segment", "Answers that count"], rows)
        for task in self.to_verify[:_MOST_LISTED]:
            yield f"Video {task.video}, segment {task.segment} needs a verifier: {task.doubt}."
        words, command = self.next_step
        yield f"Next: {words}: `{command}`" if command else f"{words}."

    def _workers_table(self) -> Table:
        size = Counter(row["batch"] for row in self.folder.tasks)
        rows = [
            [
                each.worker,
                *(
                    f"{n:,}"
                    for n in (each.answers, each.sound_answers, each.skipped, each.verified)
                ),
                listed(
                    (
                        f"{batch or 'no batch'}: {count:,} of {size[batch]:,}, {each.gold[batch]}"
                        for batch, count in each.batches.items()
                    ),
                    between="; ",
                ),
            ]
            for each in self.workers
        ]
        return Table(
            "Workers", ["Worker", "Answers", "Count", "Skipped", "Verified", "Batches"], rows
        )


@result
class Progress(Result):
    """Its table has a row for each worker."""

    name: str
    rounds: int
    copies: int
    segments: int
    segments_done: int
    segments_doubtful: int
    workers: list[Worker]
    lacking: list[dict[str, Any]]
    """Each `video` and `segment` that needs more answers, with those that count so far."""
    to_verify: list[queue.Task]
    next: str | None
    """The command to run next."""
    blocks: list[Block] = not_in_json()

    def _blocks(self) -> list[Block]:
        return self.blocks

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.workers)


def status_of(state: State, folder: Folder) -> Progress:
    merged = state.merged()
    status = Status(state, folder, merged)
    return Progress(
        name=folder.title,
        rounds=len(folder.rounds),
        copies=state.copies,
        segments=len(status.segments),
        segments_done=status.segments_done,
        segments_doubtful=len(merged.doubtful),
        workers=status.workers,
        lacking=[
            {"video": video, "segment": number, "sound_answers": state.copies - need}
            for (video, number), need in status.lacking.items()
        ],
        to_verify=status.to_verify,
        next=status.next_step[1],
        blocks=list(status.blocks()),
        messages=merged.warnings if status.workers else state.work.messages,
    )


def _with_boxes(dataset: Dataset | None) -> set[Key]:
    if dataset is None:
        return set()
    return {dataset.segment_keys[row] for row in np.unique(dataset.box_segment[dataset.in_view])}
