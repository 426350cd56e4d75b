"""Whether each merged segment is done, doubtful or left out, and its place in the queue."""

from functools import cached_property

import numpy as np

from ycbb.core.arrays import Bools, Floats, plain_number
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import factorize, group_mean
from ycbb.core.tables import CANCELLED, REJECTED, WHOLE_SEGMENT, Answers
from ycbb.quality.agreement import answer_agreement
from ycbb.quality.merging import queue, soundness
from ycbb.quality.merging.queue import Task
from ycbb.quality.merging.selection import UNQUALIFIED, Selection
from ycbb.quality.merging.verification import Verified
from ycbb.quality.roster import worker_names


class Findings:
    """The arrays run over the segments of the work, which all the datasets share."""

    def __init__(
        self,
        work: Dataset,
        chosen: Selection,
        is_premerged: Bools,
        unverified: Dataset,
        outcome: Verified,
        gold_frames: Answers,
        contested: Bools,
        copies: int,
    ) -> None:
        """`is_premerged` marks the answers that an earlier merge made."""
        self._work = work
        self._chosen = chosen
        self._outcome = outcome
        self._unverified = unverified
        self._contested = contested
        self._copies = copies
        merged = outcome.dataset
        every = np.arange(len(work.segments))
        self.objects = np.diff(merged.answer_tracks)
        self.has_gold = np.isin(every, gold_frames.segment)
        self._frames_in_dispute = soundness.frames_in_dispute(merged)

        was_merged = np.isin(every, work.answers.segment[is_premerged])
        is_seen_again = np.isin(
            every, outcome.seen.segment[outcome.seen.stop_frame == WHOLE_SEGMENT]
        )
        seen = Answers.concat([work.answers.take(chosen.used), gold_frames, outcome.seen])
        earlier = soundness.earlier_unseen(work) * (was_merged & ~is_seen_again)
        self._unseen = soundness.unseen_frames(merged, seen, earlier) * (self.objects > 0)

        counted = soundness.sound_answers(work, chosen.counts)
        counting = work.answers.take(chosen.counts)
        self.dataset, self.doubtful = soundness.marked(merged, counting, counted > 0, self._unseen)
        self.counted = np.where(self.doubtful, 0, counted)
        """How many answers count."""
        own_boxes = np.bincount(merged.box_segment, soundness.is_workers_own(merged), len(every))
        self._is_known = (own_boxes == 0) & (self.has_gold | outcome.answered) & ~self.doubtful
        self.is_settled = self._is_known | (was_merged & ~self.doubtful)
        """By the gold, a verifier or an earlier merge, so that it needs no more answers."""

    @cached_property
    def doubts(self) -> dict[str, Bools]:
        """The segments that each of the queue's doubts applies to."""
        outcome = self._outcome
        is_open = ~self.is_settled
        had_objects = np.diff(self._unverified.answer_tracks) > 0
        is_news = had_objects | ((self.counted == 0) & ~self.has_gold)
        is_emptied = outcome.answered & (self.objects == 0) & (outcome.empty_answers < 2)
        return {
            queue.UNSEEN: self._unseen > 0,
            queue.NO_SOUND_ANSWER: is_open & (self.counted == 0),
            queue.DISPUTED: outcome.disputed,
            queue.EMPTIED: is_emptied & is_news,
            queue.CONTESTED: self._contested & ~outcome.answered,
            queue.TOO_FEW: is_open & (self.counted > 0) & (self.counted < self._copies),
        }

    @cached_property
    def agreement(self) -> Floats:
        """The agreement of each answer that is used."""
        matching = self._chosen.matching
        worker, _ = factorize(worker_names(matching.dataset))
        return answer_agreement(matching, worker, np.ones(len(worker), bool))

    @property
    def tasks(self) -> list[Task]:
        segment = self._work.answers.segment[self._chosen.used]
        count = len(self.objects)
        agreement = group_mean(segment, self.agreement, count)
        answers = np.bincount(segment, minlength=count)
        is_checked = (self._outcome.answered & (self._frames_in_dispute == 0)) | self._is_known
        is_listed = np.any(list(self.doubts.values()), axis=0) | ~is_checked
        tasks = [
            Task(
                *self._work.segment_keys[row],
                agreement=plain_number(round(agreement[row], 4)),
                answers=int(answers[row]),
                objects=int(self.objects[row]),
                left_out=self.reasons_left_out.get(row),
                sound_answers=int(self.counted[row]),
                doubt=next((doubt for doubt, marks in self.doubts.items() if marks[row]), None),
                frames_in_dispute=int(self._frames_in_dispute[row]),
            )
            for row in np.flatnonzero(is_listed).tolist()
        ]
        return queue.in_order(tasks)

    @cached_property
    def reasons_left_out(self) -> dict[int, str]:
        """Why each segment that has no object lacks one."""
        segment = self._work.answers.segment
        chosen = self._chosen
        used = set(segment[chosen.used])
        drew = set(segment[chosen.used][chosen.matching.answer])
        unused = {
            name: set(segment[chosen.left_out[name]])
            for name in (REJECTED, UNQUALIFIED, CANCELLED)
            if name in chosen.left_out
        }

        def why(row: int) -> str:
            if self._outcome.answered[row]:
                return queue.EMPTIED
            if self.has_gold[row]:
                return "the gold has no object"
            if row in used:
                return "the workers agree on no object" if row in drew else "nobody drew an object"
            faults = " or ".join(name for name, segments in unused.items() if row in segments)
            return f"every answer is {faults}" if faults else "no worker answered"

        return {row: why(row) for row in np.flatnonzero(self.objects == 0).tolist()}
