"""Where a campaign stands: who has done what, what it lacks, and what to run next."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.campaign import folder as layout
from ycbb.campaign.bundles import review_queue
from ycbb.campaign.bundles.batches import Key, key_of
from ycbb.campaign.folder import Folder, Round
from ycbb.campaign.label_studio.projects import unsent
from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.names import hash_of
from ycbb.core.tables import CANCELLED, GOLD
from ycbb.formats import loading
from ycbb.formats.yc2bb.writer import encode
from ycbb.publishing.details import DETAILS
from ycbb.publishing.public_copy import in_order_of_id, publishable
from ycbb.quality.evidence import ACCEPT, Standing, WorkerBatch
from ycbb.quality.merging import queue
from ycbb.quality.merging.consensus import Consensus
from ycbb.quality.roster import worker_names
from ycbb.report.tables import Block, Table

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
    """By batch: passed, failed, unsettled or untried."""


def checksum(dataset: Dataset) -> str:
    """Of what would be published."""
    return hash_of(encode(in_order_of_id(publishable(dataset, withhold=False))))[:16]


@dataclass(frozen=True)
class Status:
    folder: Folder
    work: Dataset
    checks: Dataset | None
    consensus: Consensus
    standings: dict[WorkerBatch, Standing]
    benchmark: Benchmark
    first_boxes: Dataset | None

    @cached_property
    def _checksum(self) -> str | None:
        dataset = self.consensus.dataset
        return checksum(self.benchmark.stated_in(dataset)) if len(dataset.boxes) else None

    @cached_property
    def segments(self) -> list[Key]:
        rounds = (each for each in self.folder.rounds if not each.is_review)
        return list(dict.fromkeys(key_of(row) for each in rounds for row in each.rows))

    @cached_property
    def undrawn_gold(self) -> list[Key]:
        answers = self.work.answers
        drawn = {self.work.segment_keys[s] for s in answers.segment[answers.status == GOLD]}
        return [key for key in self.folder.gold_keys if key not in drawn]

    @cached_property
    def lacking(self) -> dict[Key, int]:
        """How many more sound answers each task needs."""
        known, copies = self.consensus.sound_answers, self.folder.record.copies
        over = self.consensus.settled.union(self.folder.gold_keys)
        needs = {key: copies - known.get(key, 0) for key in self.segments if key not in over}
        return {key: need for key, need in needs.items() if need > 0}

    @cached_property
    def to_verify(self) -> list[queue.Task]:
        """What more workers would not settle."""
        urgent = queue.DISPUTED, queue.EMPTIED, queue.CONTESTED
        return [
            task
            for task in self.consensus.queue
            if task.doubt in urgent
            or (task.doubt and (task.video, task.segment) not in self.lacking)
            if (task.video, task.segment) not in self.undrawn_gold
        ]

    @property
    def segments_done(self) -> int:
        open_ = {*self.lacking, *self.undrawn_gold, *((t.video, t.segment) for t in self.to_verify)}
        return sum(key not in open_ for key in self.segments)

    @cached_property
    def waiting(self) -> list[Round]:
        """The rounds to which no answer has come yet."""
        parts = filter(None, (self.work, self.checks, self.first_boxes))
        begun = {batch for each in parts for batch in each.answers.batch[each.answers.is_work]}
        skipped = set(self.work.answers.batch[self.work.answers.status == CANCELLED])
        rounds = (each for each in self.folder.rounds if (begun | skipped).isdisjoint(each.batches))
        needed = self.lacking.keys() | {(task.video, task.segment) for task in self.consensus.queue}
        return [each for each in rounds if not needed.isdisjoint(map(key_of, each.rows))]

    @cached_property
    def wanted(self) -> dict[Key, int]:
        """What is lacking, and not waiting for its first answers."""
        out = {key_of(row) for each in self.waiting if not each.is_one_box for row in each.rows}
        return {key: need for key, need in self.lacking.items() if key not in out}

    @cached_property
    def sound_workers(self) -> dict[Key, set[str]]:
        found, names = defaultdict(set), worker_names(self.work)
        for row in np.flatnonzero(self.consensus.selection.sound).tolist():
            found[self.work.segment_keys[self.work.answers.segment[row]]].add(names[row])
        return dict(found)

    @cached_property
    def workers(self) -> list[Worker]:
        answers, own = self.work.answers, defaultdict(list)
        for row, name in enumerate(worker_names(self.work)):
            if answers.is_work[row] or answers.status[row] == CANCELLED:
                own[name].append(row)
        verified = Counter(worker_names(self.checks) if self.checks else ())
        return [
            self._worker(name, np.array(own[name], int), verified[name])
            for name in sorted({*own, *verified})
        ]

    def _worker(self, name: str, rows: np.ndarray, verified: int) -> Worker:
        answers = self.work.answers
        done = rows[answers.status[rows] != CANCELLED]
        tasks = set(zip(answers.batch[done], answers.segment[done].tolist(), strict=True))
        batches = dict(sorted(Counter(batch or "" for batch, _ in tasks).items()))
        gold = {batch: _outcome(self.standings.get((name, batch or None))) for batch in batches}
        sound = int(self.consensus.selection.sound[done].sum())
        return Worker(name, len(done), sound, len(rows) - len(done), verified, batches, gold)

    @cached_property
    def untracked(self) -> list[Key]:
        """The segments that are to go out again, and whose first boxes no tracker has followed."""
        first, tracked = (_with_boxes(each) for each in (self.first_boxes, self.folder.tracked))
        return [key for key in self.wanted if key in first and key not in tracked]

    @cached_property
    def next_step(self) -> tuple[str, str | None]:
        """In words, and as a command."""
        folder = self.folder
        connects, exports = folder.record.tool == "label-studio", folder.path / layout.EXPORTS
        fetch = folder.command("sync" if connects else "status")
        then = "fetch the answers" if connects else f"put the exports in {exports} and look again"
        if connects and (new := [b for each in self.waiting for b in unsent(folder, each)]):
            return f"Send {listed(new)} to Label Studio", fetch
        if self.undrawn_gold:
            return f"Annotate the batch named {GOLD} yourself. Then {then}", fetch
        if self.waiting:
            batches = listed(batch for each in self.waiting for batch in each.batches)
            return f"Let workers answer {batches}. Then {then}", fetch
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
        folder, copies = self.folder, self.folder.record.copies
        yield (
            f"{folder.title}: {self.segments_done:,} of {counted(len(self.segments), 'segment')} "
            f"done, after {counted(len(folder.rounds), 'round')}. A segment needs "
            f"{counted(copies, 'sound answer')}, a verifier's answer, or the gold."
        )
        if self.first_boxes and (seeded := len(np.unique(self.first_boxes.answers.segment))):
            yield f"First boxes have come for {counted(seeded, 'segment')}."
        if self.workers:
            yield self._workers_table()
        if any(each.sound_answers < each.answers for each in self.workers):
            yield (
                f"`{folder.command('workers')}` says why some answers are not sound, and lets you "
                "overrule that."
            )
        if any("unsettled" in each.gold.values() for each in self.workers):
            yield (
                "Where the gold is unsettled, it is too little to accept or reject the worker, and "
                f"their answers count as sound. `{folder.command('workers')}` lets you review them."
            )
        if self.lacking and self.workers:
            worst = sorted(self.lacking, key=lambda key: -self.lacking[key])[:_MOST_LISTED]
            rows = [[v, str(n), f"{copies - self.lacking[v, n]} of {copies}"] for v, n in worst]
            more = f" These are the first {_MOST_LISTED}." * (len(self.lacking) > _MOST_LISTED)
            yield f"Sound answers are lacking for {counted(len(self.lacking), 'segment')}.{more}"
            yield Table("Lacking", ["Video", "Segment", "Sound answers"], rows)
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
                        f"{batch or 'no batch'}: {count:,} of {size[batch]:,}, "
                        f"gold {each.gold[batch]}"
                        for batch, count in each.batches.items()
                    ),
                    between="; ",
                ),
            ]
            for each in self.workers
        ]
        return Table(
            "Workers", ["Worker", "Answers", "Sound", "Skipped", "Verified", "Batches"], rows
        )


def _outcome(standing: Standing | None) -> str:
    if standing is None:
        return "untried"
    return "failed" if standing.failed else "passed" if standing.verdict == ACCEPT else "unsettled"


def _with_boxes(dataset: Dataset | None) -> set[Key]:
    if dataset is None:
        return set()
    return {dataset.segment_keys[row] for row in np.unique(dataset.box_segment[dataset.in_view])}
