"""From a campaign's answers to a reference, and a queue of what a person should look at."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Ints, plain_number, take_or
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted, listed
from ycbb.core.grouping import factorize, group_mean
from ycbb.core.messages import Message
from ycbb.core.tables import CANCELLED, REJECTED, Answers
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.quality.agreement import answer_agreement
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import Bar
from ycbb.quality.merging import queue, soundness
from ycbb.quality.merging.known_boxes import merged_twice, settled_answers, with_gold, with_settled
from ycbb.quality.merging.provenance import Credit, fused
from ycbb.quality.merging.selection import UNQUALIFIED, Selection, select
from ycbb.quality.merging.verification import Verified, verified
from ycbb.quality.roster import worker_names
from ycbb.quality.verdicts import campaign_warnings

Key = tuple[str, int]


@dataclass(frozen=True, eq=False)
class Consensus:
    dataset: Dataset
    queue: list[queue.Task]
    answers_used: int
    left_out: dict[str, int]
    segments_left_out: dict[str, int]
    miss_rate: float
    invention_rate: float
    warnings: list[Message]
    doubtful: list[Key]
    """In the dataset, and marked."""
    short: list[Key]
    """These have sound answers, but fewer than were asked for."""
    sound_answers: dict[Key, int]
    """For each segment that neither the gold nor a verifier has settled."""
    settled: set[Key]
    segments_verified: int
    segments_changed: int
    segments_from_gold: int
    selection: Selection


def merge(
    work: Dataset,
    vocabulary: Vocabulary,
    *,
    check: GoldCheck | None,
    bar: Bar,
    start: Dataset | None,
    decided: Mapping[int, str],
    checks: Dataset | None,
    worker_ids: bool,
    copies: int = 1,
) -> Consensus:
    """`decided` has the decision to obey on some answers, by row. `checks` are the verifiers'."""
    warnings = [*campaign_warnings(work, check), *merged_twice(work)]
    work = work.select(segments=np.bincount(work.answers.segment, None, len(work.segments)) > 0)
    chosen = select(work, vocabulary, check, bar, start, decided)
    matching = chosen.matching
    warnings += chosen.warnings
    if checks is not None:
        checks, notes = _usable(checks, work, chosen.barred)
        warnings += notes
        # From here on, all share one table of segments.
        work = combine([work, _without_answers(checks)]).but(origin=work.origin)
        checks = combine([_without_answers(work), checks]).but(origin=checks.origin)
    is_settled = settled_answers(work, checks is not None) & chosen.used
    credit = _credit(work, is_settled, checks, worker_ids)

    gold_iou = check.track_iou[chosen.used[work.tracks.answer]] if check else None
    merged, fusion = fused(matching, credit, gold_iou, chosen.is_idle)
    merged, count = _in_segments_of(work, merged), len(work.segments)
    if is_settled.any():
        merged = with_settled(merged, work.select(answers=is_settled))
    gold_frames, contested = Answers.of(segment=[]), np.zeros(count, bool)
    if check:
        merged, gold_frames, contested = with_gold(merged, work, check, vocabulary)
    crowd_objects = np.diff(merged.answer_tracks)
    outcome = Verified.by_nobody(merged)
    if checks is not None:
        outcome = verified(merged, checks, vocabulary, credit)
    merged, objects = outcome.dataset, np.diff(outcome.dataset.answer_tracks)
    warnings += outcome.warnings

    sound = soundness.sound_answers(work, chosen.sound)
    has_gold = np.isin(np.arange(count), gold_frames.segment)
    is_laid_over = np.bincount(merged.box_segment, soundness.is_workers_own(merged), count) == 0
    is_known = is_laid_over & (has_gold | outcome.answered)
    merged, doubtful = soundness.marked(merged, work.answers.take(chosen.sound), sound > 0)
    is_done = is_known | (np.isin(np.arange(count), work.answers.segment[is_settled]) & ~doubtful)
    sound = np.where(doubtful, 0, sound)
    is_news = (crowd_objects > 0) | ((sound == 0) & ~has_gold)
    doubts = {
        queue.NO_SOUND_ANSWER: ~is_done & (sound == 0),
        queue.DISPUTED: outcome.disputed,
        queue.EMPTIED: outcome.answered & (objects == 0) & is_news & (outcome.empty_answers < 2),
        queue.CONTESTED: contested & ~outcome.answered,
        queue.TOO_FEW: ~is_done & (sound > 0) & (sound < copies),
    }
    in_doubt = np.any(list(doubts.values()), axis=0)

    used_segment = work.answers.segment[chosen.used]
    worker, _ = factorize(worker_names(matching.dataset))
    agreement = answer_agreement(matching, worker, np.ones(len(worker), bool))
    agreement, answers = (
        group_mean(used_segment, agreement, count),
        np.bincount(used_segment, None, count),
    )
    reasons, keys = (
        _why_left_out(work, chosen, objects, outcome.answered, has_gold),
        work.segment_keys,
    )
    tasks = [
        queue.Task(
            *keys[s],
            plain_number(round(agreement[s], 4)),
            int(answers[s]),
            int(objects[s]),
            left_out=reasons.get(s),
            sound_answers=int(sound[s]),
            doubt=next((doubt for doubt, marks in doubts.items() if marks[s]), None),
        )
        for s in np.flatnonzero(in_doubt | ~(outcome.answered | is_known)).tolist()
    ]
    dropped = dict(Counter(reasons.values()))
    seen = [work.answers.take(chosen.used), gold_frames, *([checks.answers] if checks else [])]
    warnings += _shortfalls(merged, dropped, doubtful, Answers.concat(seen))

    def keys_of(marks: Bools) -> list[Key]:
        return [keys[s] for s in np.flatnonzero(marks).tolist()]

    return Consensus(
        merged.select(segments=objects > 0),
        queue.in_order(tasks),
        len(used_segment) + (0 if checks is None else len(checks.answers)),
        {name: int(marks.sum()) for name, marks in chosen.left_out.items()},
        dropped,
        fusion.model.miss_rate,
        fusion.model.invention_rate,
        warnings,
        keys_of(doubtful),
        keys_of(doubts[queue.TOO_FEW]),
        dict(zip(keys_of(~is_done), sound[~is_done].tolist(), strict=True)),
        set(keys_of(is_done)),
        int(outcome.answered.sum()),
        int(outcome.changed.sum()),
        int((has_gold & (objects > 0)).sum()),
        chosen,
    )


def _without_answers(dataset: Dataset) -> Dataset:
    return dataset.select(answers=np.zeros(len(dataset.answers), bool))


def _in_segments_of(work: Dataset, merged: Dataset) -> Dataset:
    tracks = merged.tracks.but(answer=merged.segments_in(work)[merged.tracks.answer])
    every = Answers.of(segment=np.arange(len(work.segments)))
    return assemble(work.videos, work.segments, every, tracks, merged.boxes)


def _usable(checks: Dataset, work: Dataset, barred: set[str]) -> tuple[Dataset, list[Message]]:
    """The verifiers' answers that count, and warnings."""
    answers, names = checks.answers, worker_names(checks)
    counts = answers.is_work & (answers.status != REJECTED)
    is_barred = counts & np.array([name in barred for name in answers.worker], bool)
    warnings = list(checks.origin.warnings)
    if is_barred.any():
        culprits = sorted({names[row] for row in np.flatnonzero(is_barred)})
        text = (
            f"Did not apply {counted(is_barred.sum(), 'answer')} given as verified, by "
            f"{listed(culprits)}, whose own work failed the gold or was rejected. To trust such a "
            "worker all the same, accept one of their answers in decisions.csv."
        )
        warnings.append(on_result("barred verifier", text))
    checks = checks.select(answers=counts & ~is_barred)
    checks = checks.select(
        segments=np.isin(np.arange(len(checks.segments)), checks.answers.segment)
    )
    twin = checks.segments_in(work)
    if len(strange := np.flatnonzero(twin < 0)):
        warnings.append(
            Message(
                "verified without answers",
                f"Verifiers answered {counted(len(strange), 'segment')} that no worker did, such "
                f"as {checks.segment_place(strange[0])}. Check the names.",
            )
        )
    length = take_or(work.segments.frames, twin, 0)[checks.box_segment]
    if len(late := np.flatnonzero((checks.boxes.frame >= length) & (length > 0) & checks.in_view)):
        warnings.append(
            Message(
                "verified past the end",
                f"Verifiers drew {counted(len(late), 'box')} after the last frame that the "
                f"workers' files have, such as {checks.box_place(late[0])}. Check that frames "
                "count from 0.",
            )
        )
    return checks, warnings


def _credit(work: Dataset, is_settled: Bools, checks: Dataset | None, worker_ids: bool) -> Credit:
    """Numbers go on from those that an earlier merge gave."""
    own, is_worker = np.array(worker_names(work), object), work.answers.is_work & ~is_settled
    names = [*own[is_worker], *sorted(worker_names(checks) if checks else ()), *own[is_settled]]
    earlier = work.tracks.cells("drawn_by")[is_settled[work.tracks.answer]]
    numbers = [n for each in earlier if isinstance(each, list) for n in each if isinstance(n, int)]
    numbered = enumerate(dict.fromkeys(names), max(numbers, default=0) + 1)
    return {name: name if worker_ids else number for number, name in numbered}


def _why_left_out(
    work: Dataset, chosen: Selection, objects: Ints, is_verified: Bools, has_gold: Bools
) -> dict[int, str]:
    """For each segment that has no object."""
    segment = work.answers.segment
    used, drew = set(segment[chosen.used]), set(segment[chosen.used][chosen.matching.answer])
    unused = {
        name: set(segment[chosen.left_out[name]])
        for name in (REJECTED, UNQUALIFIED, CANCELLED)
        if name in chosen.left_out
    }

    def why(row: int) -> str:
        if is_verified[row]:
            return queue.EMPTIED
        if has_gold[row]:
            return "the gold has no object"
        if row in used:
            return "the workers agree on no object" if row in drew else "nobody drew an object"
        faults = " or ".join(name for name, segments in unused.items() if row in segments)
        return f"every answer is {faults}" if faults else "no worker answered"

    return {row: why(row) for row in np.flatnonzero(objects == 0).tolist()}


def _shortfalls(
    merged: Dataset, dropped: Mapping[str, int], doubtful: Bools, answers: Answers
) -> Iterator[Message]:
    if len(marked := np.flatnonzero(doubtful)):
        yield on_result(
            "doubtful",
            f"Marked {counted(len(marked), 'segment')} as doubtful, such as "
            f"{merged.segment_place(marked[0])}. No sound answer vouches for their boxes, since "
            "those who drew them failed the gold. They head the queue.",
        )
    if dropped:
        why = ", ".join(f"{count:,} where {reason}" for reason, count in dropped.items())
        yield Message(
            "segments left out",
            f"Left out {counted(sum(dropped.values()), 'segment')}: {why}. "
            "Those that need more work are in the queue.",
        )
    is_published = np.diff(merged.answer_tracks) > 0
    if unsized := int(
        np.isnan(merged.videos.width[np.unique(merged.segments.video[is_published])]).sum()
    ):
        yield Message(
            "unknown frame size",
            f"The frame size of {counted(unsized, 'video')} is unknown, and the official "
            "layout has it. Give it when importing.",
        )
    segment, frame, count = soundness.answers_in_each_frame(merged, answers)
    if len(unseen := np.flatnonzero((count == 0) & is_published[segment])):
        yield Message(
            "frames not covered",
            f"No usable answer covers {counted(len(unseen), 'frame')}, such as "
            f"{merged.segment_place(segment[unseen[0]])}, frame {frame[unseen[0]]}. They have "
            "no boxes, so they read as if every object were out of view.",
        )
