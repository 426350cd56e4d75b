"""From a campaign's answers to a reference, and a queue of what a person should look at."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints, plain_number, present, take_or
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import InputError, counted
from ycbb.core.grouping import expand, factorize, group_mean, join
from ycbb.core.tables import GOLD, REJECTED, Answers, Boxes, Tracks
from ycbb.core.vocabulary import Vocabulary
from ycbb.quality import flags
from ycbb.quality.agreement import answer_agreement
from ycbb.quality.gold import GoldCheck, worker_names
from ycbb.quality.matching import Matching
from ycbb.quality.merging.fusion import Fusion, fuse
from ycbb.quality.merging.linking import linked_across_frames
from ycbb.quality.verdicts import campaign_warnings


@dataclass(frozen=True)
class Task:
    """A segment to review."""

    video: str
    segment: int
    agreement: float | None
    answers: int
    objects: int
    verifier: str | None = None


QUEUE_COLUMNS = [spec.name for spec in fields(Task)]


@dataclass(frozen=True, eq=False)
class Consensus:
    dataset: Dataset
    queue: list[Task]
    answers_used: int
    left_out: dict[str, int]
    miss_rate: float
    invention_rate: float
    warnings: list[str]


def merge(
    work: Dataset,
    vocabulary: Vocabulary,
    *,
    check: GoldCheck | None = None,
    decided: Mapping[int, bool] | None = None,
    verified: Dataset | None = None,
    worker_ids: bool = False,
) -> Consensus:
    """`decided` has the rows of answers that a person accepted without a pass, or rejected."""
    warnings, names = campaign_warnings(work, check), worker_names(work)
    reasons = _reasons_to_leave_out(work, names, check, decided or {})
    left_out = {name: int(marked.sum()) for name, marked in reasons.items()}
    answered = np.bincount(work.answers.segment, minlength=len(work.segments)) > 0
    usable = work.select(segments=answered, answers=~np.any(list(reasons.values()), axis=0))
    if verified is not None:
        warnings += verified.origin.warnings
        if len(strange := np.flatnonzero(verified.segments_in(work) < 0)):
            warnings.append(
                f"Verifiers answered {counted(len(strange), 'segment')} that no worker did, such "
                f"as {verified.segment_place(strange[0])}. Check the names."
            )
        verified = verified.select(answers=verified.answers.status != REJECTED)
        marked = verified.answers.but({"verified": [True] * len(verified.answers)})
        usable = combine([usable, verified.but(answers=marked)])
    if not len(usable.answers):
        counts = ", ".join(f"{count:,} {name}" for name, count in left_out.items() if count)
        cause = f"no answer is left to merge ({counts or 'it has none'})"
        raise InputError(cause, file=work.origin.file, remedy=" ".join(warnings[:3]))
    _, roster = factorize([*names, *worker_names(usable)])
    credit: dict[str, str | int] = {
        name: name if worker_ids else k for k, name in enumerate(roster, start=1)
    }
    is_verified = present(usable.answers.cells("verified"))

    matching, worker = _without_copies(usable.select(answers=~is_verified), vocabulary)
    crowd, checks = matching.dataset, usable.select(answers=is_verified)
    used = len(crowd.answers) + len(checks.answers)
    left_out["copied"] = len(usable.answers) - used
    fusion = fuse(matching, worker, len(roster))
    tracks, boxes = _tracks(matching, fusion, credit)
    if len(checks.answers):
        agreed = np.bincount(tracks.answer[boxes.track], minlength=len(usable.segments))
        tracks, boxes = _overridden(tracks, boxes, checks, vocabulary, credit)
        left = np.bincount(tracks.answer[boxes.track], minlength=len(agreed))
        if len(fewer := np.flatnonzero(left < agreed)):
            first = fewer[0]
            warnings.append(
                f"Verifiers left fewer boxes than the workers agreed on in "
                f"{counted(len(fewer), 'segment')}, such as {usable.segment_place(first)} "
                f"({left[first]:,} of {agreed[first]:,}). A verifier's answer must be complete."
            )
    every = np.arange(len(usable.segments))
    merged = assemble(usable.videos, usable.segments, Answers.of(segment=every), tracks, boxes)
    merged = merged.select(tracks=np.diff(merged.track_boxes) > 0)
    objects = np.diff(merged.answer_tracks)
    if not objects.any():
        raise InputError("the answers agree on no object", file=work.origin.file)
    release = merged.select(segments=objects > 0)

    agreement = group_mean(crowd.answers.segment, answer_agreement(matching, worker), len(every))
    queue = _queue(crowd, agreement, objects, ~np.isin(every, checks.answers.segment))
    warnings += _shortfalls(release, usable, objects > 0)
    return Consensus(
        release,
        queue,
        used,
        left_out,
        fusion.model.miss_rate,
        fusion.model.invention_rate,
        warnings,
    )


def _shortfalls(release: Dataset, usable: Dataset, is_released: Bools) -> Iterator[str]:
    if empty := int((~is_released).sum()):
        yield f"Left out {counted(empty, 'segment')} with no usable answer or no agreed object."
    if unsized := int(np.isnan(release.videos.width).sum()):
        yield (
            f"The frame size of {counted(unsized, 'video')} is unknown, and the official layout "
            "has it. Give it when importing."
        )
    segment, frame = expand(usable.segments.frames * is_released)
    slot, answer = join(segment, usable.answers.segment)
    seen = np.bincount(slot, usable.answers.shows(answer, frame[slot]), len(segment)) > 0
    if len(unseen := np.flatnonzero(~seen)):
        yield (
            f"No usable answer covers {counted(len(unseen), 'frame')}, such as "
            f"{usable.segment_place(segment[unseen[0]])}, frame {frame[unseen[0]]}. They have no "
            "boxes, so they read as if every object were out of view."
        )


def _without_copies(crowd: Dataset, vocabulary: Vocabulary) -> tuple[Matching, Ints]:
    """A copy is no second opinion. Of twins that nothing tells apart, the first keeps its vote."""
    worker, _ = factorize(worker_names(crowd))
    matching = Matching(crowd, vocabulary)
    source = flags.copied_from(matching, worker)
    copies = (source >= 0) & ((source[source] < 0) | (source < np.arange(len(source))))
    if not copies.any():
        return matching, worker
    return Matching(crowd.select(answers=~copies), vocabulary), worker[~copies]


def _reasons_to_leave_out(
    work: Dataset, names: list[str], check: GoldCheck | None, decided: Mapping[int, bool]
) -> dict[str, Bools]:
    """Each answer is marked for one reason at most."""
    answers, rows = work.answers, np.arange(len(names))
    accepted, rejected = (
        np.isin(rows, [row for row, verdict in decided.items() if verdict == wanted])
        for wanted in (True, False)
    )
    reasons = {
        "gold": answers.status == GOLD,
        "rejected": (answers.status == REJECTED) | rejected,
    }
    if check:
        passed = take_or(
            np.array([a.passed for a in check.attempts], bool), check.answer_attempt, False
        )
        qualified = np.array(
            [check.qualified(*key) for key in zip(names, answers.batch, strict=True)]
        )
        reasons["unqualified"] = ~(qualified | accepted) | (~passed & check.is_practice)
    out = np.zeros(len(names), bool)
    for name, marked in reasons.items():
        reasons[name], out = marked & ~out, out | marked
    # One vote each: a worker's latest answer to the same frames stands.
    latest = {
        (answers.worker[row] or row, answers.segment[row], answers.start_frame[row]): row
        for row in sorted(rows[~out].tolist(), key=lambda row: answers.submitted_at[row] or "")
    }
    return reasons | {"superseded": ~out & ~np.isin(rows, list(latest.values()))}


def _tracks(
    matching: Matching, fusion: Fusion, credit: dict[str, str | int]
) -> tuple[Tracks, Boxes]:
    """The fused tracks with their provenance; `answer` holds the segment."""
    dataset = matching.dataset
    final = linked_across_frames(matching, fusion)
    names = worker_names(dataset)
    members = defaultdict(list)
    for track, row in enumerate(final[matching.cluster].tolist()):
        if row >= 0:
            members[row].append(track)
    count, kept = len(members), final >= 0
    answer, labels = dataset.tracks.answer.tolist(), dataset.tracks.label
    rows = [members[row] for row in range(count)]
    agreement = group_mean(final[kept], fusion.agreement[kept], count)
    provenance = {
        "drawn_by": [list(dict.fromkeys(credit[names[answer[t]]] for t in own)) for own in rows],
        "support": group_mean(final[kept], (fusion.votes / fusion.voters)[kept], count)
        .round(4)
        .tolist(),
        "agreement": list(map(plain_number, agreement.round(4).tolist())),
    }
    tracks = Tracks.of(
        provenance,
        answer=[dataset.track_segment[own[0]] for own in rows],
        label=[Counter(labels[own]).most_common(1)[0][0] for own in rows],
    )
    return tracks, fusion.boxes.but(track=final[fusion.boxes.track])


def _overridden(
    tracks: Tracks,
    boxes: Boxes,
    checks: Dataset,
    vocabulary: Vocabulary,
    credit: dict[str, str | int],
) -> tuple[Tracks, Boxes]:
    """What verifiers drew replaces everything in the frames that they were shown."""
    matching = Matching(checks, vocabulary)
    worker, roster = factorize(worker_names(checks))
    new_tracks, new_boxes = _tracks(matching, fuse(matching, worker, len(roster)), credit)
    box, answer = join(tracks.answer[boxes.track], checks.answers.segment)
    stands = np.ones(len(boxes), bool)
    stands[box[checks.answers.shows(answer, boxes.frame[box])]] = False
    new_tracks = new_tracks.but({**new_tracks.extra, "verified": [True] * len(new_tracks)})
    new_boxes = new_boxes.but(track=new_boxes.track + len(tracks))
    return Tracks.concat([tracks, new_tracks]), Boxes.concat([boxes.take(stands), new_boxes])


def _queue(crowd: Dataset, agreement: Floats, objects: Ints, pending: Bools) -> list[Task]:
    """Segments with nothing usable come first, and those that only one worker answered last."""
    answers = np.bincount(crowd.answers.segment, minlength=len(objects))
    order = np.argsort(np.where(answers == 0, -1, agreement), kind="stable")
    return [
        Task(
            crowd.segment_keys[s][0],
            crowd.segment_keys[s][1],
            plain_number(round(agreement[s], 4)),
            int(answers[s]),
            int(objects[s]),
        )
        for s in order[pending[order]].tolist()
    ]


def shared_out(queue: Sequence[Task], verifiers: Sequence[str], work: Dataset) -> list[Task]:
    """Give each task to the least busy verifier who did not answer its segment."""
    own = {
        (*work.segment_keys[s], name)
        for s, name in zip(work.answers.segment, worker_names(work), strict=True)
    }
    load, tasks = dict.fromkeys(verifiers, 0), []
    for task in queue:
        free = [name for name in load if (task.video, task.segment, name) not in own]
        if (verifier := min(free, key=load.__getitem__, default=None)) is not None:
            load[verifier] += 1
        tasks.append(replace(task, verifier=verifier))
    return tasks
