"""From a campaign's answers to a reference, and a queue of what a person should look at."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, plain_number
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import InputError, counted
from ycbb.core.grouping import expand, factorize, group_mean, join
from ycbb.core.tables import CANCELLED, REJECTED, Answers, Tracks
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality.agreement import answer_agreement
from ycbb.quality.evidence import Bar
from ycbb.quality.gold import GoldCheck
from ycbb.quality.matching import Matching
from ycbb.quality.merging import verification
from ycbb.quality.merging.fusion import Fusion, fuse
from ycbb.quality.merging.linking import linked_across_frames
from ycbb.quality.merging.selection import Selection, select
from ycbb.quality.roster import worker_names
from ycbb.quality.verdicts import campaign_warnings

Credit = Mapping[str, str | int]
"""How each worker is named in the release."""


@dataclass(frozen=True)
class Task:
    """A segment to review, or to have annotated again."""

    video: str
    segment: int
    agreement: float | None
    answers: int
    objects: int
    verifier: str | None = None
    left_out: str | None = None
    """Why it is not in the release, and so needs more work."""


QUEUE_COLUMNS = [spec.name for spec in fields(Task)]


@dataclass(frozen=True, eq=False)
class Consensus:
    dataset: Dataset
    queue: list[Task]
    answers_used: int
    left_out: dict[str, int]
    segments_left_out: dict[str, int]
    miss_rate: float
    invention_rate: float
    warnings: list[str]


def merge(
    work: Dataset,
    vocabulary: Vocabulary,
    *,
    check: GoldCheck | None,
    bar: Bar,
    start: Dataset | None,
    decided: Mapping[int, str],
    verified: Dataset | None,
    worker_ids: bool,
) -> Consensus:
    """`decided` has the decision to obey on some answers, by row."""
    warnings = campaign_warnings(work, check)
    answered = np.bincount(work.answers.segment, minlength=len(work.segments)) > 0
    work = work.select(segments=answered)
    names = [
        name
        for name, counts in zip(worker_names(work), work.answers.is_work, strict=True)
        if counts
    ]
    checks = None
    if verified is not None:
        warnings += verified.origin.warnings
        if len(strange := np.flatnonzero(verified.segments_in(work) < 0)):
            warnings.append(
                f"Verifiers answered {counted(len(strange), 'segment')} that no worker did, such "
                f"as {verified.segment_place(strange[0])}. Check the names."
            )
        checks = _in_segments_of(work, verified)
        names += worker_names(checks)
    chosen = select(work, vocabulary, check, bar, start, decided)
    warnings += chosen.warnings
    left_out = {name: int(marked.sum()) for name, marked in chosen.left_out.items()}
    matching, crowd = chosen.matching, chosen.matching.dataset
    if not (used := len(crowd.answers) + (0 if checks is None else len(checks.answers))):
        counts = ", ".join(f"{count:,} {name}" for name, count in left_out.items() if count)
        cause = f"no answer is left to merge ({counts or 'it has none'})"
        raise InputError(cause, file=work.origin.file, remedy=" ".join(warnings[:3]))

    credit = {name: name if worker_ids else k for k, name in enumerate(dict.fromkeys(names), 1)}
    gold_iou = check.track_iou[chosen.used[work.tracks.answer]] if check else None
    merged, fusion = _fused(matching, credit, gold_iou)
    seen = crowd.answers
    if checks is not None:
        merged, notes = _verified(merged, checks, vocabulary, credit)
        warnings += notes
        seen = Answers.concat([seen, checks.answers])
    objects = np.diff(merged.answer_tracks)
    if not objects.any():
        cause = "the answers agree on no object"
        raise InputError(cause, file=work.origin.file, remedy=" ".join(warnings[:3]))

    row = crowd.segments_in(merged)[crowd.answers.segment]
    worker, _ = factorize(worker_names(crowd))
    agreement = answer_agreement(matching, worker, np.ones(len(worker), bool))
    is_verified = np.isin(np.arange(len(objects)), [] if checks is None else checks.answers.segment)
    reasons = _why_left_out(work, chosen, merged, is_verified)
    queue = _queue(
        merged,
        np.bincount(row, minlength=len(objects)),
        group_mean(row, agreement, len(objects)),
        reasons,
        ~is_verified,
    )
    dropped = dict(Counter(reasons.values()))
    if dropped:
        why = ", ".join(f"{count:,} where {reason}" for reason, count in dropped.items())
        warnings.append(
            f"Left out {counted(len(reasons), 'segment')}: {why}. "
            "Those that no verifier has seen head the queue, for more work."
        )
    release = merged.select(segments=objects > 0)
    warnings += _shortfalls(
        release, merged, seen.but(segment=np.concatenate([row, seen.segment[len(row) :]]))
    )
    model = fusion.model
    return Consensus(
        release, queue, used, left_out, dropped, model.miss_rate, model.invention_rate, warnings
    )


def _in_segments_of(work: Dataset, verified: Dataset) -> Dataset:
    """The verifiers' answers among the segments of both."""
    answers = verified.answers
    theirs = verified.select(answers=answers.is_work & (answers.status != REJECTED))
    both = combine([work.select(answers=np.zeros(len(work.answers), bool)), theirs])
    return both.but(origin=verified.origin)


def _verified(
    merged: Dataset, checks: Dataset, vocabulary: Vocabulary, credit: Credit
) -> tuple[Dataset, list[str]]:
    twin = merged.segments_in(checks)
    tracks = merged.tracks.but(answer=twin[merged.tracks.answer])
    every = Answers.of(segment=np.arange(len(checks.segments)))
    merged = assemble(checks.videos, checks.segments, every, tracks, merged.boxes)
    is_partial = checks.answers.partial
    whole, rows = checks.select(answers=~is_partial), checks.select(answers=is_partial)
    theirs, _ = _fused(Matching(whole, vocabulary), credit, None)
    first = verification.replaced(merged, theirs, whole.answers, vocabulary)
    names = worker_names(rows)
    drawn_by = {"drawn_by": [[credit[names[answer]]] for answer in rows.tracks.answer]}
    second = verification.corrected(
        first.dataset, rows.but(tracks=rows.tracks.but(drawn_by)), vocabulary
    )
    return second.dataset, [*first.warnings, *second.warnings]


def _why_left_out(
    work: Dataset, chosen: Selection, merged: Dataset, is_verified: Bools
) -> dict[int, str]:
    """For each merged segment that has no object."""
    empty = np.flatnonzero(np.diff(merged.answer_tracks) == 0).tolist()
    segment = work.segments_in(merged)[work.answers.segment]
    used, drew = set(segment[chosen.used]), set(segment[chosen.used][chosen.matching.answer])
    unused = {
        name: set(segment[chosen.left_out[name]])
        for name in (REJECTED, "unqualified", CANCELLED)
        if name in chosen.left_out
    }

    def why(row: int) -> str:
        if is_verified[row]:
            return "a verifier left no object"
        if row in used:
            return "the workers agree on no object" if row in drew else "nobody drew an object"
        faults = " or ".join(name for name, segments in unused.items() if row in segments)
        return f"every answer is {faults}" if faults else "no worker answered"

    return {row: why(row) for row in empty}


def _shortfalls(release: Dataset, merged: Dataset, answers: Answers) -> Iterator[str]:
    if unsized := int(np.isnan(release.videos.width).sum()):
        yield (
            f"The frame size of {counted(unsized, 'video')} is unknown, and the official layout "
            "has it. Give it when importing."
        )
    segment, frame = expand(merged.segments.frames * (np.diff(merged.answer_tracks) > 0))
    slot, answer = join(segment, answers.segment)
    seen = np.bincount(slot, answers.shows(answer, frame[slot]), len(segment)) > 0
    if len(unseen := np.flatnonzero(~seen)):
        yield (
            f"No usable answer covers {counted(len(unseen), 'frame')}, such as "
            f"{merged.segment_place(segment[unseen[0]])}, frame {frame[unseen[0]]}. They have no "
            "boxes, so they read as if every object were out of view."
        )


def _fused(matching: Matching, credit: Credit, gold_iou: Floats | None) -> tuple[Dataset, Fusion]:
    """One answer to each segment, whose tracks carry their provenance."""
    dataset = matching.dataset
    names = worker_names(dataset)
    worker, roster = factorize(names)
    unknown = np.full(len(dataset.tracks), np.nan)
    fusion = fuse(matching, worker, len(roster), unknown if gold_iou is None else gold_iou)
    final = linked_across_frames(matching, fusion)
    members = defaultdict(list)
    for track, row in enumerate(final[matching.cluster].tolist()):
        if row >= 0:
            members[row].append(track)
    count, kept = len(members), final >= 0
    answer, labels = dataset.tracks.answer.tolist(), dataset.tracks.label
    rows = [members[row] for row in range(count)]
    agreement = group_mean(final[kept], fusion.agreement[kept], count)
    classes, voted = matching.track_class.tolist(), fusion.classes[matching.cluster].tolist()
    votes = [Counter(matching.class_names[classes[t]] for t in own) for own in rows]
    spellings = [Counter(labels[t] for t in own if classes[t] == voted[t]) for own in rows]
    provenance = {
        "drawn_by": [list(dict.fromkeys(credit[names[answer[t]]] for t in own)) for own in rows],
        "support": group_mean(final[kept], (fusion.votes / fusion.voters)[kept], count)
        .round(4)
        .tolist(),
        "agreement": list(map(plain_number, agreement.round(4).tolist())),
        "label_votes": [dict(each.most_common()) for each in votes],
    }
    tracks = Tracks.of(
        provenance,
        answer=[dataset.track_segment[own[0]] for own in rows],
        label=[each.most_common(1)[0][0] for each in spellings],
    )
    boxes = fusion.boxes.but(track=final[fusion.boxes.track])
    every = Answers.of(segment=np.arange(len(dataset.segments)))
    return assemble(dataset.videos, dataset.segments, every, tracks, boxes), fusion


def _queue(
    merged: Dataset, answers: Ints, agreement: Floats, left_out: Mapping[int, str], pending: Bools
) -> list[Task]:
    """Segments that were left out come first, and those that only one worker answered last."""
    objects = np.diff(merged.answer_tracks)
    order = np.argsort(np.where(objects == 0, -1, agreement), kind="stable")
    return [
        Task(
            merged.segment_keys[s][0],
            merged.segment_keys[s][1],
            plain_number(round(agreement[s], 4)),
            int(answers[s]),
            int(objects[s]),
            left_out=left_out.get(s),
        )
        for s in order[pending[order]].tolist()
    ]


def answered_by(work: Dataset) -> set[tuple[str, int, str]]:
    """The video, segment and worker of each answer."""
    rows = zip(work.answers.segment, worker_names(work), work.answers.is_work, strict=True)
    keys = work.segment_keys
    return {(keys[s][0], keys[s][1], name) for s, name, counts in rows if counts}


def shared_out(queue: Sequence[Task], verifiers: Sequence[str], work: Dataset) -> list[Task]:
    """Give each task to the least busy verifier who did not answer its segment."""
    own = answered_by(work)
    load, tasks = dict.fromkeys(verifiers, 0), []
    for task in queue:
        free = [name for name in load if (task.video, task.segment, name) not in own]
        if (verifier := min(free, key=load.__getitem__, default=None)) is not None:
            load[verifier] += 1
        tasks.append(replace(task, verifier=verifier))
    return tasks
