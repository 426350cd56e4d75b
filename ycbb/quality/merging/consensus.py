"""From a campaign's answers to a reference, and a queue of what a person should look at."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, present, take_or
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted
from ycbb.core.messages import Message
from ycbb.core.names import Key
from ycbb.core.tables import Answers
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.quality.gate import Gate
from ycbb.quality.merging import queue, soundness
from ycbb.quality.merging.findings import Findings
from ycbb.quality.merging.known_boxes import merged_twice, settled_answers, with_gold, with_settled
from ycbb.quality.merging.provenance import Credit, fused
from ycbb.quality.merging.selection import Selection, select
from ycbb.quality.merging.verification import Verified, verified
from ycbb.quality.roster import worker_names
from ycbb.quality.verdicts import campaign_warnings


@dataclass(frozen=True, eq=False)
class Consensus:
    dataset: Dataset
    unverified: Dataset
    """Before any verifier's answer, and with the segments that have no object."""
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
    """These have answers that count, but fewer than were asked for."""
    sound_answers: dict[Key, int]
    """For each segment that neither the gold nor a verifier has settled."""
    settled: set[Key]
    segments_verified: int
    segments_changed: int
    segments_from_gold: int
    selection: Selection
    agreement: float | None
    """The mean, over the answers that are used."""


def merge(
    gate: Gate,
    vocabulary: Vocabulary,
    *,
    start: Dataset | None,
    checks: Dataset | None,
    worker_ids: bool,
    copies: int = 1,
) -> Consensus:
    """`checks` are the verifiers' answers that were accepted."""
    work = gate.work
    check = gate.check
    warnings = [*campaign_warnings(work, check), *merged_twice(work)]
    is_settled = settled_answers(work, checks is not None)
    chosen = select(gate, vocabulary, start, is_settled)
    is_settled = is_settled & chosen.used
    warnings += chosen.warnings
    work = work.select(segments=np.bincount(work.answers.segment, None, len(work.segments)) > 0)
    if checks is not None:
        checks = checks.select(
            segments=np.isin(np.arange(len(checks.segments)), checks.answers.segment)
        )
        warnings += [*checks.origin.warnings, *_misplaced(checks, work)]
        # From here on, all share one table of segments.
        work = combine([work, _without_answers(checks)]).replace(origin=work.origin)
        checks = combine([_without_answers(work), checks]).replace(origin=checks.origin)
    credit = _credit(work, is_settled, checks, worker_ids)

    gold_iou = check.track_iou[chosen.used[work.tracks.answer]] if check else None
    merged, fusion = fused(chosen.matching, credit, gold_iou, chosen.is_idle, chosen.support)
    trusted = work.answers.take(chosen.among_all(chosen.support.is_trusted))
    merged = soundness.without_unvouched(_in_segments_of(work, merged), trusted)
    if is_settled.any():
        merged = with_settled(merged, work.select(answers=is_settled))
    gold_frames = Answers.of(segment=[])
    contested = np.zeros(len(work.segments), bool)
    if check:
        merged, gold_frames, contested = with_gold(merged, work, check, vocabulary)
    outcome = Verified.by_nobody(merged)
    if checks is not None:
        outcome = verified(merged, checks, vocabulary, credit)
    warnings += outcome.warnings

    found = Findings(work, chosen, is_settled, merged, outcome, gold_frames, contested, copies)
    dropped = dict(Counter(found.reasons_left_out.values()))
    warnings += _shortfalls(found.dataset, dropped, found.doubtful)

    def keys_of(marks: Bools) -> list[Key]:
        return [work.segment_keys[s] for s in np.flatnonzero(marks).tolist()]

    is_open = ~found.is_settled
    whole_checks = 0 if checks is None else int((~checks.answers.partial).sum())
    agreement = found.agreement[present(found.agreement)]
    return Consensus(
        dataset=found.dataset.select(segments=found.objects > 0),
        unverified=merged,
        queue=found.tasks,
        answers_used=int(chosen.used.sum()) + whole_checks,
        left_out={name: int(marks.sum()) for name, marks in chosen.left_out.items()},
        segments_left_out=dropped,
        miss_rate=fusion.model.miss_rate,
        invention_rate=fusion.model.invention_rate,
        warnings=warnings,
        doubtful=keys_of(found.doubtful),
        short=keys_of(found.doubts[queue.TOO_FEW]),
        sound_answers=dict(zip(keys_of(is_open), found.counted[is_open].tolist(), strict=True)),
        settled=set(keys_of(found.is_settled)),
        segments_verified=int(outcome.answered.sum()),
        segments_changed=int(outcome.changed.sum()),
        segments_from_gold=int((found.has_gold & (found.objects > 0)).sum()),
        selection=chosen,
        agreement=float(agreement.mean()) if len(agreement) else None,
    )


def _without_answers(dataset: Dataset) -> Dataset:
    return dataset.select(answers=np.zeros(len(dataset.answers), bool))


def _in_segments_of(work: Dataset, merged: Dataset) -> Dataset:
    tracks = merged.tracks.replace(answer=merged.segments_in(work)[merged.tracks.answer])
    every = Answers.of(segment=np.arange(len(work.segments)))
    return assemble(work.videos, work.segments, every, tracks, merged.boxes)


def _misplaced(checks: Dataset, work: Dataset) -> list[Message]:
    warnings = []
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
    return warnings


def _credit(work: Dataset, is_settled: Bools, checks: Dataset | None, worker_ids: bool) -> Credit:
    """Numbers go on from those that an earlier merge gave."""
    own = np.array(worker_names(work), object)
    is_worker = work.answers.is_work & ~is_settled
    names = [*own[is_worker], *sorted(worker_names(checks) if checks else ()), *own[is_settled]]
    earlier = work.tracks.cells("drawn_by")[is_settled[work.tracks.answer]]
    numbers = [n for each in earlier if isinstance(each, list) for n in each if isinstance(n, int)]
    numbered = enumerate(dict.fromkeys(names), max(numbers, default=0) + 1)
    return {name: name if worker_ids else number for number, name in numbered}


def _shortfalls(merged: Dataset, dropped: Mapping[str, int], doubtful: Bools) -> Iterator[Message]:
    unseen = soundness.earlier_unseen(merged)
    if len(marked := np.flatnonzero(doubtful & (unseen == 0))):
        yield on_result(
            "doubtful",
            f"Marked {counted(len(marked), 'segment')} as doubtful, such as "
            f"{merged.segment_place(marked[0])}. Some of their boxes rest only on workers who "
            "failed the gold or are untested. They head the queue, and a release leaves them out.",
        )
    if len(marked := np.flatnonzero(unseen)):
        yield on_result(
            "frames not covered",
            f"No usable answer covers {counted(unseen.sum(), 'frame')}, in "
            f"{counted(len(marked), 'segment')} such as {merged.segment_place(marked[0])}. Those "
            "segments are doubtful, and cannot be released until someone has answered every frame.",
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
